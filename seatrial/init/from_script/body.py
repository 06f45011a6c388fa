"""Following a job script's commands, without running them, up to the one that starts its program."""

from __future__ import annotations

import os
import re
from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from seatrial.environment import looks_secret
from seatrial.init.draft import LeftOut
from seatrial.init.from_script.effects import (
    ASSIGNMENT,
    HARMLESS,
    PREPARING,
    activation_by,
    is_idle,
    paths_made,
    set_by,
)
from seatrial.init.from_script.launch import CHORES, Launch, read_launch
from seatrial.init.from_script.shell import Statement
from seatrial.init.from_script.steps import StackKey, Step, export_step, module_steps, step_of, unset_step
from seatrial.init.from_script.words import Variable, Word, arguments, mentions, value_of

MAX_WORDS = 10_000
MAX_STEPS = 500

_ALREADY_EXPORTED = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "MODULEPATH")
_CALL = re.compile(r"\$(?:[0-9@*]|\{[0-9@*]\})|BASH_SOURCE")
"""The script's arguments, or its own path."""
_CONDA_HOOK = re.compile(r"\$\((conda|micromamba) +(shell[. ](bash +)?hook|info +--base)")
_LOGIN_FILES = re.compile(r"/etc/profile(\.d/.*)?|/usr/share/(lmod|[Mm]odules)/.*|\$\{MODULESHOME\}/init/bash")
_NO_EFFECT = "no part of the environment"
_SECRET = "looks like a secret: name it in pass_env if the checks need it"


class ScriptTooLarge(Exception):
    """The script passes a limit on size. The text names that limit."""


@dataclass
class ScriptBody:
    steps: list[Step] = field(default_factory=list)
    launch: Launch | None = None
    left_out: list[LeftOut] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    assigned: set[str] = field(default_factory=set)


def read_body(statements: Sequence[Statement], folder: Path, chdir: str) -> ScriptBody:
    """Find a script's program, and the steps that prepare for it. It is taken to be submitted from `folder`."""
    rehearsal = _BodyReader(folder, chdir)
    weights = [rehearsal.read(statement) for statement in statements]
    best = weights.index(max(weights)) if any(weights) else len(statements)
    reader = _BodyReader(folder, chdir)
    for statement in statements[: best + 1]:
        reader.read(statement, launching=any(weights) and statement is statements[best])
    reader.body.left_out += [LeftOut(each.line, each.text, "after the program") for each in statements[best + 1 :]]
    if len(rivals := rehearsal.programs) > 1:
        lines = ", ".join(map(str, list(dict.fromkeys(rivals))[:10]))
        text = f"The script starts {len(rivals)} programs (line {lines}), and only one of line {statements[best].line}"
        reader.body.doubts.append(f"{text} was followed. Is that the one to check?")
    return reader.body


def absolute(path: Word, folder: Word) -> Word:
    if not path.parts or not isinstance(path.parts[0], str) or path.parts[0].startswith("/"):
        return path
    joined = Word.of(*folder.parts, "/", *path.parts)
    return Word.of(os.path.normpath(str(joined))) if len(joined.parts) == 1 else joined


def _is_secret(name: str, value: Word) -> bool:
    """Tell whether a variable holds a secret. TOKENIZERS_PARALLELISM=false does not, and nor does MAX_TOKENS=4096."""
    return looks_secret(name) and not re.fullmatch(r"true|false|yes|no|[0-9]{1,5}", str(value), re.I)


