"""Busy nodes, submit limits and outages, on a simulated Slurm whose hours pass in moments."""

import pytest

from tests.sweep.simulation import Hardware, Simulation

FOR_EVER = 1e9


def busy(names, since=0, until=FOR_EVER):
    return {f"n{number}": (since, until) for number in names}


@pytest.mark.parametrize(
    ("sets", "slurm"),
    [(["limits.jobs=6"], {}), (["limits.jobs=1"], {}), ([], {"submit_limit": 6})],
    ids=["limits.jobs", "one job", "Slurm's limit"],
)
def test_jobs_for_busy_nodes_keep_no_free_node_waiting(tmp_path, sets, slurm):
    # The first in line stay busy. Ten behind them come free while the sweep waits.
    hardware = Hardware(40, busy=busy(range(1, 16)) | busy(range(16, 26), until=3000))
    swept = Simulation(hardware, tmp_path, "sweep.wait=2h", *sets, **slurm).run(tick=10)
    assert swept.red == {}
    assert swept.skipped.keys() == set(busy(range(1, 16)))
    assert all(why.startswith("not tested: still busy at the deadline (allocated") for why in swept.skipped.values())
    jobs = swept.slurm.submitted
    assert [job.nodes for job in jobs[:15]] == [(f"n{number}",) for number in range(26, 41)]
    assert max(job.started for job in jobs if job.nodes == ("n25",) and job.started) < 3000 + 700
    assert "25 of 40 nodes tested (62%), 25 of them in pairs too" in swept.notes
    assert swept.slurm.most_queued <= 6 and not swept.slurm.queue
    assert len(jobs) < 80 and swept.slurm.inventory.listings <= swept.now / 60


def test_nodes_that_others_took_after_the_listing_give_up_their_places(tmp_path):
    hardware = Hardware(20, busy=busy(range(1, 7), since=1))
    swept = Simulation(hardware, tmp_path, "limits.jobs=4", "sweep.wait=1h").run(tick=10)
    assert (swept.red, swept.skipped.keys()) == ({}, set(busy(range(1, 7))))
    assert max(job.started or 0 for job in swept.slurm.submitted) < 900
    assert swept.skipped["n1"] == "not tested: still busy at the deadline (allocated; Resources)"


def test_a_node_that_came_late_is_judged_against_the_early_ones(tmp_path):
    hardware = Hardware(8, busy=busy([1, 2], until=1000), slow={("n1", 0): 0.5}, slow_network={"n2": 0.1})
    assert Simulation(hardware, tmp_path).run().red == {"n1": "slow-node", "n2": "slow-node"}


def test_nobody_waits_for_a_node_that_was_drained_meanwhile(tmp_path):
    swept = Simulation(Hardware(6, busy=busy([1]), drained={"n1": 400, "n2": 0}), tmp_path).run()
    assert swept.skipped == dict.fromkeys(["n1", "n2"], "not tested: drained (fan)")
    assert swept.now < 600


@pytest.mark.parametrize(
    ("drained", "sets", "red"), [(3, [], False), (4, [], True), (1, ["90%"], True), (6, ["0"], True)]
)
def test_too_little_coverage_is_an_error(tmp_path, drained, sets, red):
    hardware = Hardware(6, drained={f"n{number + 1}": 0 for number in range(drained)})
    swept = Simulation(hardware, tmp_path, *(f"sweep.min_coverage={value}" for value in sets)).run()
    assert swept.red == ({"all": "never-started"} if red else {})
    assert len(swept.skipped) == drained


def test_a_queue_in_which_nothing_starts_is_given_up_as_a_whole(tmp_path):
    swept = Simulation(Hardware(300), tmp_path, "limits.queue_wait=10m", "limits.jobs=10")
    swept.slurm.pending_reason = "AssocGrpGRESMinutes"
    swept.run(tick=20)
    assert swept.red == {"all": "never-started"}
    assert "AssocGrpGRESMinutes" in swept.skipped["n1"]
    assert swept.now < 1500 and len(swept.slurm.submitted) < 30 and not swept.slurm.queue


@pytest.mark.parametrize("size", [1, 2], ids=["every job", "every pair"])
def test_jobs_that_slurm_refuses_are_one_error(tmp_path, size):
    swept = Simulation(Hardware(6), tmp_path)
    swept.slurm.rejects = lambda nodes: len(nodes) >= size
    assert swept.run().red == {"all": "submit-rejected"}


@pytest.mark.parametrize("moment", [0, 20, 60])
def test_a_sweep_that_is_stopped_passes_no_node_and_leaves_no_job(tmp_path, moment):
    swept = Simulation(
        Hardware(6, broken={"n1"} if moment > 30 else set()), tmp_path, seconds=10 if moment > 30 else 30
    )
    swept.run(stop_at=moment)
    assert swept.red == {"all": "interrupted", **({"n1": "python-package-missing"} if moment > 30 else {})}
    assert len(swept.skipped) + len(swept.red) == 7
    assert not swept.slurm.queue


def test_a_stop_before_the_second_round_of_pairs_blames_neither_half(tmp_path):
    swept = Simulation(Hardware(4, slow_network={"n1": 0}), tmp_path).run(stop_at=95)
    assert swept.survey.measurements["n1", "n2"][0].failed
    assert swept.red == {"all": "interrupted"}


def test_an_outage_ends_the_sweep_with_one_error(tmp_path):
    swept = Simulation(Hardware(200), tmp_path, "limits.jobs=10")
    swept.slurm.silent_from = 100
    swept.run(tick=10)
    assert (swept.red, len(swept.skipped)) == ({"all": "scheduler-unavailable"}, 200)
    assert swept.now < 1000


def test_the_gpu_hour_limit_holds_for_jobs_that_no_plan_foresaw(tmp_path):
    swept = Simulation(Hardware(4, slow={("n1", 0): 0.5}), tmp_path, "limits.gpu_hours=0.78", "limits.jobs=1").run()
    assert sum(len(job.nodes) * 4 * 30 / 3600 for job in swept.slurm.submitted) <= 0.78
    assert swept.red == {"n1": "submit-rejected", "all": "submit-rejected"}
    assert "limits.gpu_hours" in swept.summary("n1")
