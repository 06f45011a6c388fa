"""Markers and fixtures of the project's own tests. docs/development.md shows their use.

`pytest --site` in a checkout loads this file too, so it must stay light and leave other tests alone.
"""

import contextlib
from pathlib import Path

import pytest

from tests.support.admin import Admin
from tests.support.lab import RELEASES, Lab
from tests.support.machine import stack_path

MARKERS = {
    "lab": "starts the practice cluster",
    "stack": "runs a real framework from .stacks",
    "slow": "takes more than a few seconds for another reason",
    "versions": "runs on each TensorFlow release",
    "long": "too long for every run, so left out without --long",
}
MARKER_OF_FIXTURE = {"shared_lab": "lab", "start_lab": "lab", "stack": "stack", "tensorflow_stack": "versions"}
MIDDLE_VERSIONS = ("tf2.4", "tf2.9")


def pytest_addoption(parser):
    parser.addoption(
        "--all-versions", action="store_true", help="also run the project's tests on TensorFlow 2.4 and later"
    )
    parser.addoption("--slurm", choices=RELEASES, default="24.11", help="the Slurm of the project's tests/faults")
    parser.addoption("--long", action="store_true", help="also run the project's tests that are marked long")


def pytest_configure(config):
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    ours = [item for item in items if item.path.is_relative_to(Path(__file__).parent)]
    for item in ours:
        for fixture, marker in MARKER_OF_FIXTURE.items():
            if fixture in item.fixturenames:
                item.add_marker(marker)
        if _shares_a_fixture(item) and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    if left_out := {item for item in ours if _is_left_out(item, config)}:
        items[:] = [item for item in items if item not in left_out]
        config.hook.pytest_deselected(items=list(left_out))


def _shares_a_fixture(item):
    """Such tests go to one worker, or each worker would make the fixture again."""
    definitions = item._fixtureinfo.name2fixturedefs.values()
    return any(found[-1].scope in ("class", "module", "package") for found in definitions)


def _is_left_out(item, config):
    if item.get_closest_marker("long") and not config.getoption("long"):
        return True
    return _on_a_further_version(item) and not config.getoption("all_versions")


def _on_a_further_version(item):
    """The tests of the other checks run on `local` anyway, and the newest takes a minute of both cores."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    named = any(isinstance(value, str) and value in MIDDLE_VERSIONS for value in params.values())
    return named or params.get("tensorflow_stack") in ("local", "newest")


@pytest.fixture(scope="session")
def long(pytestconfig):
    """Whether --long was given, for a test that then does more."""
    return pytestconfig.getoption("long")


@pytest.fixture(scope="session")
def stack():
    """`stack(name)` is the folder of a Python environment: local, tf2.1, tf2.4, tf2.9, newest, torch or jax."""
    return stack_path


@pytest.fixture(params=["tf2.1", *MIDDLE_VERSIONS, "local", "newest"])
def tensorflow_stack(request, stack):
    """Each TensorFlow release in turn."""
    return stack(request.param)


@pytest.fixture(scope="session")
def start_lab(tmp_path_factory):
    """`with start_lab(...) as lab:` is for a fixture of wider scope. A test takes `new_lab`."""
    return lambda **options: _running(Lab(tmp_path_factory.mktemp("lab"), **options))


@contextlib.contextmanager
def _running(lab):
    try:
        yield lab
    finally:
        lab.down()


@pytest.fixture
def new_lab(start_lab):
    """`new_lab(...)` starts a cluster that this test may break. It takes Lab's options."""
    with contextlib.ExitStack() as labs:
        yield lambda **options: labs.enter_context(start_lab(**options))


@pytest.fixture(scope="session")
def shared_lab(start_lab):
    """One cluster for each worker, as `slurm/lab up` makes it: n[1-4], g[1-2], Lmod and accounting."""
    with start_lab(nodes=4, gpu_nodes=2, accounting=True) as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    """The shared cluster, for a test that breaks nothing. Its jobs, modules and profile lines are removed after it."""
    mark = shared_lab.begin_test()
    yield shared_lab
    shared_lab.end_test(mark)


@pytest.fixture
def admin(tmp_path):
    """An admin on this machine, in tmp_path. Set `admin.lab` to move them to a cluster's login node."""
    with contextlib.closing(Admin(tmp_path)) as admin:
        yield admin


@pytest.fixture
def lab_admin(lab, admin):
    """The same admin, on the shared cluster."""
    admin.lab = lab
    return admin
