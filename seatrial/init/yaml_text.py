"""Writing a draft as commented YAML. Whatever its texts hold, they stay values and comments."""

from __future__ import annotations

import dataclasses
import math
import re
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from seatrial.init.checks import checks_for, site_checks, sized_checks
from seatrial.init.draft import Draft, DraftSection, NodeDraft, Note, StackDraft
from seatrial.site.show import without_secrets

TODO = "TODO"
_WIDTH = 118
_PLAIN = re.compile(r"(?!(?:null|Null|NULL|false)$)[\w/$.][\w/$.@%+=:,*{} -]*(?<![: ])", re.A)
_NAME = re.compile(r"(?!(?:null|Null|NULL)$)\w[\w/.+-]*", re.A)
_FLOORS = "No speed has a floor yet. After a first run, set min_bandwidth and min_per_device well below what it shows."


def as_yaml(draft: Draft) -> str:
    lines = [f"# Drafted by `seatrial init`. Each {TODO} marks a guess, or something that it could not find out."]
    head = {key: getattr(draft, key) for key in ("description", "workdir", "profile", "pass_env", "sbatch")}
    lines += _section(head | {"pack": True, "node_types": None}, draft.notes)
    if draft.node_types:
        lines += ["", "node_types:"]
    for node in draft.node_types:
        lines += _indented(_node_type(draft, node))
    lines += ["", *_section({"stacks": None}, draft.notes), "stacks:"]
    for stack in draft.stacks:
        lines += _indented(_stack(stack))
    lines += ["", *_comment(_FLOORS)]
    lines += _section({"checks": site_checks(draft)}, draft.notes)
    if draft.left_out:
        lines += ["", "# Left out of the job script:", *(f"#   {line}" for line in left_out_lines(draft))]
    return "\n".join(lines) + "\n"


def todos(draft: Draft) -> list[str]:
    """List the draft's TODO notes, each with the key that it is about."""
    sections: list[tuple[str, DraftSection]] = [("", draft)]
    sections += [(f"node_types.{node.name}.", node) for node in draft.node_types]
    sections += [(f"stacks.{stack.name}.", stack) for stack in draft.stacks]
    found = (f"{path}{note.key}: {note.text}" for path, section in sections for note in section.notes if note.todo)
    return [_printable(line) for line in found]


def left_out_lines(draft: Draft) -> list[str]:
    lines = []
    for entry in sorted(draft.left_out, key=lambda entry: entry.line):
        text = _printable(entry.text.replace("\\\n", " "))
        lines.append(f"line {entry.line}: {text if len(text) <= 100 else text[:97] + '...'}  ({entry.why})")
    return lines


def _node_type(draft: Draft, node: NodeDraft) -> list[str]:
    checks = {} if draft.geometry else checks_for(draft, node)
    is_alone = not draft.geometry and sized_checks(draft, node)
    notes = [*node.notes, *([Note("checks", "A job can get only one of these nodes.")] if is_alone else [])]
    entries = {"sbatch": node.sbatch, "cpus": node.cpus, "gpus": _plain(node.gpus), "checks": checks}
    body = list(_section(entries, notes))
    empty = all(line.startswith("#") for line in body)
    lines = [f"{_scalar(node.name)}:{' {}' if empty else ''}", *_indented(body)]
    return [f"# {line}" for line in lines] if node.commented_out else lines


def _stack(stack: StackDraft) -> list[str]:
    entries = {key: value for key, value in _plain(stack).items() if key not in ("name", "notes")}
    # The site file splits a command as a shell does, and only then expands variables.
    entries.update(purge=stack.purge or None, launcher=" ".join(map(_command_word, stack.launcher)) or None)
    if stack.container:
        entries["container"]["options"] = " ".join(map(_command_word, stack.container.options)) or None
    return [f"{_scalar(stack.name)}:", *_indented(list(_section(entries, stack.notes)))]


def _command_word(word: str) -> str:
    return shlex.quote(word) if re.search(r"""[\s'"\\]|^$""", word) else word


def _plain(section: Any) -> Any:
    return section and dataclasses.asdict(section)


def _section(entries: dict[str, Any], notes: Sequence[Note] = ()) -> Iterator[str]:
    for key, value in entries.items():
        for note in notes:
            if note.key == key:
                yield from _comment(f"{TODO}: {note.text}" if note.todo else note.text)
        name = key if _NAME.fullmatch(key) else _quoted(key)
        if value is None or value in ([], {}):
            continue
        if isinstance(value, dict):
            yield from [f"{name}:", *_indented(list(_section(value)))]
        elif not isinstance(value, list):
            yield f"{name}: {_scalar(value)}"
        elif all(_NAME.fullmatch(str(item)) for item in value) and len(str(value)) < 100:
            yield f"{name}: [{', '.join(map(str, value))}]"
        else:
            yield from [f"{name}:", *_indented([line for item in value for line in _item(item)])]


def _item(text: str) -> list[str]:
    lines = text.split("\n")
    if len(lines) > 1 and text == text.strip() and all(line.replace("\t", "").isprintable() for line in lines):
        return ["- |-", *_indented(lines)]
    return [f"- {_scalar(text)}"]


def _scalar(value: str | int | bool) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    if _PLAIN.fullmatch(value) and ": " not in value:
        return value
    return "'" + value.replace("'", "''") + "'" if value.isprintable() else _quoted(value)


def _quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', width=math.inf).rstrip("\n")


def _comment(text: str) -> list[str]:
    lines = textwrap.wrap(_printable(text), _WIDTH - 6, break_long_words=False, break_on_hyphens=False)
    return [f"# {line}" for line in lines]


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in without_secrets(" ".join(text.split())))


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
