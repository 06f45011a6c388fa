"""A centre's submit filter, access lists, QOS, reservations and PrivateData, in plans, runs and sweeps."""

import re
import signal

import pytest

from tests.faults.staging import Gate, scripts, sweepable, verdicts, wrap
from tests.support.lab import INSIDE, USER
from tests.support.machine import wait_for
from tests.support.own_checks import give_home

CONF = """
PrivateData=reservations
PartitionName=short Nodes=n1 MaxTime=5 Default=YES
PartitionName=long Nodes=n[2-3] MaxTime=60
PartitionName=denying Nodes=n1 DenyAccounts=proj
PartitionName=choosy Nodes=n1 AllowAccounts=other
PartitionName=stopped Nodes=n1 State=DOWN
"""
FILTER = """
local names = {prefix = "site-%s", suffix = "%s-site", whole = "renamed"}
function slurm_job_submit(job)
    if job.partition == nil and job.tres_per_node then job.partition = "gpu" end
    if job.partition == nil then job.partition = "long" end
    if names[job.comment] then job.name = names[job.comment]:format(job.name) end
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
"""


@pytest.fixture(scope="module")
def centre(start_lab):
    with start_lab(nodes=3, gpu_nodes=1, accounting=True, conf=CONF, submit_filter=FILTER) as lab:
        lab.sacctmgr(
            "add account other",
            "add qos longer flags=PartitionTimeLimit",
            "add qos narrow maxtres=node=1",
            f"modify user {USER} set qos=normal,longer,narrow",
        )
        lab.wait_until_accepted(USER, "--qos=longer")
        yield lab


@pytest.fixture
def member(centre, admin):
    admin.lab, mark = centre, centre.begin_test()
    yield give_home(admin)
    centre.end_test(mark)


def asking(**options):
    return {"run": "true", "nodes": options.pop("nodes", 1), "sbatch": options}


def remarks(plan):
    """What the plan says of each script."""
    lines = plan.stdout.splitlines()
    found = ((lines[at - 2], line) for at, line in enumerate(lines) if line.startswith(("    WARN", "    REJ")))
    return {label.partition("]")[0].rpartition("/")[2]: line.strip() for label, line in found}


def test_the_plan_accepts_what_a_filter_routes_or_a_qos_allows_and_so_does_slurm(member):
    site = scripts(member, {"routed": asking(), "lifted": asking(partition="short", qos="longer")})
    assert "Slurm accepts all 2 jobs" in member.pytest(site, "--site-plan").expect(0).stdout
    assert verdicts(member.pytest(site).expect(0)) == {"routed": "passed", "lifted": "passed"}


def test_the_plan_tells_what_sbatch_would_take_and_never_start(member):
    runs = {
        "fine": asking(partition="long"),
        "denied": asking(partition="denying"),
        "other": asking(partition="choosy"),
    }
    runs |= {"wide": asking(nodes=2, qos="narrow"), "down": asking(partition="stopped")}
    runs["slow"] = asking(partition="short", qos="narrow")
    assert remarks(member.pytest(scripts(member, runs), "--site-plan").expect(1)) == {
        "denied": "REJECTED: partition denying denies the account proj",
        "other": "WARNING: partition choosy denies the account proj; it admits other",
        "wide": "WARNING: the job needs 2 nodes and QOS narrow allows 1",
        "down": "WARNING: partition stopped is down",
        "slow": "REJECTED: the job asks for 10 min and partition short allows 5",
    }


def test_the_plan_warns_of_a_module_that_does_not_load(member):
    member.lab.add_module("there/1")
    stacks = {name: {"modules": [f"{name}/1"]} for name in ("there", "absent")}
    site = scripts(member, {"a": "true"}, stacks=stacks, checks={"imports": False})
    (warning,) = (line for line in member.pytest(site, "--site-plan").expect(0).stdout.splitlines() if "WARN" in line)
    assert warning.startswith("WARNING: stack absent, tried on this machine: absent/1 does not load")


