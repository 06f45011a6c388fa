"""Drafting a site file from a job script, which is read and never run."""

from __future__ import annotations

import os
import re
from pathlib import Path

from seatrial.environment import looks_secret
from seatrial.files import as_the_user_sees
from seatrial.frameworks import FRAMEWORKS
from seatrial.init.draft import ContainerDraft, Draft, LeftOut, StackDraft
from seatrial.init.from_script.body import MAX_WORDS, ScriptBody, ScriptTooLarge, read_body
from seatrial.init.from_script.launch import Launch
from seatrial.init.from_script.options import Option, directives
from seatrial.init.from_script.resources import FITS_ONE_LAYOUT, GPU_OPTIONS, LAYOUT, PLACEHOLDER, apply_resources
from seatrial.init.from_script.shell import statements
from seatrial.init.from_script.steps import StackKey, export_step, place
from seatrial.init.from_script.words import Word
from seatrial.init.gpus import vendor_of
from seatrial.init.software import likeliest_framework, name_after, packages_in
from seatrial.jobs.shell_tokens import ShellError
from seatrial.site.parsing.file_text import read_text
from seatrial.site.problems import SiteError

MAX_CHARACTERS = 2**18

_SEATRIALS_OWN = ("hosts", "output", "error", "label", "unbuffered", "job-name", "kill-on-bad-exit", "time", "chdir")
_IMAGES = ("uenv", "environment", "container-image", "image")
_OF_THE_JOB = re.compile(r"SLURM\w*|TMPDIR|HOSTNAME|CONDA_PREFIX|VIRTUAL_ENV")
_ALWAYS_SET = re.compile(r"SLURM\w*|HOME|USER|\w*PATH|HOSTNAME|RANDOM|UID|CONDA_PREFIX|VIRTUAL_ENV")


