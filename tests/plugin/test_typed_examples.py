"""mypy's strict mode on a user's checks, outside the checkout."""

import contextlib
import re

import pytest

from tests.support.admin import Admin
from tests.support.machine import ROOT

pytestmark = pytest.mark.slow

BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/adding-a-check.md").read_text(), re.S)
IN_THE_MANUAL = [block for block in BLOCKS if re.search(r"^(from|import) seatrial\b", block, re.M)]
BUNDLED_JOBS = "imports, login_imports, gpus, mnist, imdb, allreduce, multi_worker, throughput, script"
CORRECT = {
    **{name: (ROOT / "examples/check" / name).read_text() for name in ("conftest.py", "test_scratch.py")},
    **{f"manual_{number}.py": block for number, block in enumerate(IN_THE_MANUAL, 1)},
    "bundled_jobs.py": f"from seatrial.checks import {BUNDLED_JOBS}\n",
}
MISTAKEN = """
    from seatrial import JobResult


    def test_speed(scratch: JobResult) -> None:
        scratch.metric("speed").assert_at_least("fast")
"""


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    with contextlib.closing(Admin(tmp_path_factory.mktemp("typed"))) as admin:
        files = [admin.write(name, text).name for name, text in {**CORRECT, "mistaken.py": MISTAKEN}.items()]
        checked = admin.start(admin.bin / "mypy", "--strict", "--config-file=", *files).wait().expect(1)
    return [line for line in checked.stdout.splitlines() if ": error:" in line]


def test_the_examples_pass(errors):
    assert IN_THE_MANUAL
    assert [line for line in errors if not line.startswith("mistaken.py:")] == []


def test_a_wrong_argument_is_found(errors):
    (error,) = (line for line in errors if line.startswith("mistaken.py:"))
    assert '"assert_at_least"' in error
    assert "[arg-type]" in error