def test_a_run_says_that_the_account_is_denied(member):
    runs = {"denied": asking(partition="denying"), "other": asking(partition="choosy")}
    run = member.pytest(scripts(member, runs)).expect(1)
    assert verdicts(run) == dict.fromkeys(runs, "never-started")
    for case in run.cases:
        assert "denies the account proj" in case.message or "account not permitted" in case.message


def test_jobs_that_a_filter_renames_pass(member):
    runs = {how: {"run": "sleep 6", "sbatch": {"comment": how}} for how in ("prefix", "suffix", "whole")}
    assert verdicts(member.pytest(scripts(member, runs)).expect(0)) == dict.fromkeys(runs, "passed")
    names = [job.name for job in member.lab.history()]
    assert "renamed" in names and not any(name.startswith("seatrial") and "-site" not in name for name in names)


@pytest.mark.parametrize("then", ["interrupt", "cancel", "resume"])
def test_a_renamed_job_is_not_left_behind_and_its_namesake_is_left_alone(member, then):
    lab, gate = member.lab, Gate(member)
    namesake = lab.submit("sleep 600", "--comment=whole", "--time=10")
    site = scripts(member, {"a": gate.script}, sbatch={"comment": "whole"}, pack=then == "resume")
    going = member.start_pytest(site)
    going.until(lambda: gate.arrived() and " running" in going.output)
    going.signal(signal.SIGINT if then == "interrupt" else signal.SIGKILL)
    going.wait()
    if then == "cancel":
        member.seatrial("cancel", going.folder).expect(0)
    if then == "resume":
        gate.open()
        member.pytest(site, "--site-resume", site_dir=going.folder).expect(0)
    assert [job.id for job in lab.queue() if job.state != "COMPLETING"] == [namesake]
    assert len(lab.history()) == 2


def test_a_sweep_follows_the_filter_and_passes_over_a_hidden_reservation(member, stack):
    theirs = ("reservation=theirs", "nodes=n3", "users=root", "starttime=now", "duration=60")
    member.lab.run("scontrol", "create", *theirs)
    try:
        wait_for(lambda: "reserved" in member.lab.run("sinfo -h -n n3 -o %T").stdout, "n3 to be reserved")
        run = member.pytest(sweepable(member, stack), "--site-sweep", "-k", "test_sweep or test_node").expect(0)
    finally:
        member.lab.run("scontrol", "delete", "reservation=theirs")
    nodes = {case.name[-3:-1]: case for case in run.cases if case.name.startswith("test_node")}
    assert {name: case.outcome for name, case in nodes.items()} == {"n2": "passed", "n3": "skipped"}
    assert "in a reservation" in nodes["n3"].message


def test_a_sweep_finds_the_gpu_nodes_that_only_the_filter_leads_to(member, stack):
    site = sweepable(member, stack, node_types={"v100": {"cpus": 40, "gpus": {"count": 4}}})
    listed = member.pytest(site, "--site-sweep", "--collect-only", "-q").expect(0).stdout
    assert re.findall(r"test_node\[(.*)\]", listed) == ["jax@v100/g1"]


def test_a_plan_whose_partitions_get_no_answer_says_so(member):
    wrap(member, "scontrol", 'echo "Socket timed out on send/recv operation" >&2; exit 1')
    assert "Slurm does not answer" in member.pytest(scripts(member, {"a": "true"}), "--site-plan").expect(1).stdout


@pytest.mark.long
def test_a_job_whose_reservation_has_gone_is_given_up(member):
    lab = member.lab
    lab.run("scontrol", "create", "reservation=brief", "nodes=n2", f"users={USER}", "starttime=now", "duration=60")
    lab.submit("sleep 600", "--reservation=brief", "--exclusive", "--time=10")
    going = member.start_pytest(scripts(member, {"a": asking(reservation="brief")}))
    going.until(lambda: len(lab.queue()) == 2)
    lab.run("scontrol", "update", "reservation=brief", "endtime=now+2")
    case = going.wait().expect(1).case()
    assert case.cause == "never-started" and "Reservation brief" in case.message


