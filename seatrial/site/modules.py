"""Asking Lmod or Environment Modules what is installed, and making a stack of each version that a pattern matches."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from seatrial.environment import login_environment
from seatrial.site.model import Profile, Stack
from seatrial.text import natural_key

TIME_LIMIT = 120
MAX_VERSIONS = 100

_MARK = "@seatrial-modules"
FIND_MODULE = """\
for seatrial_init in /etc/profile.d/{z00_lmod,lmod,modules}.sh \\
    {"${LMOD_PKG:-/none}","${MODULESHOME:-/none}"}/init/bash /usr/share/{lmod/lmod,[Mm]odules}/init/bash; do
    type module &>/dev/null || [[ ! -r $seatrial_init ]] || SLURM_NODELIST= source "$seatrial_init"
done"""
"""Bash for a login that left no `module`. A profile's script comes first, because it loads the default modules.

Those of OpenHPC and SUSE do nothing inside a job, which they know by that variable.
"""
SYSTEM_PROFILE = "_HOMEBASHRC=true; [[ ! -r /etc/profile ]] || source /etc/profile"
"""Bash that logs in without the user's dotfiles. The variable keeps SUSE's profile from reading ~/.bashrc."""


class ModulesUnavailable(Exception):
    """The module system could not be asked."""


@dataclass(frozen=True)
class AvailableModules:
    system: Literal["Lmod", "Environment Modules"]
    modules: tuple[str, ...]
    """In the order of their versions."""
    defaults: frozenset[str]


def is_pattern(module: str) -> bool:
    return "*" in module or "?" in module


def available(
    stack: Stack, loaded: Sequence[str] = (), pass_env: Sequence[str] = (), profile: Profile = "system"
) -> AvailableModules:
    """List what a fresh login could load, after the stack's purge and module paths and these modules."""
    heading, listing = after_loading("module -t avail", stack, loaded, pass_env, profile)
    return read_listing(listing, "Lmod" if "Lmod" in heading else "Environment Modules")


def loaded_by(modules: Sequence[str]) -> tuple[str, ...]:
    """List all that a fresh login has loaded after loading these modules."""
    listing = after_loading('echo "$LOADEDMODULES"', Stack(), modules)[1]
    return tuple(filter(None, listing.strip().split(":")))


def hidden_modules() -> tuple[str, ...]:
    """List all of Lmod's modules, also those that its hierarchy hides. Extensions are among them, unmarked."""
    return read_listing(after_loading("module -t spider")[1], "Lmod").modules


def route_to(name: str) -> tuple[str, ...]:
    """Find modules that give this one when they are loaded in order. For an extension, the last is its provider."""
    return read_route(name, after_loading(f"module spider {shlex.quote(name)}")[1])


def read_route(name: str, spider: str) -> tuple[str, ...]:
    """Read what `module spider NAME` says of a module or an extension. Empty if it names no way to load it."""
    if "can be loaded directly" in " ".join(spider.split()):
        return (name,)
    if parents := re.search(r"You will need to load all.*?available\s+to\s+load\.\s*([^\n]+)", spider, re.S):
        return (*parents[1].split(), name)
    if provider := re.search(r"This extension is provided by.*?\n\s*\n\s*(\S+)(?: +\((.*?)\))?", spider, re.S):
        return (*(provider[2] or "").split(), provider[1])
    return ()


def after_loading(
    command: str,
    stack: Stack | None = None,
    loaded: Sequence[str] = (),
    pass_env: Sequence[str] = (),
    profile: Profile = "system",
) -> tuple[str, str]:
    """Load modules and run a command. Returns a line that tells Lmod, and the output. Raises ModulesUnavailable."""
    stack = stack or Stack()
    lines = [FIND_MODULE, f"type module >/dev/null 2>&1 || {{ echo; echo {_MARK} none; exit; }}"]
    # The profile may have overwritten them.
    lines += [f'export {name}="$SEATRIAL_PASSED_{name}"' for name in pass_env if name in os.environ]
    if stack.purge:
        forced = 'if [ -n "$LMOD_CMD" ]; then module --force purge; else module purge --force || module purge; fi'
        lines.append(forced if stack.purge == "force" else "module purge")
    lines += [f"module use {shlex.quote(path)}" for path in stack.module_paths]
    for module in map(shlex.quote, loaded):
        lines.append(f"module load {module} || {{ echo; echo {_MARK} failed {module}; exit; }}")
    lines += [f'echo; echo {_MARK} list "${{LMOD_CMD:+Lmod}}"', command, f"echo; echo {_MARK} end"]
    before, *parts = _login_shell("\n".join(lines), pass_env, profile).split(f"\n{_MARK} ")
    said = " ".join(before.split())[-300:]
    if parts and parts[0].startswith("none"):
        raise ModulesUnavailable("a login shell on this machine has no `module` command")
    if parts and parts[0].startswith("failed"):
        raise ModulesUnavailable(f"{parts[0].splitlines()[0].removeprefix('failed ')} does not load: {said}")
    if len(parts) != 2:
        raise ModulesUnavailable(f"the login shell ended early: {said}")
    heading, _, listing = parts[0].partition("\n")
    return heading, listing


