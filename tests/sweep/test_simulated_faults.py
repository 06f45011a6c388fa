"""Who is blamed for what, on a simulated cluster of GPU nodes behind the real dispatcher."""

import itertools
import re

import pytest

from tests.sweep.simulation import Hardware, Simulation


@pytest.fixture
def sweep(tmp_path):
    return lambda hardware, *sets, **options: Simulation(hardware, tmp_path, *sets, **options).run()


def jobs_on(swept, *nodes):
    return sum(set(job.nodes) == set(nodes) for job in swept.slurm.submitted)


def test_a_healthy_cluster_takes_one_job_a_node_and_one_a_pair(sweep):
    swept = sweep(Hardware(8, noise=0.01))
    assert (swept.red, swept.skipped, len(swept.slurm.submitted)) == ({}, {}, 12)
    assert len({job.started for job in swept.slurm.submitted if len(job.nodes) == 2}) == 1
    assert swept.notes == "Sweep of gpu with tf: 8 of 8 nodes tested (100%), 8 of them in pairs too."


def test_a_slow_gpu_is_named_and_one_bad_measurement_is_not(sweep):
    swept = sweep(Hardware(33, noise=0, slow={("n3", 2): 0.61}, hiccups={"n5": 0.5}))
    assert (swept.red, swept.suspects) == ({"n3": "slow-node"}, {"n3"})
    assert swept.summary("n3") == "n3 GPU 2: 61% of the median of 131 peers"
    assert [jobs_on(swept, name) for name in ("n3", "n4", "n5")] == [2, 1, 2]


def test_a_suspect_that_cannot_be_measured_again_neither_passes_nor_is_blamed(sweep):
    swept = sweep(Hardware(8, slow={("n3", 0): 0.5}, busy={"n3": (20, 1e9)}))
    assert (swept.red, swept.suspects) == ({"n3": "never-started"}, set())
    assert "could not be measured again: still busy at the deadline (Resources)" in swept.summary("n3")


def test_nodes_unlike_the_rest_are_named(sweep):
    traits = {
        "n1": {"driver": "535.1"},
        "n2": {"kernel": "5.4"},
        "n3": {"gpus": 3},
        "n4": {"gres": 3},
        "n5": {"gpus": 5},
    }
    swept = sweep(Hardware(12, traits=traits, wrong={"n6"}, broken={"n7"}))
    assert swept.red == {
        "n1": "driver-mismatch",
        "n2": "version-mismatch",
        "n3": "gpu-mismatch",
        "n4": "gpu-mismatch",
        "n5": "gpu-mismatch",
        "n6": "wrong-result",
        "n7": "python-package-missing",
    }
    assert swept.suspects == set(swept.red)
    assert swept.summary("n1") == "n1 has driver 535.1, but 7 of its peers have 550.54"


def test_only_gpus_of_one_model_are_peers(sweep):
    old = ["n1", "n2", "n3"]
    hardware = Hardware(9, traits={name: {"model": "P100"} for name in old})
    hardware.slow = dict.fromkeys(itertools.product(old, range(4)), 0.5) | {("n2", 1): 0.25}
    assert sweep(hardware).red == {"n2": "slow-node"}


def test_with_too_few_peers_it_says_so(sweep):
    swept = sweep(Hardware(2, gpus=1, slow={("n1", 0): 0.3}, traits={"n2": {"kernel": "6.1"}}))
    assert swept.red == {}
    assert "Too few peers to judge the speed of n[1-2]" in swept.notes
    assert "Too few peers to judge the network's speed" in swept.notes
    assert "differ in their kernel, and none is the usual one: 5.14.0 on n1; 6.1 on n2" in swept.notes
    assert swept.verdicts.nodes["n1"].notes == ("Too few peers to judge its speed.",)


@pytest.mark.parametrize("last_failed", [False, True])
def test_chosen_nodes_are_judged_against_others_and_not_among_themselves(sweep, last_failed):
    slow = ["n1", "n2", "n3", "n4", "n5"] if last_failed else ["n4"]
    hardware = Hardware(30, gpus=1, slow={(name, 0): 0.6 for name in slow})
    swept = sweep(hardware, selected=slow, last_failed=last_failed)
    assert swept.red == dict.fromkeys(slow, "slow-node")
    assert len({job.nodes for job in swept.slurm.submitted if len(job.nodes) == 1}) == (15 if last_failed else 7)


def test_a_stack_that_is_broken_everywhere_is_red_once(sweep):
    hardware = Hardware(6, drained={"n6": 0})
    hardware.broken = set(hardware.names)
    swept = sweep(hardware)
    assert (swept.red, swept.suspects) == ({"all": "python-package-missing"}, set())
    assert swept.summary("all").endswith("on all 5 nodes that were tried")
    assert [verdict.echo for verdict in swept.verdicts.nodes.values()] == [True] * 5 + [False]


def test_a_site_file_that_asks_for_more_gpus_than_any_node_has_is_red_once(sweep):
    swept = sweep(Hardware(3, traits={name: {"gres": 2} for name in ("n1", "n2", "n3")}))
    assert (swept.red, swept.suspects, swept.slurm.submitted) == ({"all": "gpu-mismatch"}, set(), [])