def test_a_plan_needs_no_sight_of_the_partitions(admin, new_lab):
    admin.lab = new_lab(nodes=1, conf="PrivateData=partitions")
    assert "Slurm accepts all" in admin.pytest(scripts(give_home(admin), {"a": "true"}), "--site-plan").expect(0).stdout


@pytest.mark.parametrize("witness", ["controller", pytest.param("accounts", marks=pytest.mark.long)])
def test_a_failed_node_is_named_although_it_is_back_in_service(admin, new_lab, witness):
    lab = admin.lab = new_lab(accounting=witness == "accounts")
    gate = Gate(give_home(admin))
    if witness == "accounts":
        wrap(admin, "scontrol", '[[ $* == *"show job"* ]] && { echo "Invalid job id" >&2; exit 1; }; exec $real "$@"')
    going = admin.start_pytest(scripts(admin, {"a": {**gate.script, "nodes": 2}}, limits={"results_grace": "3s"}))
    going.until(lambda: gate.arrived(2))
    going.signal(signal.SIGSTOP)
    try:
        # Nothing is left on n1 that could write into the log.
        lab.crash("n1")
        lab.run("scontrol", "update", "nodename=n1", "state=down", "reason=dead")
        if witness == "accounts":
            wait_for(lambda: "NODE_FAIL" in lab.run("sacct -anX -o state").stdout, "the accounts' news", interval=1)
        lab.start("n1")
        lab.run("scontrol", "update", "nodename=n1", "state=resume", check=False)
        lab.wait_until_idle()
    finally:
        going.signal(signal.SIGCONT)
        # nsenter stops when its child does.
        going.process.send_signal(signal.SIGCONT)
    case = going.wait().expect(1).case()
    assert case.cause == "node-failure"
    assert ("does not say which" if lab.release == "22.05" else "node n1 failed") in case.message


@pytest.mark.long
def test_a_job_that_another_cluster_of_a_federation_takes_is_watched_and_cleared(admin, new_lab):
    lab = admin.lab = new_lab(accounting=True, conf="PartitionName=both Nodes=n1 Default=YES")
    own, sibling = (lab.folder / "etc/slurm/slurm.conf").read_text(), lab.folder / "sibling"
    (sibling / "state").mkdir(parents=True)
    changes = "ClusterName=sibling SlurmctldPort=6827 SlurmdPort=6828 StateSaveLocation=@/state SlurmctldPidFile=@/pid"
    changes += " SlurmctldLogFile=@/log SlurmdPidFile=@/%n.pid SlurmdLogFile=@/%n.log SlurmdSpoolDir=@/spool"
    (sibling / "slurm.conf").write_text("\n".join([own, *changes.replace("@", f"{INSIDE}/sibling").split(), ""]))
    (sibling / "gres.conf").touch()
    there = ("env", f"SLURM_CONF={INSIDE}/sibling/slurm.conf")
    lab.sacctmgr(
        "add cluster sibling", "add account proj cluster=sibling", f"add user {USER} account=proj cluster=sibling"
    )
    lab.run(*there, "slurmctld")
    lab.on("n1", *there, "slurmd", "-N", "n1")
    wait_for(
        lambda: "idle" in lab.run(*there, "sinfo", "-h", "-n", "n1", check=False).stdout, "the sibling", interval=1
    )
    lab.sacctmgr("add federation both clusters=lab,sibling")
    wait_for(lambda: "Yes/Yes Synced:Yes" in lab.run("scontrol show federation").stdout, "the federation", interval=1)
    lab.run("scontrol", "update", "nodename=n1", "state=drain", "reason=so that the sibling takes the jobs")

    runs = {"passes": "[ $SLURM_CLUSTER_NAME = sibling ]", "hangs": {"run": "sleep 600", "stall": "15s"}}
    run = admin.pytest(scripts(give_home(admin), runs)).expect(1)
    assert verdicts(run) == {"passes": "passed", "hangs": "stalled"}
    assert "may be left" not in run.stdout
    assert "RUNNING" not in lab.run(*there, "squeue", "--local", "-h", "-o", "%T").stdout