class _BodyReader:
    def __init__(self, folder: Path, chdir: str) -> None:
        self.body = ScriptBody()
        self._folder = Word.of(str(folder))
        self._locals = {"SLURM_SUBMIT_DIR": self._folder, "PWD": absolute(Word.of(chdir or "."), self._folder)}
        """Variables that the script does not export. Their values are filled in wherever they are used."""
        self._exported: dict[str, Word] = {}
        self._words = 0
        self._in_job: set[str] = set()
        """Those whose value only the job will know."""
        self._lost = {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"}
        """Those that a line sets which was left out, and those that differ from rank to rank."""
        self._made: list[tuple[int, str]] = []
        """The paths of one job that the script fills, each with its line."""
        self.programs: list[int] = []
        """The line of each command that looks like real work."""

    def read(self, statement: Statement, *, launching: bool = False) -> int:
        """Follow one statement, and return the weight of the likeliest launch in it."""
        bare = statement.unguarded()
        commands = bare.commands
        certain = not bare.block and set(bare.joins) <= {"&&"}
        certain &= len(commands) < 2 or not any(words[0] in HARMLESS for words in commands[:-1])
        launches = [read_launch(words, self._counted, statement.line) for words in commands]
        weights = [0 if statement.function else launch.weight for launch in launches]
        self._made += [(statement.line, path) for launch in launches for path in paths_made(launch)]
        self.programs += [statement.line for weight in weights if weight > 2]
        if launching:
            chosen = weights.index(max(weights))
            for earlier in bare.before(chosen):
                self.read(earlier)
            self._start(statement.commands[chosen], statement.line)
        elif certain:
            reasons = [reason for words in commands if (reason := self._command(words, statement.line))]
            if reasons:
                text = statement.text if len(statement.commands) == 1 else f"part of {statement.text}"
                self.body.left_out.append(LeftOut(statement.line, text, reasons[0]))
        else:
            self._block(statement, launches)
        return max(weights, default=0)

    @property
    def _known(self) -> Mapping[str, Word]:
        return ChainMap(self._locals, self._exported)

    def _counted(self, typed: list[str]) -> list[Word]:
        words: list[Word] = []
        for each in typed:
            words += arguments([each], self._known)
            if self._words + len(words) > MAX_WORDS:
                raise ScriptTooLarge(f"{MAX_WORDS:,} words, once its variables are filled in")
        self._words += len(words)
        return words

    def _start(self, typed: list[str], line: int) -> None:
        launch = self.body.launch = read_launch(typed, self._counted, line)
        for each in launch.inside:
            if not launch.contained:
                self.read(replace(each, line=line))
                if launch.launcher and any(words[0] in ("source", ".", "eval") for words in each.commands):
                    self.body.doubts.append(
                        f"On line {line} each rank runs `{each.text[:80]}`. Here the job runs it once."
                    )
            elif any(words[0] not in (*CHORES, *HARMLESS, "cd") for words in each.commands):
                self._leave_out(replace(each, line=line), "runs inside the container")
        if typed := activation_by(launch, self._exported):
            self._command(typed, line)
            launch.wrapper = []
        for assignment in launch.assignments:
            name, value = assignment.split("=", 1)
            if reason := self._export(str(name), value):
                self.body.left_out.append(LeftOut(line, str(name), reason))
        if launch.python and "/" in str(launch.python) and not launch.contained:
            launch.program[0] = self._path(launch.python, line)
        for number, option in enumerate(launch.options):
            if option.value and str(option.value).startswith(("./", "../")):
                launch.options[number] = replace(option, value=self._path(option.value, line))
        if container := launch.container:
            if not re.match(r"[a-z-]+:", str(container.image)):
                container.image = self._path(container.image, line)
            container.binds = [self._path(bind, line) for bind in container.binds]
        used = [*self._exported.values(), *(value for step in self.body.steps for value in step.values)]
        used += [launch.container.image, *launch.container.binds] if launch.container else []
        for made, path in self._made:
            if any(str(value).startswith(path) for value in used):
                self.body.doubts.append(f"Line {made} prepares {path}, which the stack names. It was left out.")

    def _leave_out(self, statement: Statement, why: str) -> None:
        self.body.left_out.append(LeftOut(statement.line, statement.text, why))
        self.body.doubts.append(f"Line {statement.line} may change the environment, and was left out: it {why}.")

    def _command(self, typed: list[str], line: int) -> str | None:
        """Turn one command into steps. Returns why it is left out, if it is."""
        if typed[0] == "export" or typed[:2] == ["declare", "-x"]:
            names = [word for word in typed[1:] if word != "-x"]
            if any(not re.match(r"[A-Za-z_]\w*(\+?=|$)", word, re.A) for word in names):
                self.body.doubts.append(f"Line {line} exports something that could not be read, and was left out.")
                return "could not be read"
            return next(filter(None, [self._assign(word, export=True) for word in names]), None)
        if all(map(ASSIGNMENT.fullmatch, typed)):
            return next(filter(None, [self._assign(word, export=False) for word in typed]), None)
        if typed[0] == ":" and (default := re.fullmatch(r'"?\$\{(\w+):=(.*)\}"?', typed[-1], re.A)):
            return self._assign(f"{default[1]}=${{{default[1]}:-{default[2]}}}", export=False)
        words = arguments(typed, self._known)
        if _CONDA_HOOK.search(" ".join(typed)):
            return "jobs load conda's hook by themselves"
        steps: list[Step] = []
        match [str(word) for word in words]:
            case ["module" | "ml", *_]:
                for step in module_steps(words):
                    paths = [self._path(path, line) for path in step.values if step.key is StackKey.MODULE_PATHS]
                    steps.append(step_of(step.key, "module use", paths) if paths else step)
            case ["unset", *names] if "-f" not in names:
                names = [name for name in names if re.fullmatch(r"[A-Za-z_]\w*", name, re.A)]
                steps = [unset_step(name) for name in names]
                for name in names:
                    self._exported.pop(name, None)
                    self._locals.pop(name, None)
            case ["source" | ".", "activate", _] | ["conda" | "mamba" | "micromamba", "activate", _]:
                steps = [self._conda(words, self._path(words[2], line) if "/" in str(words[2]) else words[2])]
            case ["source" | ".", file] if _LOGIN_FILES.fullmatch(file):
                return "jobs start in a login shell"
            case ["source" | ".", *_] if words[1:]:
                steps = [self._source(self._path(words[1], line), words[2:])]
            case ["ulimit", *_]:
                steps = [replace(step_of(StackKey.SETUP, "ulimit", words[1:]), sets=frozenset())]
            case ["eval", *_] | ["spack", "load" | "env", *_] | ["conda", "activate" | "deactivate", *_]:
                steps = [self._as_typed(" ".join(typed), line)]
            case ["cd", _]:
                self._locals["PWD"] = absolute(words[1], self._locals.get("PWD", self._folder))
                return "each job has a folder of its own"
        if steps:
            return self._add(steps)
        if not words or is_idle(typed, read_launch(typed, self._counted, line)):
            return _NO_EFFECT
        self._lose(set_by(typed))
        self.body.doubts.append(f"Line {line} runs {words[0]}, and was left out. Add it if it prepares the stack.")
        return "not understood"

    def _lose(self, names: Collection[str]) -> None:
        self._lost |= {name for name in names if not name.startswith("SLURM_")}
        for name in names:
            self._locals.pop(name, None)
            if name in self._exported:
                self._exported[name] = Word.of(Variable(name))

    def _conda(self, words: list[Word], name: Word) -> Step:
        step = step_of(StackKey.CONDA, f"{words[0]} activate", [name])
        hooked = any("conda.sh" in earlier.shell or "hook" in earlier.shell for earlier in self.body.steps)
        if str(words[0]) == "conda" and not hooked:
            return replace(step, shell=f'eval "$(conda shell.bash hook)"; {step.shell}')
        return step

    def _source(self, file: Word, rest: list[Word]) -> Step:
        step = step_of(StackKey.SETUP, "source", [file, *rest])
        last = file.parts[-1] if file.parts else ""
        if rest or not isinstance(last, str) or not last.endswith("/bin/activate"):
            return step
        folder = Word.of(*file.parts[:-1], last.removesuffix("/bin/activate"))
        # Conda's own activate script makes no venv.
        is_conda = re.search(r"(conda|forge)[^/]*(/[\d._-]+)?$", str(folder), re.I)
        if is_conda or os.path.isdir(os.path.join(os.path.expandvars(str(folder)), "conda-meta")):
            return step
        return replace(step, key=StackKey.VENV, values=(folder,))

    def _assign(self, typed: str, *, export: bool) -> str | None:
        match = ASSIGNMENT.fullmatch(typed)
        name = match[1] if match else typed
        if match is None:
            if name in self._locals:
                return self._export(name, self._locals[name])
            if name in self._in_job | self._lost:
                names = frozenset([name])
                return self._add([Step(StackKey.SETUP, f"export {name}", sets=names, reads=names & self._lost)])
            return "the script gives it no value: name it in pass_env if it comes from your shell"
        text = f"${{{name}}}{match[3]}" if match[2] else match[3]
        if export or name in self._exported or name in _ALREADY_EXPORTED:
            return self._export(name, value_of(text, self._locals))
        if _is_secret(name, value := value_of(text, self._known)):
            return _SECRET
        self.body.assigned.add(name)
        self._locals[name] = value
        self._lost -= {name} - value.names
        return None

    def _export(self, name: str, value: Word) -> str | None:
        if _is_secret(name, value):
            return _SECRET
        if reason := self._add([export_step(name, value)]):
            return reason
        self._lost.discard(name)
        if name.endswith("PATH") and any(re.match(r"[\w.]", str(each)) for each in value.split(":")):
            self.body.doubts.append(f"{name} has a relative path, and jobs run in a folder of their own.")
        self._locals.pop(name, None)
        self.body.assigned.add(name)
        parts = (self._exported.get(part.name) if isinstance(part, Variable) else None for part in value.parts)
        filled = [
            each for own, word in zip(value.parts, parts, strict=True) for each in (word.parts if word else [own])
        ]
        is_command = any(isinstance(part, str) and " " in part for part in filled)
        if name in value.names or (value.has_code and not is_command) or sum(len(str(part)) for part in filled) > 4096:
            self._exported[name] = Word.of(Variable(name))
        else:
            self._exported[name] = Word.of(*filled)
        return None

    def _block(self, statement: Statement, launches: Sequence[Launch]) -> None:
        """Keep a block as typed if it only prepares the environment, and else leave it out."""
        names = {words[0] for words in statement.commands if not all(map(ASSIGNMENT.fullmatch, words))}
        assigned = {name for words in statement.commands for name in set_by(words)}
        piped = {"|", "|&"} & set(statement.joins) and not statement.block
        pairs = zip(statement.commands, launches, strict=False)
        busy = [words[0] for words, launch in pairs if not is_idle(words, launch)]
        prepares = not piped and (names & set(PREPARING) or (assigned and names <= set(HARMLESS)))
        reason: str | None = _NO_EFFECT
        if prepares and any(map(looks_secret, assigned)):
            reason = _SECRET
        elif prepares and not (statement.function or statement.partial) and names <= {*PREPARING, *HARMLESS}:
            step = self._as_typed(statement.text, statement.line)
            step = replace(step, sets=frozenset(assigned)) if names <= {"export", *HARMLESS} else step
            reason = self._add([step], assigned)
        elif names & set(PREPARING) and not piped:
            self._leave_out(statement, "mixes the environment with other work")
            reason = ""
        elif busy and not (piped or statement.function):
            self._leave_out(statement, f"runs {busy[0]}")
            reason = ""
        if reason:
            self.body.left_out.append(LeftOut(statement.line, statement.text, reason))
        self._lose(assigned)
        if reason in (None, _SECRET):
            self._lost -= assigned
            self._in_job |= assigned
        self.body.assigned |= assigned

    def _as_typed(self, text: str, line: int) -> Step:
        if re.search(r"(?<![\w/}.])\.\.?/|(source|\.) +[\w-]+[/.]", text):
            self.body.doubts.append(f"Line {line} has a relative path, and jobs run in a folder of their own.")
        return Step(StackKey.SETUP, text, reads=frozenset(mentions(text)))

    def _add(self, steps: list[Step], assigned: Collection[str] = ()) -> str | None:
        """Add steps to the body, or return why not. Code that is kept as typed gets the script's variables first."""
        for step in steps:
            own = [self._locals[name] for name in (step.reads | set(assigned)) & self._locals.keys()]
            code = re.sub(r"'[^']*'", "", " ".join([step.shell, *(value.for_shell for value in own)]))
            needed = step.reads.union(*(value.names for value in own))
            if gone := [*(f"${name}" for name in sorted(needed & self._lost)), *_CALL.findall(code)]:
                self._lose(step.sets or ())
                shown = step.shell.partition("\n")[0][:80]
                self.body.doubts.append(f"`{shown}` was left out, since the value of {gone[0]} could not be followed.")
                return f"needs {gone[0]}"
            for name in sorted((step.reads | set(assigned)) & self._locals.keys() - {"PWD"}):
                value = self._locals[name]
                if name not in value.names:
                    line = f"{name}={value}" if str(value).startswith("(") else f"{name}={value.for_shell}"
                    self.body.steps.append(Step(StackKey.SETUP, line, (), frozenset([name]), frozenset(value.names)))
            self.body.steps.append(step)
            if len(self.body.steps) > MAX_STEPS:
                raise ScriptTooLarge(f"{MAX_STEPS} settings of the environment")
        return None

    def _path(self, path: Word, line: int) -> Word:
        found = absolute(path, self._locals.get("PWD", self._folder))
        if found != path and str(found).startswith(str(self._folder)):
            self.body.doubts.append(f"Line {line} has the relative path {path}, which was taken to be {found}.")
        return found
