"""What `seatrial nightly` prints, run as its runner would run it. No cron or CI server takes part."""

import re
import signal
import subprocess

import pytest
import yaml
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from seatrial.commands.nightly import RUNNERS, command
from tests.support.machine import program
from tests.support.outcome import read_junit

AWKWARD = """it's 100% "$HOME" `id` ${{ github.sha }} #1"""
SITE = """
    description: ${MOTTO}
    workdir: work
    history: history
    metrics_file: seatrial.prom
    scripts:
      hosts:
        run: hostname
        nodes: 2
"""
WAITING = """
    scheduler: local
    workdir: work
    history: history
    scripts:
      wait:
        run: cd {folder}; echo >>started; until [[ -e go ]]; do sleep 0.1; done
"""


@pytest.fixture
def nightly(admin, monkeypatch):
    """The command, in this process. It prints for a site of the local scheduler, from an awkward folder."""
    site = admin.site(SITE + "    scheduler: local\n")
    (admin.folder / AWKWARD).mkdir()
    monkeypatch.chdir(admin.folder / AWKWARD)
    monkeypatch.setenv("XDG_STATE_HOME", str(admin.state))
    monkeypatch.setenv("MOTTO", AWKWARD)
    return lambda *arguments: CliRunner().invoke(command, [str(site), *arguments])


def as_cron(admin, crontab):
    """crontab(5): /bin/sh runs the command up to its first bare percent sign, at home, with four variables."""
    [entry] = [line for line in crontab.splitlines() if not line.startswith("#")]
    line = re.split(r"(?<!\\)%", entry.split(" ", 5)[5])[0].replace("\\%", "%")
    assert len(line.encode()) < 1000
    home = admin.folder / "home"
    home.mkdir(exist_ok=True)
    bare = (f"HOME={home}", "LOGNAME=root", "PATH=/usr/bin:/bin", "SHELL=/bin/sh")
    return admin.start("env", "-i", *bare, "/bin/sh", "-c", line, cwd=home).wait()


def printed_on_the_cluster(admin, *arguments):
    site = admin.site(SITE)
    (admin.folder / AWKWARD).mkdir()
    return admin.seatrial("nightly", site, *arguments, env={"MOTTO": AWKWARD}, cwd=admin.folder / AWKWARD).expect(0)


def assert_it_ran(admin):
    log = (admin.folder / "history/mine/nightly.log").read_text()
    assert "1 passed" in log
    [case] = read_junit(admin.latest_run() / "junit.xml")
    assert case.outcome == "passed"
    assert "100% &#34;$HOME&#34; `id`" in (admin.latest_run() / "report.html").read_text()
    families = text_string_to_metric_families((admin.folder / "seatrial.prom").read_text())
    assert {family.name: family.samples[0].value for family in families}["seatrial_last_run_passed"] == 1
    return case


def test_the_cron_command_runs_the_suite_in_crons_bare_environment(lab_admin):
    crontab = printed_on_the_cluster(lab_admin, "--for=cron", "--at=3:05").stdout
    assert "\n5 3 * * * " in crontab
    as_cron(lab_admin, crontab).expect(0)
    assert re.fullmatch(r"n\[.*\]", assert_it_ran(lab_admin).properties["nodes"])


@pytest.mark.slow
def test_a_command_too_long_for_cron_goes_through_a_script_of_its_own(admin, nightly):
    first = nightly("--for=cron", "--", "-k", f"not {'x' * 1000}").stdout
    nightly("--for=cron", "--", "-k", "x" * 1000)
    as_cron(admin, first).expect(0)
    assert_it_ran(admin)


def github_step(text):
    steps = yaml.safe_load(text)["jobs"]["seatrial"]["steps"]
    assert "${{" not in steps[0]["run"]
    return steps[0]["run"], steps[-1]["with"]["report_paths"]


def gitlab_step(text):
    [job] = yaml.safe_load(text).values()
    assert job["artifacts"]["when"] == "always"
    return job["script"][0], job["artifacts"]["reports"]["junit"]


