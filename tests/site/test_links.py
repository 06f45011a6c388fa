"""Relative paths, where the current folder is reached through a link."""

import pytest

from seatrial.site.loader import load_site


@pytest.fixture
def link(tmp_path, monkeypatch):
    (tmp_path / "disk/real").mkdir(parents=True)
    (tmp_path / "link").symlink_to("disk/real")
    text = "workdir: runs\nhistory: past\nstacks: {s: {venv: v, packages: [torch]}}"
    for folder in ("disk", "disk/real"):
        (tmp_path / folder / "x.yaml").write_text(text)
    monkeypatch.chdir(tmp_path / "link")
    monkeypatch.setenv("PWD", str(tmp_path / "link"))
    return tmp_path / "link"


def test_the_link_stays(link):
    site = load_site("x.yaml", sets=["metrics_file=m"])
    assert (site.path, site.workdir, site.history) == (link / "x.yaml", link / "runs", link / "past/x")
    assert (site.targets[0].stack.venv, site.metrics_file) == (str(link / "v"), link / "m")


def test_two_dots_leave_the_links_target(link):
    assert load_site("../x.yaml").workdir == link.parent / "disk/runs"


@pytest.mark.parametrize("stale", ["/", "", "/gone"])
def test_a_stale_pwd_is_not_believed(link, monkeypatch, stale):
    monkeypatch.setenv("PWD", stale)
    assert load_site("x.yaml").workdir == link.resolve() / "runs"