def read_listing(listing: str, system: Literal["Lmod", "Environment Modules"]) -> AvailableModules:
    """Reads `module -t avail`, leaving out its folders, aliases and extensions."""
    modules, defaults = set(), set()
    for line in re.sub(r"\x1b\[[0-9;]*m", "", listing).splitlines():
        match = re.fullmatch(r"([^\s/(<#-][^\s(<]*)(?:\s*\((.*)\))?(?:\s*<.*>)?", line.strip())
        if match and not match[1].endswith(("/", ":", "/default")) and not re.match("@|E$", match[2] or ""):
            modules.add(match[1])
            if "default" in (match[2] or ""):
                defaults.add(match[1])
    return AvailableModules(system, tuple(sorted(modules, key=natural_key)), frozenset(defaults))


def expand_patterns(stack: Stack, first: Sequence[str], pass_env: Sequence[str], profile: Profile) -> list[Stack]:
    """Make a stack, named STACK-VERSION, of each installed match. Raises ValueError if a pattern matches nothing."""
    index = next((index for index, module in enumerate(stack.modules) if is_pattern(module)), None)
    if index is None:
        return [stack]
    pattern, before, after = stack.modules[index], stack.modules[:index], stack.modules[index + 1 :]
    try:
        installed = available(stack, [*first, *before], pass_env, profile).modules
    except ModulesUnavailable as error:
        raise ValueError(f"cannot list the modules that match {pattern}: {error}") from error
    fixed = re.split(r"[*?]", pattern)[0].rpartition("/")[0]
    matches = [module for module in installed if fnmatchcase(module, pattern) and not is_pattern(module)]
    if not matches:
        alike = [module for module in installed if module.lower().startswith((fixed or pattern)[:4].lower())]
        hint = f"there is {', '.join(alike[:8])}" if alike else "list the modules that it needs before it"
        hint = _extension_hint(pattern, stack, pass_env, profile) or hint
        raise ValueError(f"no installed module matches {pattern}{f' after {before[-1]}' if before else ''}; {hint}")
    if len(matches) > MAX_VERSIONS:
        raise ValueError(f"{pattern} matches {len(matches)} modules, and the limit is {MAX_VERSIONS}")
    stacks = []
    for module in matches:
        name = f"{stack.name}-{module.removeprefix(fixed + '/').replace('/', '-')}"
        changes = {"name": name, "origin": stack.origin or stack.name, "modules": (*before, module, *after)}
        stacks += expand_patterns(stack.model_copy(update=changes), first, pass_env, profile)
    return stacks


def _extension_hint(pattern: str, stack: Stack, pass_env: Sequence[str], profile: Profile) -> str:
    """Say which module to load, if the pattern matches one of Lmod's extensions. Otherwise empty."""

    def spider(arguments: str) -> str:
        return after_loading(f'[ -z "$LMOD_CMD" ] || module {arguments}', stack, (), pass_env, profile)[1]

    with contextlib.suppress(ModulesUnavailable):
        names = [name for name in read_listing(spider("-t spider"), "Lmod").modules if fnmatchcase(name, pattern)]
        route = read_route(names[-1], spider(f"spider {shlex.quote(names[-1])}")) if names else ()
        if route and route[-1] != names[-1]:
            return f"{names[-1]} is an extension, which comes with the modules [{', '.join(route)}]"
    return ""


def _login_shell(script: str, pass_env: Sequence[str], profile: Profile) -> str:
    passed = {f"SEATRIAL_PASSED_{name}": os.environ[name] for name in pass_env if name in os.environ}
    # A file, not a pipe: an agent that the profile starts would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        shell = subprocess.Popen(
            ["/bin/bash", *(["-l", "-c", script] if profile == "user" else ["-c", f"{SYSTEM_PROFILE}\n{script}"])],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**login_environment(pass_env), **passed, "LMOD_PAGER": "none", "MODULES_PAGER": ""},
            start_new_session=True,
        )
        try:
            shell.wait(TIME_LIMIT)
        except subprocess.TimeoutExpired as error:
            raise ModulesUnavailable(f"the module system gave no answer in {TIME_LIMIT} s") from error
        finally:
            if shell.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
                shell.wait()
        output.seek(0)
        return output.read().decode("utf-8", "replace")
