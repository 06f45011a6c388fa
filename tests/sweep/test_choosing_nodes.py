"""From what Slurm prints, and what the admin types, to the nodes of a sweep."""

from dataclasses import replace

import pytest

from seatrial.hosts import parse_hostlist
from seatrial.schedulers.slurm.inventory import meets, parse_nodes, parse_reservations
from seatrial.schedulers.slurm.scheduler import Slurm
from seatrial.site.loader import load_site
from seatrial.sweep.selection import select_nodes, within_budget
from seatrial.sweep.state import read_tested_nodes, update_tested_nodes
from tests.sweep.simulation import ListedNodes

SINFO = """CLUSTER: lab
a1|main*|up|idle|ib,old|gpu:v100:4(S:0-1),mps:400|none
a1|debug|up|idle|ib,old|gpu:v100:4(S:0-1),mps:400|none
a10|main*|up|idle~|ib|gpu:a100:2(S:0),gpu:a100:2(S:1)|none
a2|main*|up|allocated$|ib|gpu:4|none
a3|main*|up|idle*|ib|(null)|Not responding
a4|main*|up|draining|(null)|(null)|fan | again
a5|main*|up|maint|ib|(null)|none
a6|main*|up|planned|ib|(null)|none
b1|closed|down|idle|ib|(null)|none
"""
RESERVATIONS = """\
ReservationName=the works StartTime=2026-03-02T08:00:00 Nodes=a[2,5] PartitionName=(null) Flags=MAINT State=ACTIVE
ReservationName=later StartTime=2027-03-02T08:00:00 Nodes=a1 PartitionName=debug Flags=SPEC_NODES State=INACTIVE
"""
INVENTORY = replace(parse_nodes(SINFO), reservations=parse_reservations(RESERVATIONS))


@pytest.fixture
def fleet(admin, monkeypatch):
    monkeypatch.delenv("SBATCH_RESERVATION", raising=False)

    def make(**node_type):
        site = admin.site({"node_types": {"a": {"cpus": 1, **node_type}}, "stacks": {"t": {"packages": ["torch"]}}})
        slurm = Slurm()
        slurm.inventory = ListedNodes(lambda: INVENTORY)
        return select_nodes(load_site(site), None, slurm)[0]

    return make


def standing(fleet):
    return {member.name: member.obstacle or ("free" if member.free else "busy") for member in fleet.nodes}


def test_the_default_partition_in_the_order_of_names(fleet):
    assert list(standing(fleet()).items()) == [
        ("a1", "free"),
        ("a2", "in the reservation the works"),
        ("a3", "idle, not responding (Not responding)"),
        ("a4", "draining (fan | again)"),
        ("a5", "in the reservation the works"),
        ("a6", "busy"),
        ("a10", "free"),
    ]


@pytest.mark.parametrize(
    ("node_type", "expected"),
    [
        ({"sbatch": {"reservation": "the works"}}, {"a2": "busy", "a5": "free"}),
        ({"sbatch": {"reservation": "later"}}, {"a1": "busy"}),
        ({"sbatch": {"partition": "debug,closed"}}, {"a1": "free", "b1": "partition closed is down"}),
        ({"sbatch": {"constraint": "ib&old"}}, {"a1": "free"}),
        ({"sbatch": {"nodelist": "a[1,6,10]", "exclude": "a6"}}, {"a1": "free", "a10": "free"}),
        ({"gpus": {"count": 4, "type": "a100"}}, {"a10": "free"}),
    ],
)
def test_a_node_type_has_the_nodes_that_its_jobs_could_get(fleet, node_type, expected):
    assert standing(fleet(**node_type)) == expected


def test_gpus_are_counted_with_and_without_a_type(fleet):
    assert {member.name: member.gpus for member in fleet(gpus={"count": 4}).nodes} == {"a1": 4, "a2": 4, "a10": 4}


def test_constraints():
    met = ["", "a", "a&b", "c|b", "a|(b&c)", "[c*2&a*4]"]
    unmet = ["c", "ab", "a,c", "[c|d]", "a|b&c", "[(a&c)*4&d*1]"]
    assert [constraint for constraint in met + unmet if meets(constraint, ("a", "b"))] == met


@pytest.mark.parametrize("typed", ["n[1-2,4]", " n1 n2\tn4\n", "n1, n2, n4,", "n[1-2, 4]", "n4,n[1-2],n1"])
def test_a_host_list_as_people_type_it(typed):
    assert parse_hostlist(typed, "--site-nodes") == ("n1", "n2", "n4")


@pytest.mark.parametrize("typed", ["", "n[1-", "n[4-1]", "n1;reboot", "@all", "n[1-99999999999]", "r[1-999]n[1-999]"])
def test_a_bad_or_huge_host_list_is_refused(typed):
    with pytest.raises(ValueError, match="--site-nodes"):
        parse_hostlist(typed, "--site-nodes")


def test_a_budget_goes_round_all_usable_nodes(fleet, tmp_path):
    whole, nights = fleet(), []
    for night in range(1, 4):
        names = [member.name for member in within_budget(whole, 2, read_tested_nodes(tmp_path).tested).nodes]
        update_tested_nodes(tmp_path, dict.fromkeys(names, night == 1), night)
        nights.append(names)
    assert nights == [["a1", "a10"], ["a1", "a6"], ["a1", "a10"]]
    assert read_tested_nodes(tmp_path).red == set()
