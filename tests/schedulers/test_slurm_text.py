"""Stand-in text for the Slurm releases that are not here, 20.11 to 26.05, after their manuals and sources."""

from dataclasses import astuple

import pytest

from seatrial.schedulers.protocol import ClosedNode, Handle, LimitReached, Needs, Phase, Rejected, Unreachable
from seatrial.schedulers.slurm import parse as text
from seatrial.schedulers.slurm.cluster import parse_partitions
from seatrial.schedulers.slurm.request import gpu_hours
from seatrial.time_limits import parse_minutes

FAILED = "sbatch: error: Batch job submission failed: "
POLICY = f"{FAILED}Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"


@pytest.mark.parametrize(
    ("out", "handle"),
    [
        ("4711\n", Handle("4711")),
        ("4711;daint\n", Handle("4711", "daint")),
        ("Submitted batch job 4711\n", Handle("4711")),
        ("Submitted batch job 4711 on cluster eiger\r\n", Handle("4711", "eiger")),
        ("---\n Welcome to Stampede3\n---\n--> Checking quota 80 of 100...OK\n4711\n", Handle("4711")),
        ("4711\nYour project has 300 hours left\n", Handle("4711")),
        ("Welcome to Stampede3\n", None),
        ("", None),
    ],
)
def test_job_ids(out, handle):
    assert text.parse_job_id(out) == handle


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        (f"{FAILED}Invalid qos specification", Rejected),
        (f"{FAILED}Requested node configuration is not available", Rejected),
        (f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{POLICY}", Rejected),
        (f"sbatch: error: QOSMinNode\n{POLICY}", Rejected),
        (f"sbatch: error: QOSMaxSubmitJobPerUserLimit\n{POLICY}", LimitReached),
        (f"sbatch: error: AssocMaxSubmitJobLimit\n{POLICY}", LimitReached),
        (f"sbatch: error: AssocGrpSubmitJobsLimit\n{POLICY}", LimitReached),
        (f"{FAILED}Resource temporarily unavailable", LimitReached),
        (f"{FAILED}Socket timed out on send/recv operation", Unreachable),
        (f"{FAILED}Zero Bytes were transmitted or received", Unreachable),
        (f"{FAILED}Unable to contact slurm controller (connect failure)", Unreachable),
    ],
)
def test_submit_errors(words, kind):
    error = text.submit_error(words)
    assert (type(error), str(error)) == (kind, words)


def test_a_policy_error_is_vague_only_without_the_limits_name():
    assert text.is_vague_policy_error(POLICY)
    assert not text.is_vague_policy_error(f"sbatch: error: QOSMinNode\n{POLICY}")


@pytest.mark.parametrize(
    ("phase", "states"),
    [
        (Phase.ENDED, "COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY NODE_FAIL BOOT_FAIL DEADLINE PREEMPTED"),
        (Phase.PENDING, "PENDING REQUEUED REQUEUE_FED REQUEUE_HOLD SPECIAL_EXIT RESV_DEL_HOLD EXPEDITING"),
        (Phase.RUNNING, "RUNNING RESIZING SIGNALING"),
        (Phase.ENDING, "COMPLETING STAGE_OUT"),
        (Phase.PAUSED, "CONFIGURING SUSPENDED STOPPED ? A_STATE_OF_2030"),
    ],
)
def test_only_a_known_final_state_is_an_end(phase, states):
    out = "".join(f"7|{state}|n1|cpu|ours-a|None\n" for state in states.split())
    assert [job.phase for job in text.parse_queue(out, "ours-")] == [phase] * len(states.split())


def test_a_renamed_job_is_known_by_its_id_and_script_and_a_revoked_record_is_passed_over():
    out = (
        "1|RUNNING|n1|cpu|site-ours-a|None\t/run/a/job.sh\n"
        "2|RUNNING|n1|cpu|renamed|None\t/run/b|c/job.sh\n"
        "3|RUNNING|n1|cpu|renamed|None\t/home/another.sh\n"
        "5|RUNNING|n1|cpu|after-ours-a|None\t/home/child.sh\n"
        "4|REVOKED||cpu|ours-d|None\t/run/d/job.sh\n"
    )
    submitted = {("2", "/run/b|c/job.sh"): "ours-b", ("3", "/run/c/job.sh"): "ours-c"}
    assert [job.name for job in text.parse_queue(out, "ours-", None, submitted)] == ["ours-a", "ours-b"]


def test_the_queue_among_banners_and_other_peoples_jobs():
    reason = "ReqNodeNotAvail, UnavailableNodes:nid[0001-0003,0007]|x"
    out = (
        "CLUSTER: daint\n"
        "*** maintenance | Tuesday ***\n"
        "12_[1-9]|PENDING||cpu|an array|Priority\n"
        "13|RUNNING|n1|cpu|not-ours-a|None\n"
        f"14|PENDING|(null)|cpu,gpu|ours-a|{reason}\n"
        "15|RUNNING|rack[0-1]_n[01-02]|gpu|ours-b|None\n"
    )
    jobs = [(job.handle, job.name, job.nodes, job.reason) for job in text.parse_queue(out, "ours-", "daint")]
    assert jobs == [
        (Handle("14", "daint"), "ours-a", "", reason),
        (Handle("15", "daint"), "ours-b", "rack[0-1]_n[01-02]", ""),
    ]


