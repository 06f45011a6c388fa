"""The ids of a sweep's cases. They match the tests in tests_site/test_sweep.py."""

from __future__ import annotations

from seatrial.record import CaseRecord
from seatrial.site.model import Target, id_part

FILE = "tests_site/test_sweep.py"


def fleet_id(target: Target) -> str:
    return f"{FILE}::test_sweep[{target.id}]"


def node_id(target: Target, node: str) -> str:
    return f"{FILE}::test_node[{target.id}/{id_part(node)}]"


def is_fleet_case(case: CaseRecord) -> bool:
    return case.id.startswith(f"{FILE}::test_sweep[")
