"""Setting the plugin up for a pytest that was given --site."""

from __future__ import annotations

import os
import pickle
import shlex
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

import pytest

from seatrial import checks
from seatrial.files import as_the_user_sees
from seatrial.jobs.run_folder import FolderInUse, RunFolder, new_run_id
from seatrial.plugin.channel import Remote
from seatrial.plugin.collection import Collection, choose_paths
from seatrial.plugin.last_failed import LastFailed
from seatrial.plugin.sweep import NoSweep, SweepTests, named_tests
from seatrial.plugin.tiers import nightly_tier
from seatrial.plugin.timeouts import Timeouts
from seatrial.record import SWEEP_TESTS
from seatrial.run.selection import Selection
from seatrial.run.settings import RunSettings, site_argument
from seatrial.run.signals import handling_signals
from seatrial.site.loader import load_site
from seatrial.site.model import SiteError

if TYPE_CHECKING:
    from seatrial.sweep.session import Sweep

RUN_ID = pytest.StashKey[str]()
"""Only in a detached run, whose folder the first process has chosen."""
LENDS_A_CHECK = pytest.StashKey[Callable[[RunSettings, Selection], None]]()
"""Only under `seatrial bisect`, which takes the selection and opens a run of its own."""


def configure(config: pytest.Config) -> None:
    """Register the plugin's parts. Each is imported only where it is needed, which keeps a listing quick."""
    until_exit = ExitStack()
    config.add_cleanup(until_exit.close)
    try:
        if handed := getattr(config, "workerinput", {}).get("seatrial"):
            _configure_worker(config, pickle.loads(handed[0]), handed[1], handed[2], until_exit)
        else:
            _configure_main(config, until_exit)
    except (SiteError, FolderInUse) as error:
        raise pytest.UsageError(str(error)) from None


def _configure_main(config: pytest.Config, until_exit: ExitStack) -> None:
    settings = settings_of(config)
    if config.option.site_gate:
        from seatrial.plugin.gate import gated

        settings = gated(config, settings)
    choose_paths(config, settings.site)
    if lend := config.stash.get(LENDS_A_CHECK, None):
        _register(config, None, Collection(config, settings, partial(lend, settings)))
        return
    sweep, last_failed = _sweep(config, settings), LastFailed(config, settings)
    if only_looks(config):
        from seatrial.plugin.dry_run import DryRun

        config.option.dist, config.option.tx = "no", []
        dry_run = DryRun(config, settings, sweep)
        _register(config, sweep, dry_run, last_failed, Collection(config, settings, dry_run.submit))
        return
    from seatrial.plugin.progress import ProgressDisplay
    from seatrial.plugin.runtest import CheckRunner
    from seatrial.plugin.session import MainSession
    from seatrial.run import nightly_log
    from seatrial.run.session import Run

    _refuse_what_leaves_jobs(config)
    rotation_notes = nightly_log.rotate(settings.site.history) if settings.nightly else []
    display = ProgressDisplay(config)
    until_exit.callback(display.close)
    run = until_exit.enter_context(Run.open(settings))
    run.observe(display)
    run.notes += rotation_notes
    if sweep:
        run.observe(sweep)
        run.notes += sweep.notes()
    session = MainSession(config, settings, run, sweep, last_failed)
    collection = Collection(config, settings, session.submit)
    runner = CheckRunner(run, settings, session.turns)
    _register(config, sweep, display, session, last_failed, collection, runner, Timeouts(run.stop, runner.in_test_code))


def _configure_worker(
    config: pytest.Config, settings: RunSettings, channel: Any, alarms: Any, until_exit: ExitStack
) -> None:
    from seatrial.plugin.runtest import CheckRunner

    # Ctrl-C reaches the workers too. The main process stops the run, and they report what it did.
    until_exit.enter_context(handling_signals(lambda name: None))
    choose_paths(config, settings.site)
    sweep = cast("Sweep", Remote(channel, "sweep")) if _wants_sweep(config) else None
    collection = Collection(config, settings, Remote(channel, "session").offer)
    runner = CheckRunner(Remote(channel, "run"), settings, Remote(channel, "turns"))
    timeouts = Timeouts(Remote(alarms, "run").stop, runner.in_test_code)
    _register(config, sweep, LastFailed(config, settings), collection, runner, timeouts)


def _bundled_jobs(config: pytest.Config) -> ModuleType:
    """The bundled job fixtures, as a plugin. One that is newer than a site's own job of its name gives way to that."""
    plugins = config.pluginmanager.get_plugins()
    own = {name for plugin in plugins for name in checks.NEWER if hasattr(getattr(plugin, name, None), "definition")}
    jobs = ModuleType(checks.__name__)
    vars(jobs).update({name: value for name, value in vars(checks).items() if name not in own})
    return jobs


def _register(config: pytest.Config, sweep: Sweep | None, *parts: object) -> None:
    config.pluginmanager.register(_bundled_jobs(config), "seatrial-jobs")
    for part in (*parts, NoSweep() if sweep is None else SweepTests(config, sweep)):
        config.pluginmanager.register(part, f"seatrial-{type(part).__name__}")