def jenkins_step(text):
    """In Groovy's single quotes only the backslash is special."""
    quoted = re.search(r"^ *sh '((?:[^'\\]|\\['\\])*)'$", text, re.M)[1]
    return re.sub(r"\\(.)", r"\1", quoted), re.search(r"junit testResults: '(.*?)'", text)[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "step"), [("github", github_step), ("gitlab", gitlab_step), ("jenkins", jenkins_step)]
)
def test_a_ci_step_leaves_the_report_that_it_publishes_and_never_an_old_one(admin, nightly, runner, step):
    line, published = step(nightly(f"--for={runner}").stdout)
    workspace = admin.folder / "the workspace"
    workspace.mkdir()

    def build():
        return admin.start("sh", "-ec", line, cwd=workspace, env={"HOME": workspace, "MOTTO": None}).wait()

    build().expect(0)
    assert [case.outcome for case in read_junit(workspace / published)] == ["passed"]
    assert "100% &#34;$HOME&#34; `id` ${{ github.sha }} #1" in (workspace / "seatrial/report.html").read_text()
    (admin.folder / AWKWARD).rename(admin.folder / "moved")
    assert build().status != 0
    assert not list((workspace / "seatrial").iterdir())


def test_actionlint_accepts_the_github_file(admin, nightly):
    workflow = admin.write("seatrial.yml", nightly("--for=github").stdout)
    lint = subprocess.run([program("actionlint"), workflow], capture_output=True, text=True)
    assert (lint.returncode, lint.stdout) == (0, "")


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_secret_is_named_but_not_printed(admin, nightly, monkeypatch, runner):
    admin.site(SITE + "    scheduler: local\n    pass_env: [HUB_TOKEN, https_proxy]\n")
    monkeypatch.setenv("HUB_TOKEN", "hunter2")
    monkeypatch.setenv("https_proxy", "http://me:hunter2@localhost:3128")
    text = nightly(f"--for={runner}").stdout
    assert "look secret: HUB_TOKEN, https_proxy" in text
    assert "hunter2" not in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--for=cron", "--at=24:00"], "not a time such as 02:30"),
        (["--for=cron", "--sbatch=qos=cron"], "only for scrontab"),
        (["--for=scrontab", "--sbatch=comment=every night"], "splits its options at every space"),
        (["--for=scrontab", "--sbatch=-p cron"], "not an option such as partition=cron"),
        (["--for=cron", "--", "--site-set=a=b"], "each night would be a trial"),
        (["--for=cron", "--", "--site-plan"], "would not run every night"),
        (["--for=cron", "--", "--site-detach"], "would exit 0 at once"),
        (["--for=cron", "--", "--site-swep"], "unrecognized arguments: --site-swep"),
        (["--for=gitlab", "--", "-k", "a\nb"], "must fit on one line"),
    ],
)
def test_what_is_refused(nightly, arguments, words):
    result = nightly(*arguments)
    assert result.exit_code != 0
    assert words in result.output


@pytest.mark.slow
def test_a_nightly_does_not_pile_up_on_one_that_is_going_or_on_the_jobs_of_a_killed_one(admin):
    site, started = admin.site(WAITING.format(folder=admin.folder)), admin.folder / "started"
    first = admin.start_pytest(site, "--site-nightly", site_dir=False)
    try:
        first.until(started.exists)
        [second] = admin.pytest(site, "--site-nightly").expect(1).cases
        assert (second.outcome, second.cause) == ("error", "never-started")
        assert "is still going, so this one submitted nothing" in second.message

        first.signal(signal.SIGKILL)
        first.wait()
        killed = first.folder
        admin.pytest(site, "--site-nightly", "--junitxml=third.xml", site_dir=False).expect(1)
        [third] = read_junit(admin.folder / "third.xml")
        assert f"seatrial cancel {killed}" in third.text
        assert admin.latest_run() == killed
        assert started.read_text() == "\n"
        admin.seatrial("cancel", killed).expect(0)
    finally:
        admin.write("go", "")
    admin.pytest(site, "--site-nightly").expect(0)


@pytest.mark.slow
def test_a_killed_run_is_the_latest_and_is_worse(admin):
    site, go = admin.site(WAITING.format(folder=admin.folder)), admin.write("go", "")
    admin.pytest(site).expect(0)
    go.unlink()
    killed = admin.start_pytest(site)
    try:
        killed.until(lambda: (admin.folder / "started").read_text() == "\n\n")
        killed.signal(signal.SIGKILL)
        killed.wait()
    finally:
        go.touch()
    assert "passed -> error [interrupted]" in admin.seatrial("compare", "previous", "latest").expect(1).stdout
