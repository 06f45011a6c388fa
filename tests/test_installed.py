"""The package as an admin gets it: in a new environment, far from the checkout."""

import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.reports.test_bandwidth_plot import OWN_CHECK, plotted_texts
from tests.support.machine import ROOT, program

pytestmark = pytest.mark.slow


def run(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that changes not yet committed are tested too."""
    folder, git = tmp_path_factory.mktemp("source"), program("git")
    for name in run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run(git, "init", cwd=folder)
    run(git, "add", ".", cwd=folder)
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false")
    run(git, *identity, "commit", "--no-verify", "--message=Source", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built by way of the source distribution, which must therefore be complete."""
    folder = tmp_path_factory.mktemp("dist")
    run(program("uv"), "build", "--python", sys.executable, "--out-dir", folder, repository)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, repository, wheel, tmp_path_factory):
    """The bin folder of a new environment, which has only the declared dependencies."""
    folder, uv = tmp_path_factory.mktemp("venv"), program("uv")
    source = wheel if request.param == "wheel" else f"git+{repository.as_uri()}"
    run(uv, "venv", "--python", sys.executable, folder, cwd=folder)
    run(uv, "pip", "install", "--python", folder, "--constraint", ROOT / "locks/harness.txt", source, cwd=folder)
    return folder / "bin"


def test_the_wheel_has_one_top_level_name(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"seatrial"}
    assert [name for name in names if "__pycache__" in name] == []


def test_a_site_file_runs_the_bundled_checks_from_any_folder(installed, admin, stack, long):
    admin.bin = installed
    site = {
        "extends": "local",
        "stacks": {"tensorflow": {"venv": str(stack("local"))}},
        "checks": {"mnist": long, "allreduce": False, "throughput": False},
    }
    admin.site(site, "some where/mine")
    outcome = admin.pytest("./mine.yaml", cwd=admin.folder / "some where", site_dir=False).expect(0)
    names = ["test_imports[tensorflow@default]", *(["test_mnist_converges[tensorflow@default]"] if long else [])]
    assert outcome.verdicts == dict.fromkeys(names, "passed")
    assert (outcome.folder / "report.html").exists()


def test_it_brings_every_check_workload_site_and_template(installed, repository, admin):
    admin.bin = installed
    (package,) = installed.parent.glob("lib/python*/site-packages/seatrial")
    for folder in ("tests_site", "workloads", "sites", "slurm"):
        files = [path for path in (repository / folder).rglob("*") if path.is_file()]
        assert files
        for path in files:
            assert (package / "_bundled" / path.relative_to(repository)).read_bytes() == path.read_bytes()
    assert str(package) in admin.seatrial("validate", "lab").expect(0).stdout
    assert "lab up DIR" in admin.start(package / "_bundled/slurm/lab").wait().expect(2).stderr


def test_other_projects_tests_run_as_before(installed, admin):
    admin.write("test_other.py", "def test_other():\n    assert 1 + 1 == 2\n")
    assert "1 passed" in admin.start(installed / "pytest").wait().expect(0).stdout


@pytest.mark.long
def test_a_wheelhouse_installs_with_no_index_and_runs_a_site(admin):
    house, version = admin.folder / "house", "{}.{}".format(*sys.version_info)
    run(program("make"), "wheelhouse", f"WHEELHOUSE={house}", f"FOR_PYTHON={version}", cwd=ROOT)
    assert all(list(house.glob(f"pydantic_core-*{machine}.whl")) for machine in ("x86_64", "aarch64"))
    admin.bin = admin.folder / "venv/bin"
    run(sys.executable, "-m", "venv", admin.bin.parent)
    run(admin.bin / "pip", "--isolated", "install", "--no-index", "--find-links", house, "pytest-seatrial")
    site = admin.site({"scheduler": "local", "profile": "system", "scripts": {"a": "true"}})
    assert admin.pytest(site).expect(0).case().outcome == "passed"


@pytest.mark.long
def test_the_lowest_versions_that_are_declared_run_a_site_and_draw_its_report(wheel, admin):
    """On the oldest Python too. The versions come from the package's own bounds, so none can go untried."""
    uv, venv, project = program("uv"), admin.folder / "venv", (ROOT / "pyproject.toml").read_text()
    oldest = re.search(r'requires-python = ">=(.*)"', project)[1]
    declared = re.search(r"^dependencies = \[(.*?)^\]", project, re.S | re.M)[1]
    lowest = [f"{name}=={version}" for name, version in re.findall(r'"([\w-]+)>=([\d.]+)"', declared)]
    assert len(lowest) == declared.count('",')
    run(uv, "venv", "--python", run(ROOT / "tools/find-python", uv, oldest).strip(), venv, cwd=admin.folder)
    run(uv, "pip", "install", "--python", venv, wheel, *lowest, cwd=admin.folder)
    admin.bin = venv / "bin"
    speed = {"run": "echo speed 5", "metrics": {"speed": {"pattern": r"speed (\d)", "better": "higher", "min": 1}}}
    runs = {"good": speed, "bad": "echo \"ModuleNotFoundError: No module named 'x'\"; exit 1"}
    site = admin.site({"scheduler": "local", "profile": "system", "scripts": runs})
    for workers in ("-n0", "-n2"):
        outcome = admin.pytest(site, workers).expect(1)
        assert sorted(outcome.verdicts.values()) == ["passed", "python-package-missing"]
    for words in (["validate"], ["validate", "--json"], ["runs"], ["nightly", "--for=cron"]):
        admin.seatrial(*words, site).expect(0)
    admin.seatrial("report", outcome.folder).expect(0)
    admin.write("test_mine.py", OWN_CHECK)
    assert "GB/s" in plotted_texts((admin.pytest(site, "test_mine.py").expect(1).folder / "report.html").read_text())