def _wants_sweep(config: pytest.Config) -> bool:
    return bool(config.option.site_sweep or config.option.site_nodes is not None)


def _sweep(config: pytest.Config, settings: RunSettings) -> Sweep | None:
    if _wants_sweep(config):
        from seatrial.sweep.session import Sweep

        if settings.here:
            raise SiteError("--site-here submits nothing, and a sweep submits a job for each node: give only one")
        named, last_failed = named_tests(config) or (), config.getoption("lf", False)
        return Sweep(settings, config.option.site_nodes, named, last_failed=last_failed)
    if named_tests(config) is not None:
        raise SiteError(f"{SWEEP_TESTS} needs --site-sweep or --site-nodes")
    if settings.resume and settings.folder.sweep.exists():
        raise FolderInUse(f"the run in {settings.folder.path} was a sweep: resume it with the same options")
    return None


def only_looks(config: pytest.Config) -> bool:
    names = ("site_plan", "collectonly", "showfixtures", "show_fixtures_per_test", "markers", "setuponly", "setupplan")
    return any(config.getoption(name, False) for name in (*names, "cacheshow"))


def _refuse_what_leaves_jobs(config: pytest.Config) -> None:
    if config.getoption("forked", False):
        raise SiteError("--forked cannot be used with --site: a forked test cannot reach the run's jobs. Use -n.")
    # pytest 8 does not have the first setting, and `-p no:faulthandler` takes both away.
    with suppress(ValueError):
        if config.getini("faulthandler_exit_on_timeout") and float(config.getini("faulthandler_timeout") or 0) > 0:
            raise SiteError("faulthandler_exit_on_timeout cannot be used with --site: it would leave the run's jobs")


def settings_of(config: pytest.Config) -> RunSettings:
    option = config.option
    # Seatrial writes this report in place of pytest.
    junit, option.xmlpath = getattr(option, "xmlpath", None), None
    junit_copy = _report_path(config, "--junitxml", junit and os.path.expandvars(junit))
    html_copy = _report_path(config, "--site-html", option.site_html)
    if clash := getattr(option, "site_clash", None):
        raise SiteError(clash)
    _refuse_stray_ini(config)
    site = load_site(option.site, sets=option.site_set, swaps=option.site_swap, stacks=option.site_stack)
    run_id, home = config.stash.get(RUN_ID, None) or new_run_id(), site.workdir / site.name
    if option.site_dir is not None:
        path = Path(os.path.normpath(as_the_user_sees(os.path.expanduser(option.site_dir))))
        if "\\" in str(path) or not str(path).isprintable():
            raise SiteError(f"--site-dir {str(path)!r}: a job's log cannot be under a backslash or a control character")
    elif option.site_resume:
        path = home / (os.readlink(home / "latest") if (home / "latest").is_symlink() else "latest")
    else:
        path = home / ("plan" if option.site_plan else run_id)
    run = RunFolder(path)
    if option.site_resume and (claim := run.claim()):
        run_id = claim.id
    overrides = [f"--site-set={value}" for value in option.site_set]
    overrides += [f"--site-swap={value}" for value in option.site_swap]
    return RunSettings(
        site,
        run_id,
        run,
        site_argument(site, option.site),
        tuple(overrides),
        resume=option.site_resume,
        nightly=option.site_nightly,
        strict=option.site_strict,
        typed=shlex.join(["pytest", *map(str, config.invocation_params.args)]),
        link_latest=option.site_dir is None and not option.site_resume,
        junit_copy=junit_copy,
        html_copy=html_copy,
        tier=nightly_tier(config),
        pack=option.site_pack,
        here=option.site_here,
    )


def _refuse_stray_ini(config: pytest.Config) -> None:
    """Refuse settings that pytest found only because it takes the value in `--site PATH` for a test path."""
    if config.inipath is None or config.option.inifilename:
        return
    home = config.inipath.parent
    paths = [config.invocation_params.dir]
    if config.args_source is pytest.Config.ArgsSource.ARGS:
        paths += [Path(os.path.abspath(argument.partition("::")[0])) for argument in config.args]
    if any(path.is_relative_to(home) for path in paths):
        return
    if config.inipath.name == "pyproject.toml" and "[tool.pytest" not in config.inipath.read_text(errors="replace"):
        return
    raise SiteError(
        f"pytest adopted {config.inipath} only because it lies near an option's value, and its settings could change "
        "the verdict. Write --site=PATH and --site-dir=DIR, with the equals sign."
    )


def _report_path(config: pytest.Config, flag: str, given: str | None) -> Path | None:
    """Where a report's copy goes. An earlier run's report is removed, as it must not pass for this one's."""
    if not given:
        return None
    path = Path(os.path.realpath(os.path.expanduser(given)))
    if path.exists() and not path.is_file():
        raise SiteError(f"{flag} {given} must name a file")
    if not only_looks(config) and os.access(path.parent, os.W_OK):
        path.unlink(missing_ok=True)
    return path
