import pytest

from seatrial.assertions.versions import assert_versions, satisfies
from seatrial.site.model import Stack
from tests.checks.results import result_of, verdict

SUFFIX = Stack(packages={"tensorflow": "any"}, module_versions={"tensorflow": r"^Horovod/.*-tf-([\d.]+)"})


@pytest.mark.parametrize(
    ("wanted", "accepted", "refused"),
    [
        ("any", ["2.15.1", "", "nightly"], []),
        ("2.15", ["2.15", "2.15.0", "2.15.1", "2.15.0-rc1"], ["2.1.5", "2.150.0", "2.16.0", "", "nightly"]),
        ("2.1", ["2.1.0", "2.1.0+nv"], ["2.10.0", "2.15.1"]),
        ("2.10", ["2.10.1"], ["2.1.0"]),
        ("2.1.0", ["2.1.0+nv20.03", "2.1.0a0+32f93b1", "2.1.0-vendor build"], ["2.1.1", "2.1.10"]),
        ("2.15.*", ["2.15.1", "2.15.0rc0"], ["2.16.1"]),
        ("2.4.0rc1", ["2.4.0-rc1"], ["2.4.0", "2.4.0rc2"]),
        ("==2.15.0", ["2.15.0", "2.15.0+nv"], ["2.15.1", "2.15.0rc1"]),
        (">=2.4,<3", ["2.4.0", "2.22.0-dev20260101"], ["2.3.4", "3.0.0"]),
        ("2.13.0+cpu", ["2.13.0+cpu"], ["2.13.0+cu128", "2.13.0"]),
    ],
)
def test_what_a_declared_version_accepts(wanted, accepted, refused):
    assert [found for found in accepted + refused if satisfies(found, wanted)] == accepted


def test_every_wrong_version_is_named():
    stack = Stack(packages={"tensorflow": "2.4", "horovod": "0.28", "odd": "1"})
    result = result_of({"versions": {"tensorflow": "2.15.1", "horovod": "0.28.1", "odd": ""}}, stack=stack)
    assert verdict(assert_versions, result) == (
        "[version-mismatch] tensorflow is 2.15.1, but the site file says 2.4; "
        "odd tells no version, but the site file says 1"
    )


def test_a_package_that_was_not_reported_fails_even_at_any_version():
    result = result_of({"versions": {}}, stack=Stack(packages={"tensorflow": "any"}))
    assert verdict(assert_versions, result).startswith("[python-package-missing] tensorflow")


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        ("daint-gpu:Horovod/0.21.0-CrayGNU-20.11-tf-2.4.0", "passed"),
        ("Horovod/0.21.0-tf-2.4", "passed"),
        ("Horovod/0.19.1-tf-2.2.0", "[version-mismatch] tensorflow is 2.4.0, but the module Horovod/0.19.1-tf-2.2.0"),
        ("Horovod/0.21.0", "[version-mismatch] no loaded module matches"),
        ("", "[version-mismatch] no loaded module matches"),
    ],
)
def test_a_modules_name_promises_a_version(modules, expected):
    result = result_of({"versions": {"tensorflow": "2.4.0"}}, stack=SUFFIX, modules=modules)
    assert verdict(assert_versions, result).startswith(expected)


def test_the_odd_rank_is_named():
    ranks = [{"versions": {"numpy": version}} for version in ("2.0.1", "1.26.4", "1.26.4")]
    assert verdict(assert_versions, result_of(*ranks)) == (
        "[version-mismatch] the ranks differ in numpy: 1.26.4 on ranks 1 (n2), 2 (n3), but 2.0.1 on rank 0 (n1)"
    )
