"""seatrial nightly: print the configuration that runs a site's checks every night."""

from __future__ import annotations

import hashlib
import json
import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click
import jinja2

from seatrial.bundled import bundled
from seatrial.environment import login_environment, looks_secret
from seatrial.files import as_the_user_sees, is_a_teams, make_folder, state_home, umask, write_atomically
from seatrial.run import failed_logs, nightly_log
from seatrial.run.preview import PLAN_FILE
from seatrial.schedulers.protocol import Unreachable
from seatrial.schedulers.registry import LOCAL
from seatrial.schedulers.slurm.cluster import survey
from seatrial.site.loader import load_site
from seatrial.site.model import Site

RUNNERS = ("scrontab", "cron", "gitlab", "jenkins", "github")
_CARRIED = ("XDG_STATE_HOME", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SBATCH_ACCOUNT")
_NOT_NIGHTLY = ("--site-plan", "--site-resume", "--site-dir", "--collect-only", "--co", "--setup-plan", "--help", "-h")
_SPARE_MINUTES = 120
_CRON_PATH = ("/usr/bin", "/bin")
_CRON_LINE = 900
"""Vixie cron and cronie take a command of under 1,000 bytes."""


@click.command()
@click.option("--for", "runner", type=click.Choice(RUNNERS), required=True, help="What starts the run.")
@click.option("--at", default="02:17", metavar="HH:MM", show_default=True, help="By the runner's clock; UTC on GitHub.")
@click.option("--sbatch", multiple=True, metavar="OPTION=VALUE", help="For scrontab's own job; repeatable.")
@click.argument("site")
@click.argument("pytest_options", nargs=-1, type=click.UNPROCESSED)
def command(site: str, runner: str, at: str, sbatch: Sequence[str], pytest_options: Sequence[str]) -> None:
    """Print the configuration that runs SITE's checks every night, as they would run from this shell and folder.

    Options after -- go to pytest, as in: seatrial nightly mine --for cron -- --site-sweep
    """
    clock = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", at)
    if clock is None:
        raise click.BadParameter(f"{at!r} is not a time such as 02:30", param_hint="--at")
    if sbatch and runner != "scrontab":
        raise click.UsageError("--sbatch is only for scrontab; the checks' own options go in the site file")
    loaded = load_site(site)
    _refuse_bad_options(loaded, pytest_options)
    wanted = [name for name in dict.fromkeys((*_CARRIED, *loaded.variables, *loaded.pass_env)) if name in os.environ]
    secrets = [name for name in wanted if looks_secret(name) or re.search(r"://[^/@]+:[^/@]+@", os.environ[name])]
    variables = {name: os.environ[name] for name in wanted if name not in secrets and name not in ("HOME", "PATH")}
    _refuse_a_python_that_cannot_start(variables)
    if runner == "scrontab":
        _warn_of_an_account_without_a_shell()
    log = loaded.history / nightly_log.NAME
    line = _shell_line(loaded, variables, pytest_options, runner)
    if runner == "cron" and (len(f"{shlex.quote(line)}{log}".encode()) > _CRON_LINE or "\\" in line):
        # In a team's folder, a colleague could put another script in its place.
        line = _through_a_script(line, state_home() if is_a_teams(loaded.history) else loaded.history)
    minutes = 0 if runner == "cron" else _minutes(loaded, pytest_options)
    text = (
        _templates()
        .get_template(f"{runner}.j2")
        .render(
            site=loaded.name,
            schedule=f"{int(clock[2])} {int(clock[1])} * * *",
            line=line,
            log=_one_line(str(log)),
            redirects=not _is_one_word(log),
            secrets=secrets,
            minutes=minutes,
            options=_scrontab_options(loaded, sbatch, log, minutes) if runner == "scrontab" else [],
        )
    )
    click.echo(text, nl=False)
    if runner in ("cron", "scrontab"):
        make_folder(log.parent)


def _refuse_bad_options(site: Site, options: Sequence[str]) -> None:
    """Refuse pytest options that would spoil a nightly. Later they would fail in a log that nobody reads."""
    if any(word.startswith(("--site-set", "--site-swap", "--site-gate")) for word in options):
        raise click.UsageError(
            "with --site-set, --site-swap or --site-gate each night would be a trial, which sets no baseline and"
            " notifies nobody: put the setting in a site file that `extends` this one"
        )
    if "--site-detach" in options:
        raise click.UsageError("with --site-detach each night would exit 0 at once, whatever its checks find")
    for word in options:
        if _one_line(word).partition("=")[0] in _NOT_NIGHTLY:
            raise click.UsageError(f"with {word} the checks would not run every night")
    if options:
        # --markers has pytest read its options, and stop before it collects.
        words = [*_pytest(), f"--site={site.path}", "--markers", *options]
        tried = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if tried.returncode:
            lines = [line for line in tried.stderr.splitlines() if "error" in line.lower() and "usage:" not in line]
            raise click.UsageError(f"pytest refuses these options: {' '.join(lines) or tried.stderr[-500:]}")


def _refuse_a_python_that_cannot_start(variables: dict[str, str]) -> None:
    """A Python from a module may need that module. The nightly would then fail before it could notify anybody."""
    # The login is slow, and is needed only if the bare command fails.
    command, environment = [*_pytest(), "--version"], login_environment() | variables
    for words in (command, ["/bin/bash", "-lc", shlex.join(["exec", *command])]):
        tried = subprocess.run(words, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        if tried.returncode == 0:
            return
    said = tried.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
    raise click.UsageError(
        f"{command[0]} does not start in a fresh login shell: {said}\nIf its Python comes from a module, load that"
        " module in your profile, or make the venv from a Python that needs none."
    )


def _warn_of_an_account_without_a_shell() -> None:
    """Slurm gets the environment of an entry by logging in as its user."""
    with suppress(KeyError):
        account = pwd.getpwuid(os.getuid())
        if Path(account.pw_shell).name in ("nologin", "false"):
            click.echo(
                f"Warning: the login shell of {account.pw_name} is {account.pw_shell}. Slurm may hold this entry, with"
                " `user env retrieval failed`. Give the account a real shell, or use --for cron.",
                err=True,
            )


def _pytest() -> list[str]:
    # -m would put the current folder on sys.path, where a stray file could shadow a library.
    script = Path(sys.executable).with_name("pytest")
    return [str(script)] if script.exists() else [sys.executable, "-m", "pytest"]


def _through_a_script(line: str, folder: Path) -> str:
    """Write the command to a file, and return a short command that runs it.

    Cron refuses a long command, and crons read a backslash in different ways.
    """
    # Named by its content, because a site may have several entries, such as a nightly and a weekly sweep.
    script = make_folder(folder) / f"nightly-{hashlib.sha256(line.encode()).hexdigest()[:8]}.sh"
    write_atomically(script, f"# Written by `seatrial nightly`, and read by cron's login shell.\n{line}\n")
    return f"source {shlex.quote(str(script))}"


def _shell_line(site: Site, variables: dict[str, str], pytest_options: Sequence[str], runner: str) -> str:
    """Make the nightly's command for a login shell. Its profile wins over this shell's values, which go stale."""
    steps = [f"export {name}=${{{name}-{shlex.quote(value)}}}" for name, value in variables.items()]
    if is_a_teams(site.history) or is_a_teams(site.workdir / site.name):
        # Cron's own is 022, with which each new folder would lock the colleagues out.
        steps.append(f"umask {umask():03o}")
    sbatch = shutil.which("sbatch") if site.scheduler == "slurm" else None
    if sbatch and os.path.dirname(sbatch) not in _CRON_PATH:
        steps.append(f'PATH="$PATH":{shlex.quote(os.path.dirname(os.path.abspath(sbatch)))}')
    words = shlex.join([*_pytest(), f"--site={site.path}", "--site-nightly", *pytest_options])
    if runner not in ("cron", "scrontab"):
        steps.insert(0, 'out="$PWD/seatrial" && rm -rf "$out/junit.xml" "$out/report.html" "$out/logs"')
        steps.append(f'export {failed_logs.VARIABLE}="$out/logs"')
        words += ' --junitxml="$out/junit.xml" --site-html="$out/report.html"'
    return _one_line(" && ".join([*steps, f"cd {shlex.quote(str(as_the_user_sees()))}", f"exec {words}"]))


def _scrontab_options(site: Site, given: Sequence[str], log: Path, minutes: int) -> list[str]:
    """List the options of scrontab's own job. It only waits, so it takes the site's account but no node type."""
    options = {"job-name": f"nightly-{site.name}".replace(" ", "-"), "ntasks": "1"}
    account = site.targets[0].sbatch.get("account") or os.environ.get("SBATCH_ACCOUNT")
    if account:
        options["account"] = str(account)
    options |= {"output": str(log).replace("%", "%%") if _is_one_word(log) else os.devnull, "open-mode": "append"}
    for option in given:
        name, _, value = option.removeprefix("--").partition("=")
        if not re.fullmatch(r"[a-z][a-z_-]*", name):
            raise click.BadParameter(f"{option!r} is not an option such as partition=cron", param_hint="--sbatch")
        options[name.replace("_", "-")] = value
    if "time" not in options:
        if site.scheduler == "slurm":
            minutes = _within_partition(minutes, options.get("partition"))
        options["time"] = f"{minutes // 60}:{minutes % 60:02}:00"
    words = [_one_line(f"--{name}={value}" if value else f"--{name}") for name, value in options.items()]
    if spaced := next((word for word in words if " " in word), None):
        raise click.UsageError(f"scrontab cannot take {spaced!r}: it splits its options at every space, even in quotes")
    return words


def _is_one_word(log: Path) -> bool:
    """Whether scrontab can be given this path. If not, the command itself sends its output there."""
    return re.search(r"[\s\\]", str(log)) is None


def _within_partition(minutes: int, names: str | None) -> int:
    """Cut a time limit to the partition's. Slurm may accept a job that asks for more, and then never start it."""
    try:
        partitions = survey().partitions
    except Unreachable as error:
        click.echo(f"Warning: see that the partition allows {minutes} minutes; Slurm did not say: {error}", err=True)
        return minutes
    chosen = [p for p in partitions if (p.name in names.split(",") if names else p.default)]
    if not chosen:
        raise click.UsageError(
            f"this cluster has no {f'partition {names}' if names else 'default partition'}:"
            f" give --sbatch partition=NAME, one of {', '.join(p.name for p in partitions)}"
        )
    most = min(p.max_minutes or minutes for p in chosen)
    if most < minutes:
        click.echo(f"Warning: the partition allows {most} minutes, and a run may need {minutes}.", err=True)
    return min(most, minutes)


def _minutes(site: Site, pytest_options: Sequence[str]) -> int:
    """Work out the run's own time limit: the longest that its plan allows, and time for second measurements."""
    one_wave = round(site.limits.queue_wait / 60) + _SPARE_MINUTES
    if site.scheduler == LOCAL:
        return one_wave
    with tempfile.TemporaryDirectory() as folder:
        words = [*_pytest(), f"--site={site.path}", "--site-plan", f"--site-dir={folder}", *pytest_options]
        subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True)
        try:
            return int(json.loads(Path(folder, PLAN_FILE).read_bytes())["longest_minutes"]) + _SPARE_MINUTES
        except OSError:
            click.echo("Warning: --site-plan gave no plan, so the time limit allows for one wave of jobs.", err=True)
            return one_wave


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise click.UsageError(
            f"a nightly's command must fit on one line, but this holds a control character: {text!r}"
        )
    return text


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled("slurm") / "nightly"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        quote=shlex.quote,
        word=lambda text: re.sub(r"[^\w.-]+", "-", text, flags=re.ASCII),
    )
    return environment
