from seatrial import JobResult
from seatrial.assertions import assert_versions


def test_imports(imports: JobResult) -> None:
    """The modules load, and each declared package imports at its version, the same on every rank."""
    assert_versions(imports)


def test_imports_on_login_node(login_imports: JobResult) -> None:
    """The same packages import on the login node."""
    assert_versions(login_imports)
