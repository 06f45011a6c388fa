"""`tests` in the site file: the site's own tests run with the bundled ones."""

import json
import re

import pytest

from tests.support.own_checks import give_home

pytestmark = pytest.mark.slow

CONFTEST = """
    from seatrial import Job, job

    @job
    def greeting(target):
        return Job(run="echo hello")
"""
TEST = "def test_greeting(greeting):\n    assert {!r} in greeting.ranks[0].log.read_text()\n"
BUNDLED = {"test_script[default@default/nothing]": "passed"}
OWN = "test_greeting[default@default]"


@pytest.fixture
def site(admin):
    """The list is in a file that the site extends, in another folder."""
    give_home(admin).write("base/checks/conftest.py", CONFTEST)
    admin.write("base/checks/test_mine.py", TEST.format("hello"))
    admin.site({"scheduler": "local", "scripts": {"nothing": "echo"}, "tests": ["checks/"]}, "base/base")
    (admin.folder / "elsewhere").mkdir()
    return admin.site({"extends": "../base/base.yaml"}, "site/mine")


@pytest.mark.parametrize(("folder", "options"), [(".", ()), ("elsewhere", ()), ("elsewhere", ("-n2",))])
def test_they_run_from_any_folder_and_the_run_is_whole(admin, site, folder, options):
    run = admin.pytest(site, "--site-strict", *options, cwd=admin.folder / folder).expect(0)
    assert run.verdicts == BUNDLED | {OWN: "passed"}
    assert not run.record["partial"]


def test_the_printed_nightly_is_red_when_one_fails(admin, site):
    admin.write("base/checks/test_mine.py", TEST.format("goodbye"))
    printed = admin.seatrial("nightly", site, "--for", "cron", cwd=admin.folder / "elsewhere").expect(0).stdout
    command = re.search(r"^\d+ \d+ \* \* \* (.*)", printed, re.M)[1]
    admin.start("sh", "-c", command).wait().expect(1)
    cases = json.loads((admin.latest_run() / "run.json").read_text())["cases"]
    assert [case["id"].partition("::")[2] for case in cases if case["outcome"] == "failure"] == [OWN]


@pytest.mark.parametrize(
    ("paths", "partial"),
    [(["tests_site"], True), (["tests_site", "--site-nightly"], True), (["tests_site", "base"], False)],
)
def test_paths_that_leave_them_out_make_the_run_partial(admin, site, paths, partial):
    run = admin.pytest(site, "--site-strict", *paths).expect(0)
    assert (run.record["partial"], OWN not in run.verdicts) == (partial, partial)


def test_listed_files_keep_apart_and_a_path_without_a_test_is_named(admin, site):
    for name in ("a", "b"):
        admin.write(f"site/test_{name}.py", f"def test_same():\n    assert {name!r} == 'b'\n")
    admin.write("site/misnamed/check_disk.py", "def test_disk():\n    assert False\n")
    site = admin.site({"extends": "../base/base.yaml", "tests": ["test_a.py", "test_b.py", "misnamed"]}, "site/mine")
    run = admin.pytest(site, cwd=admin.folder / "elsewhere").expect(1)
    assert {case["id"]: case["outcome"] for case in run.record["cases"] if case["file"]} == {
        "test_a.py::test_same": "failure",
        "test_b.py::test_same": "passed",
    }
    empty = f"tests: {admin.folder}/site/misnamed"
    assert run.record["not_judged"] == [f"{empty}: it gave no test"]
    shown = admin.seatrial("validate", site).expect(0).stdout
    assert f"  tests: {admin.folder}/site/test_a.py\n" in shown
    assert shown.endswith(f"Not judged:\n  {empty}: it has no file named test_*.py\n")


@pytest.mark.parametrize(
    ("path", "told"), [("absent", "there is no file or folder"), ("mine.yaml", "neither a folder nor a .py file")]
)
def test_a_path_that_pytest_cannot_take_is_a_site_error(sites, path, told):
    line = sites.error(f"tests: {path}\n")
    assert line.startswith("mine.yaml:1: tests: ")
    assert told in line
