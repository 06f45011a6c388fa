"""The commands of a job script that prepare its environment, and the key of a stack that each belongs under."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from seatrial.init.draft import StackDraft
from seatrial.init.from_script.words import Word

# Modules and activation add to these, or read them.
_SEARCH_PATH = re.compile(r"\w*PATH|LD_PRELOAD|PYTHONHOME|(MODULE|LMOD_|EASYBUILD_|EBU_|CONDA_|MAMBA_)\w*")
_LISTINGS = ("list", "li", "avail", "av", "spider", "show", "display", "whatis", "help", "keyword", "savelist")
_OTHER_VERBS = ("unload", "rm", "del", "swap", "sw", "switch", "restore", "reset", "unuse", "update", "try-load")


class StackKey(IntEnum):
    """The keys of a stack that prepare the environment, in the order in which a job applies them."""

    PURGE = 0
    MODULE_PATHS = 1
    MODULES = 2
    VENV = 3
    CONDA = 4
    UNSET = 5
    ENV = 6
    SETUP = 7


@dataclass(frozen=True)
class Step:
    key: StackKey
    shell: str
    """The same as a `setup` line."""
    values: tuple[Word, ...] = ()
    sets: frozenset[str] | None = None
    """The variables that it changes. None if it may change any."""
    reads: frozenset[str] = field(default_factory=frozenset)


def shell_line(*words: Word | str) -> str:
    return " ".join(word if isinstance(word, str) else word.for_shell for word in words)


def step_of(key: StackKey, prefix: str, values: Sequence[Word]) -> Step:
    reads = frozenset(name for value in values for name in value.names)
    return Step(key, shell_line(prefix, *values), tuple(values), None, reads)


def module_steps(words: Sequence[Word]) -> list[Step]:
    """Turn a `module` or `ml` command into steps. There are none for one that only prints."""
    short = str(words[0]) == "ml"
    flags = [str(word) for word in words[1:] if re.fullmatch(r"--.*|-[a-zA-Z]", str(word))]
    rest = [word for word in words[1:] if str(word) not in flags]
    verb = str(rest[0]) if rest else "list"
    if verb in _LISTINGS:
        return []
    if verb == "purge":
        force = [Word.of("--force")] if {"--force", "-f"} & set(flags) else []
        return [Step(StackKey.PURGE, shell_line("module", *force, "purge"), tuple(force))]
    if verb == "use" and not {"-a", "--append"} & set(flags):
        return [step_of(StackKey.MODULE_PATHS, "module use", rest[1:])]
    plain = not set(flags) - {"-q", "--quiet", "-s", "--silent"}
    if plain and verb in ("load", "add"):
        return [step_of(StackKey.MODULES, "module load", rest[1:])]
    if plain and short and verb not in (*_OTHER_VERBS, "use") and not any(str(word)[:1] == "-" for word in rest):
        return [step_of(StackKey.MODULES, "module load", rest)]
    return [step_of(StackKey.SETUP, str(words[0]), words[1:])]


def export_step(name: str, value: Word) -> Step:
    # Under `env` a dollar sign before a name, or a leading ~, always expands.
    plain = not value.has_code and value.for_site == str(value) and not str(value).startswith("~")
    shell = f"export {name}={value.for_shell}"
    return Step(StackKey.ENV if plain else StackKey.SETUP, shell, (value,), frozenset([name]), frozenset(value.names))


def unset_step(name: str) -> Step:
    return Step(StackKey.UNSET, f"unset {name}", (), frozenset([name]))


def place(steps: Sequence[Step], stack: StackDraft, login_variables: set[str]) -> None:
    """Put each step under its key, or under `setup` where the key would change its meaning or its turn."""
    placed: list[tuple[StackKey, Step]] = []
    for step in steps:
        if step.key is StackKey.PURGE and all(key is StackKey.MODULES for key, _ in placed):
            placed.clear()
            stack.modules.clear()
        overtakes = any(key > step.key and _interfere(earlier, step) for key, earlier in placed)
        key = step.key if not overtakes and _fits(step, stack, login_variables) else StackKey.SETUP
        placed.append((key, step))
        _apply(key, step, stack)
    if any(key is not step.key for key, step in placed):
        stack.remark("setup", "Under their own keys, some of these would run in another order or with other values.")


def _interfere(earlier: Step, later: Step) -> bool:
    if earlier.sets is None:
        return True
    if later.sets is not None:
        return bool(earlier.sets & (later.sets | later.reads) or later.sets & earlier.reads)
    # A plain setting may follow the modules that it came before, unless they build on it or it on them.
    return any(map(_SEARCH_PATH.fullmatch, earlier.sets | earlier.reads)) or bool(earlier.sets & later.reads)


def _fits(step: Step, stack: StackDraft, login_variables: set[str]) -> bool:
    name = min(step.sets) if step.sets else ""
    if step.key is StackKey.ENV:
        # `env` is forced on a container, whose own search paths the script leaves alone.
        return name not in stack.env and not (stack.container and _SEARCH_PATH.fullmatch(name))
    if step.key in (StackKey.VENV, StackKey.CONDA) and (stack.venv or stack.conda or stack.container):
        return False
    if step.key is StackKey.MODULES and any(re.search(r"[*?]|^-|^$", str(value)) for value in step.values):
        return False
    # These keys expand on the login node.
    return step.reads <= login_variables and not any(value.has_code for value in step.values)


def _apply(key: StackKey, step: Step, stack: StackDraft) -> None:
    texts = [value.for_site for value in step.values]
    match key:
        case StackKey.PURGE:
            stack.purge = "force" if texts or stack.purge == "force" else True
        case StackKey.MODULE_PATHS:
            # Each `module use` puts its folders in front, the first foremost.
            stack.module_paths += reversed(texts)
        case StackKey.MODULES:
            stack.modules = list(dict.fromkeys([*stack.modules, *texts]))
        case StackKey.VENV:
            stack.venv = texts[0]
        case StackKey.CONDA:
            stack.conda = texts[0]
        case StackKey.UNSET:
            stack.unset += step.sets or ()
        case StackKey.ENV:
            stack.env[min(step.sets or ())] = texts[0]
        case StackKey.SETUP:
            stack.setup.append(step.shell)