@pytest.mark.parametrize(
    ("hopeless", "reasons"),
    [
        (True, ["QOSMaxNodePerJobLimit", "AssocMaxWallDurationPerJobLimit", "QOSMinGRES", "BadConstraints"]),
        (True, ["launch failed requeued held", "user env retrieval failed requeued held", "JobHeldAdmin"]),
        (False, ["", "Priority", "Resources", "QOSMaxSubmitJobPerUserLimit", "QOSMaxJobsPerUserLimit"]),
        (
            False,
            ["PartitionNodeLimit", "PartitionDown", "QOSGrpNodeLimit", "ReqNodeNotAvail, Reserved for maintenance"],
        ),
    ],
)
def test_reasons_that_never_clear(hopeless, reasons):
    assert [reason for reason in reasons if text.never_clears(reason) is not hopeless] == []


def test_accounting_rows():
    found = text.parse_accounting(
        "sacct: a site's notice\n"
        "1|CANCELLED by 1234|0:0|a\n1.batch|CANCELLED|0:15|batch\n"
        "2|FAILED|1:0|b|c\n2.extern|COMPLETED|0:0|extern\n2.0|OUT_OF_MEMORY|0:125|bash\n"
        "3|RUNNING|0:0|lagging\n"
        "4|CANCELLED+|0:0|d\n"
    )
    states = {number: row.state for number, row in found.items()}
    assert states == {"1": "CANCELLED", "2": "OUT_OF_MEMORY", "3": "", "4": "CANCELLED"}
    assert "CANCELLED by 1234" in found["1"].detail


def test_partitions_of_an_old_and_a_new_release():
    out = (
        "PartitionName=debug AllowGroups=ALL Default=YES QoS=N/A DefaultTime=NONE MaxNodes=UNLIMITED MaxTime=00:30:00"
        " MinNodes=0 Nodes=n[1-4] State=UP TotalCPUs=8 TotalNodes=4 JobDefaults=(null) DefMemPerNode=UNLIMITED\n"
        "PartitionName=large AllowGroups=ALL Default=NO ExclusiveTopo=NO MaxNodes=512 MaxTime=1-00:00:00 MinNodes=64"
        " MaxCPUsPerSocket=UNLIMITED NodeSets=ALL Nodes=nid[0001-2000] State=UP TotalNodes=2000"
        " TRES=cpu=576000,mem=1700T,node=2000,gres/gpu=8000\n"
    )
    assert [astuple(partition)[:6] for partition in parse_partitions(out)] == [
        ("debug", True, 4, 0, None, 30),
        ("large", False, 2000, 64, 512, 1440),
    ]


def test_dead_nodes():
    out = "n1|idle*\nn2|idle~\nn3|down\nn3|down\nn4|mixed-\nn5|failing\nn6|draining\nn7|allocated+\n"
    assert text.parse_dead_nodes(out) == ["n1", "n3", "n5"]


def test_time_limits():
    limits = {"10": 10, "10:00": 10, "0:01": 1, "1:30:00": 90, "1-10": 2040, "1-0:30": 1470, "2-00:00:01": 2881}
    assert {given: parse_minutes(given) for given in limits} == limits
    assert parse_minutes("UNLIMITED") is None


@pytest.mark.parametrize(
    ("options", "gpus"),
    [
        ({"gres": "nvme:100,gpu:a100:4"}, 8),
        ({"gres": "gpu"}, 2),
        ({"gres": "gpumem:16"}, 0),
        ({"gpus": "v100:5"}, 5),
        ({"gpus-per-node": "2"}, 4),
        ({"gpus-per-task": "1"}, 6),
        ({"tres-per-task": "cpu=8,gres/gpu=2"}, 12),
        ({"gpus-per-socket": "2", "sockets-per-node": "2"}, 8),
    ],
)
def test_gpus_that_only_sbatch_options_ask_for_are_counted(options, gpus):
    assert gpu_hours(Needs(nodes=2, ranks_per_node=3, minutes=60, options=options)) == gpus


def test_closed_nodes_come_with_their_reasons():
    out = "n1|idle|none\nn2|drained|Prolog error\nn3|idle*|none\nn4|draining|fan | psu\nn5|completing|none\n"
    assert text.parse_closed_nodes(f"{out}n6|down~|ResumeTimeout reached\nn7|idle~|none\n") == {
        "n2": ClosedNode("drained (Prolog error)", by_prolog=True),
        "n3": ClosedNode("idle*"),
        "n4": ClosedNode("draining (fan | psu)"),
        "n6": ClosedNode("down~ (ResumeTimeout reached)", did_not_boot=True),
    }


@pytest.mark.parametrize("words", ["sbatch: error: MaxSubmitJobsPerAccount", "submission failed: Rate limit exceeded"])
def test_a_full_account_and_a_rate_limit_pass_in_time(words):
    assert isinstance(text.submit_error(words), LimitReached)


def test_a_job_in_its_prolog_is_not_running_yet():
    rows = "1|RUNNING|n1|cpu|own-a|Prolog\n2|RUNNING|n1|cpu|own-b|None\n"
    assert [entry.phase for entry in text.parse_queue(rows, "own-")] == [Phase.PAUSED, Phase.RUNNING]