def from_job_script(path: Path) -> Draft:
    """Draft a site with one node type and one stack from a job script. Raises SiteError."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", read_text(path)).replace("\xa0", " ")
    if len(text) > MAX_CHARACTERS:
        raise SiteError(f"{path}: is longer than the limit of {MAX_CHARACTERS:,} characters for a job script")
    if len(text.split()) > MAX_WORDS:
        raise SiteError(f"{path}: has more than the limit of {MAX_WORDS:,} words")
    if "\0" in text:
        raise SiteError(f"{path}: is not a bash script: it holds a NUL byte")
    if re.match(r"#!.*\b(t?csh|python[\d.]*|perl|fish)\b", text):
        raise SiteError(f"{path}: is not a bash script")
    lines = list(directives(text))
    options = [line for line in lines if isinstance(line, Option)]
    chdir = next((str(option.value) for option in reversed(options) if option.name == "chdir"), "")
    try:
        found = statements(text)
        body = read_body(found, as_the_user_sees(path).parent, chdir)
    except ShellError as error:
        raise SiteError(f"{path}:{error.line}: {error}, so bash could not run this script") from error
    except ScriptTooLarge as error:
        raise SiteError(f"{path}: has more than the limit of {error}") from error
    if not options and not body.steps and not body.launch:
        raise SiteError(f"{path}: is not a job script: it has no #SBATCH line, no environment and no program")
    draft = Draft(f"Drafted from {Word.of(path.name).for_site}")
    draft.left_out = [*(line for line in lines if isinstance(line, LeftOut)), *body.left_out]
    launch = body.launch
    apply_resources(options, launch.options if launch else (), draft, spawns=bool(launch and launch.spawns))
    draft.stacks = [_stack(options, body, draft)]
    if gpus := draft.node_types[0].gpus:
        gpus.vendor = vendor_of(" ".join([gpus.type or "", *(each.text for each in found), *map(str, options)]))
        advice = "Check that, and add model, memory and capability. Or let --probe find them."
        guess = "A name in the script suggests AMD" if gpus.vendor else "The vendor is taken to be NVIDIA"
        draft.node_types[0].todo("gpus", f"{guess}. {advice}", until_probed=True)
    return draft


def _stack(options: list[Option], body: ScriptBody, draft: Draft) -> StackDraft:
    stack = StackDraft("python")
    if body.launch:
        _apply_launch(body.launch, stack, draft)
    else:
        stack.todo("launcher", "No line was understood to start the script's program, so plain srun is used.")
    for option in options:
        if option.name == "export":
            _apply_export(option, body, draft)
    on_login_node = {name for name, value in os.environ.items() if value and not _OF_THE_JOB.fullmatch(name)}
    place(body.steps, stack, on_login_node - body.assigned)
    for doubt in dict.fromkeys(body.doubts):
        stack.todo("setup", doubt)
    needed = {name for step in body.steps for name in step.reads} - body.assigned - set(draft.pass_env)
    in_job = " ".join([*stack.env.values(), *stack.setup])
    if foreign := sorted(name for name in needed if not _ALWAYS_SET.fullmatch(name) and name in in_job):
        advice = "If they come from your shell, not from a login profile or a module, name them in pass_env."
        stack.todo("env", f"The script uses variables that it does not set: {', '.join(foreign)}. {advice}")
    for name in sorted({name for step in body.steps if step.key is StackKey.ENV for name in step.sets or ()}):
        if name.endswith("_VISIBLE_DEVICES"):
            stack.todo("env", f"{name} overrides Slurm's choice, and some checks ask for one GPU only. Is it needed?")
    texts = {"modules": stack.modules, "launcher": stack.launcher, "venv": [stack.venv or stack.conda or ""]}
    for key, values in (texts | {"container": [stack.container.image if stack.container else ""]}).items():
        if any(PLACEHOLDER.search(text) or (key == "modules" and text.endswith("/")) for text in values):
            stack.todo(key, "This seems to have a placeholder in it.")
    _guess_packages(stack, body, options)
    return stack


def _apply_export(option: Option, body: ScriptBody, draft: Draft) -> None:
    steps = []
    for entry in str(option.value).split(","):
        name, equals, value = entry.partition("=")
        if name.upper() in ("ALL", "NONE", "NIL") or not re.fullmatch(r"[A-Za-z_]\w*", name, re.A):
            draft.left_out.append(LeftOut(option.line, f"--export={entry}", "jobs start from a clean login"))
        elif equals and not looks_secret(name):
            steps.append(export_step(name, Word.of(value)))
            body.assigned.add(name)
        else:
            draft.pass_env.append(name)
    body.steps[:0] = steps


def _apply_launch(launch: Launch, stack: StackDraft, draft: Draft) -> None:
    def usable(key: str, *words: Word) -> bool:
        """Tell whether the words can stand under a key, which expands on the login node, and note it if not."""
        names = {name for word in words for name in word.names}
        text = " ".join(map(str, words))
        if any(word.has_code for word in words) or any(map(_OF_THE_JOB.fullmatch, names)):
            draft.left_out.append(LeftOut(launch.line, text, "only the job knows its value"))
            stack.todo(key, f"Line {launch.line} has {text}, whose value only the job knows; it was left out.")
            return False
        if unset := sorted(name for name in names if not os.environ.get(name)):
            stack.todo(key, f"Export {', '.join(unset)} before each run, or write the value here.")
        return True

    def fits_the_checks(*words: Word) -> bool:
        text = " ".join(map(str, words))
        if FITS_ONE_LAYOUT.search(text) or re.match(r"--(nodelist|exclude|relative|het-group)=", text):
            draft.left_out.append(LeftOut(launch.line, text, "fits only the script's own ranks"))
            stack.todo("launcher", f"{text} was left out, since the checks have other numbers of ranks and CPUs.")
            return False
        return usable("launcher", *words)

    if launch.launcher and usable("launcher", launch.launcher):
        stack.launcher = [launch.launcher.for_site]
        for option in launch.options:
            word = Word.of(f"--{option.name}", *(["=", *option.value.parts] if option.value else []))
            if option.name in _SEATRIALS_OWN or str(option) == "--export=ALL":
                draft.left_out.append(LeftOut(launch.line, str(option), "Seatrial places and logs the ranks"))
            elif option.name not in (*LAYOUT, *GPU_OPTIONS) and fits_the_checks(word):
                stack.launcher.append(word.for_site)
        for words in launch.mpi_options:
            if fits_the_checks(*words):
                stack.launcher += [word.for_site for word in words]
    elif not launch.launcher and not launch.spawns:
        stack.launcher = ["none"]
    if launch.shifter and usable("launcher", *launch.shifter):
        srun = stack.launcher if stack.launcher[:1] == ["srun"] else ["srun"]
        stack.launcher = [*srun, *(word.for_site for word in launch.shifter)]
        stack.todo("launcher", "Shifter must mount `workdir`. It works with srun only.")
    if wrapper := " ".join(map(str, launch.wrapper)):
        draft.left_out.append(LeftOut(launch.line, wrapper, "not understood"))
        advice = "If it sets up the environment or enters a container, add that. If it starts ranks, srun does so now."
        stack.todo(
            "launcher", f"Line {launch.line} starts its program through `{wrapper}`, which was left out. {advice}"
        )
        stack.launcher = [] if stack.launcher == ["none"] else stack.launcher
    if container := launch.container:
        stack.container = ContainerDraft(
            container.runtime.for_site if usable("container", container.runtime) else "apptainer",
            container.image.for_site if usable("container", container.image) else "IMAGE",
            "run" if container.command == "run" else None,
            [bind.for_site for bind in container.binds if usable("container", bind)],
            [word.for_site for word in container.options if usable("container", word)],
        )
        if draft.node_types[0].gpus:
            stack.container.options = [word for word in stack.container.options if word not in ("--nv", "--rocm")]
    if launch.python and usable("python", launch.python):
        stack.python = launch.python.for_site
    elif launch.torchrun and usable("launcher", launch.torchrun):
        stack.launcher.append(launch.torchrun.for_site)
        stack.remark("launcher", "Seatrial gives torchrun its nodes, its port, and a rank for each GPU.")
    elif launch.spawns:
        stack.remark("launcher", "The checks start a rank for each GPU through srun, in place of the script's program.")
        if "/" in str(launch.program[0]):
            stack.todo("python", f"The script starts {launch.program[0]}. Name the Python that belongs to it.")
    elif launch.program and not str(launch.program[0]).endswith(".py"):
        program = " ".join(map(str, launch.program[:2]))[:80]
        stack.todo("setup", f"Line {launch.line} starts {program}, which was not read. Add what it sets up.")
    geometry = draft.geometry
    if stack.launcher == ["none"] and geometry and geometry.nodes * (geometry.ranks_per_node or 1) > 1:
        stack.launcher = []
        stack.todo("launcher", "The script asks for several tasks and names no launcher, so plain srun is used.")


def _guess_packages(stack: StackDraft, body: ScriptBody, options: list[Option]) -> None:
    launch = body.launch or Launch(0)
    installed = Path(os.path.expandvars(stack.venv or stack.conda or "/none")).glob("lib/python*/site-packages/*-info")
    clues = [
        " ".join(entry.name.partition("-")[0] for entry in installed),
        " ".join([*stack.modules, stack.container.image if stack.container else "", *stack.launcher]),
        " ".join(str(option) for option in options if option.name in _IMAGES),
        " ".join(
            [*(step.shell for step in body.steps), *map(str, [*launch.shifter, *launch.wrapper, *launch.program])]
        ),
    ]
    if launch.spawns:
        clues.append("torchrun")  # The other programs that spawn ranks are built on it.
    found = packages_in(" ".join(clues[:3]))
    if not FRAMEWORKS.keys() & found:
        found = packages_in(" ".join(clues))
    if FRAMEWORKS.keys() & found:
        why = "These are guessed from names in the script. Check them and give versions, or let --probe find both."
    else:
        found = [likeliest_framework(with_horovod="horovod" in found).name, *found]
        why = f"Nothing in the script names a framework, so {found[0]} is a guess. Correct it, or let --probe look."
    stack.packages = dict.fromkeys(found, "any")
    stack.name = name_after(found)
    stack.todo("packages", why, until_probed=True)