@pytest.mark.parametrize("share", [0, 0.3], ids=["failing", "slow"])
@pytest.mark.parametrize("size", [3, 4, 5, 6, 7])
def test_a_bad_adapter_is_told_from_its_partner_wherever_it_is(tmp_path, size, share):
    for name in Hardware(size).names:
        swept = Simulation(Hardware(size, slow_network={name: share}), tmp_path).run_without_jobs()
        assert (swept.red, swept.suspects) == ({name: "slow-node" if share else "network"}, {name})


def test_two_rounds_of_pairs_are_enough(sweep):
    swept = sweep(Hardware(9, slow_network={"n2": 0.2, "n5": 0}))
    assert swept.red == {"n2": "slow-node", "n5": "network"}
    assert re.fullmatch(r"n2 network: \d\d% of the median of 7 peers, paired with n1 and n\d", swept.summary("n2"))
    assert len({job.submitted for job in swept.slurm.submitted if len(job.nodes) == 2}) == 2


def test_a_bad_partners_job_is_not_one_of_the_two_that_a_blame_takes(tmp_path):
    hiccups = {("n1", "n3"): 0.2}
    swept = Simulation(Hardware(8, slow_network={"n2": 0.01}, hiccups=hiccups), tmp_path).run_without_jobs()
    assert ("n1", "n3") in swept.survey.measurements
    assert swept.red == {"n2": "slow-node"}


@pytest.mark.parametrize("bad", [("n1", "n2"), ("n1", "n3")])
def test_two_bad_adapters_among_six_are_both_found(tmp_path, bad):
    swept = Simulation(Hardware(6, slow_network=dict.fromkeys(bad, 0.1)), tmp_path).run_without_jobs()
    assert (swept.red, swept.suspects) == (dict.fromkeys(bad, "slow-node"), set(bad))


@pytest.mark.parametrize("share", [0, 0.3], ids=["failing", "slow"])
def test_a_pair_that_is_bad_only_together_is_a_bad_link(sweep, share):
    swept = sweep(Hardware(8, slow_network={("n3", "n4"): share}, hiccups={("n5", "n6"): 0.3}))
    assert (swept.red, swept.suspects) == ({"n3": "bad-link", "n4": "bad-link"}, set())
    assert swept.summary("n3") == swept.summary("n4")
    assert swept.summary("n3").startswith("n3 and n4 are bad only together: ")
    assert (jobs_on(swept, "n3", "n4"), swept.verdicts.nodes["n3"].partner) == (2, "n4")


def test_a_pair_that_failed_once_does_not_pass(sweep):
    swept = sweep(Hardware(8, hiccups={("n3", "n4"): 0}))
    assert (swept.red, swept.suspects) == ({"n3": "bad-link", "n4": "bad-link"}, set())
    assert "failed together once, and then worked" in swept.summary("n3")


def test_with_no_good_node_the_pair_is_named(sweep):
    swept = sweep(Hardware(2, slow_network={"n1": 0}))
    assert (swept.red, swept.suspects) == ({"n1": "bad-link", "n2": "bad-link"}, set())
    assert swept.summary("n2").startswith("one or both of n1 and n2, with no good node to tell which")


def test_a_network_that_is_below_the_sites_floor_everywhere_is_red_once(sweep):
    swept = sweep(Hardware(7), "checks.allreduce.min_bandwidth=20 GB/s")
    assert swept.red == {"all": "too-slow"}
    assert "below the minimum of 20 GB/s, and so on every pair (n1+n2, n3+n4, n5+n6)" in swept.summary("all")
    assert len(swept.skipped) == 6
    assert "Network not tested: n7: there was no working partner" in swept.notes


@pytest.mark.long
@pytest.mark.slow
def test_a_thousand_nodes_with_one_percent_slow_and_three_percent_noise(tmp_path):
    size = 1000
    hardware = Hardware.with_slow_nodes(size, seed=1)
    swept = Simulation(hardware, tmp_path).run(tick=30)
    assert swept.red == {name: "slow-node" for name, _ in hardware.slow}
    assert (swept.slurm.most_queued, swept.slurm.inventory.listings, swept.slurm.queue) == (50, 0, {})
    shortcut = Simulation(Hardware.with_slow_nodes(size, seed=1), tmp_path).run_without_jobs()
    assert [shortcut.summary(name) for name in shortcut.red] == [swept.summary(name) for name in swept.red]


@pytest.mark.slow
def test_of_ten_thousand_nodes_the_slow_ones_are_found_and_no_other(tmp_path):
    hardware = Hardware.with_slow_nodes(10_000, seed=2)
    found = Simulation(hardware, tmp_path).run_without_jobs().red.keys()
    assert len(found) >= 99 and found <= {name for name, _ in hardware.slow}


@pytest.mark.slow
def test_sweeps_of_a_healthy_thousand_nodes_are_green(tmp_path):
    """benchmarks/sweep.py measures the rate, on many more."""
    assert [seed for seed in range(20) if Simulation(Hardware(1000, seed=seed), tmp_path).run_without_jobs().red] == []
