"""Setting the plugin up for a pytest that was given --site."""

from __future__ import annotations

import os
import pickle
from pathlib import Path

import pytest

from seatrial.bundled import bundled
from seatrial.dispatch.runner import Counter, Desk
from seatrial.jobs.run_folder import FolderInUse, RunFolder, new_run_id
from seatrial.plugin.collection import Collection, bundled_jobs, choose_paths
from seatrial.plugin.dry_run import Previewing
from seatrial.plugin.last_failed import LastFailed
from seatrial.plugin.requesting import Requesting
from seatrial.plugin.runtest import Checking
from seatrial.plugin.sweep import NoSweep, SweepTests
from seatrial.plugin.verdicts import Verdicts
from seatrial.run.plan import Planner
from seatrial.run.session import Controller
from seatrial.run.settings import Context
from seatrial.run.signals import handle_signals
from seatrial.site.loader import load_site
from seatrial.site.model import SiteError
from seatrial.sweep.session import SweepController, SweepPreviewing, handed_sweep, plan_sweep


def start(config: pytest.Config) -> None:
    try:
        _start(config)
    except (SiteError, FolderInUse) as error:
        raise pytest.UsageError(str(error)) from None


def _start(config: pytest.Config) -> None:
    option, register = config.option, config.pluginmanager.register
    shared = getattr(config, "workerinput", {}).get("seatrial")
    junit_copy = None if shared else _take_over_junit(config)
    context, counter = pickle.loads(shared) if shared else (_context(config), None)
    planner, last_failed = Planner(context), LastFailed(config, context.site, context.overrides)
    choose_paths(config)
    sweep = handed_sweep(config) if shared else plan_sweep(config, context)
    desk: Desk
    if counter is not None:
        desk, deliver = Counter(counter), lambda selection: selection.send(counter)
        # Ctrl-C reaches the workers too. The controller stops the run, and they report what it did.
        handle_signals(config, lambda name: None)
    elif _only_looks(config):
        option.dist, option.tx = "no", []
        desk = previewing = SweepPreviewing(config, context, sweep) if sweep else Previewing(config, context)
        deliver = previewing.receive
        register(previewing, "seatrial-previewing")
    else:
        arguments = (config, context, last_failed, junit_copy)
        controller = SweepController(*arguments, sweep) if sweep else Controller(*arguments)
        desk, deliver = controller.service, controller.begin
        register(controller, "seatrial-controller")
    verdicts = Verdicts(context, planner, desk)
    register(bundled_jobs(), "seatrial-jobs")
    register(last_failed, "seatrial-last-failed")
    register(Collection(planner), "seatrial-collection")
    register(Requesting(context, verdicts, deliver), "seatrial-requesting")
    register(Checking(context, verdicts), "seatrial-checking")
    register(SweepTests(config, context, sweep, verdicts) if sweep else NoSweep(), "seatrial-sweep")


def _only_looks(config: pytest.Config) -> bool:
    names = ("site_plan", "collectonly", "showfixtures", "show_fixtures_per_test", "markers", "setuponly", "setupplan")
    return any(config.getoption(name, False) for name in names)


def _context(config: pytest.Config) -> Context:
    option = config.option
    _refuse_stray_ini(config)
    site = load_site(option.site, sets=option.site_set, swaps=option.site_swap, stacks=option.site_stack)
    run_id, home = new_run_id(), site.workdir / site.name
    if option.site_dir is not None:
        path = Path(os.path.abspath(os.path.expanduser(option.site_dir)))
        if "\\" in str(path) or not str(path).isprintable():
            raise SiteError(f"--site-dir {str(path)!r}: Slurm cannot take a backslash or a control character in a path")
    elif option.site_resume:
        path = home / (os.readlink(home / "latest") if (home / "latest").is_symlink() else "latest")
    else:
        path = home / ("plan" if option.site_plan else run_id)
    run = RunFolder(path)
    if option.site_resume and (claim := run.claim()):
        run_id = claim.id
    by_name = site.path.parent == bundled("sites") and option.site == site.name
    overrides = [f"--site-set={value}" for value in option.site_set]
    overrides += [f"--site-swap={value}" for value in option.site_swap]
    argument = site.name if by_name else str(site.path)
    html_copy = Path(os.path.realpath(os.path.expanduser(option.site_html))) if option.site_html else None
    if html_copy and html_copy.exists() and not html_copy.is_file():
        raise SiteError(f"--site-html {option.site_html} must name a file")
    return Context(site, run_id, run, argument, tuple(overrides), option.site_nightly, html_copy)


def _refuse_stray_ini(config: pytest.Config) -> None:
    """pytest takes the value in `--site PATH` for a test path when it looks for its configuration."""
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


def _take_over_junit(config: pytest.Config) -> Path | None:
    """pytest's own writer cannot give our messages. A report that an earlier run left must not pass for this one's."""
    given = getattr(config.option, "xmlpath", None)
    if not given:
        return None
    config.option.xmlpath = None
    path = Path(os.path.realpath(os.path.expanduser(os.path.expandvars(given))))
    if path.exists() and not path.is_file():
        raise SiteError(f"--junitxml {given} must name a file")
    if not _only_looks(config) and os.access(path.parent, os.W_OK):
        path.unlink(missing_ok=True)
    return path
