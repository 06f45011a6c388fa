"""Expanding $VAR, ${VAR}, ${VAR:-default} and ~ on the login node, without a shell."""

from __future__ import annotations

import os
import re

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_REFERENCE = re.compile(
    rf"\$\$(?=[A-Za-z_{{])|\$(?P<bare>{_NAME})"
    rf"|\$\{{(?P<braced>{_NAME})(?::-(?P<default>(?:[^{{}}]|\{{[^{{}}]*\}})*))?\}}|(?P<broken>\$\{{)"
)
_GIVEN_TO_NOTIFY = ("SEATRIAL_SITE", "SEATRIAL_VERDICT", "SEATRIAL_REPORT")


class UnsetVariable(ValueError):
    """A value names a variable that is not set. That is a problem only if no file or option replaces the value."""


def expand(text: str) -> str:
    """Fill in a text's variables and its leading ~. What they hold is not expanded again. `$$NAME` gives `$NAME`."""
    home = ""
    if text.startswith("~"):
        user, slash, rest = text.partition("/")
        if re.fullmatch(r"~[\w.-]*", user) and (found := os.path.expanduser(user)) != user:
            home, text = found, slash + rest
    return home + (_REFERENCE.sub(_value, text) if "$" in text else text)


def names_in(text: str) -> list[str]:
    names = []
    for match in _REFERENCE.finditer(text):
        names += [match["bare"] or match["braced"], *names_in(match["default"] or "")]
    return [name for name in names if name]


def escape(text: str) -> str:
    """Spell a text so that no variable in it expands."""
    return re.sub(r"\$(?=[A-Za-z_{])", "$$", text)


def _value(match: re.Match[str]) -> str:
    if match["broken"]:
        raise ValueError("a variable is written $NAME, ${NAME} or ${NAME:-default}; write $${ for the text ${")
    name = match["bare"] or match["braced"]
    if name is None:
        return "$"
    if value := os.environ.get(name):
        return value
    if match["default"] is not None:
        return expand(match["default"])
    if name in _GIVEN_TO_NOTIFY:
        raise UnsetVariable(f"the variable {name} is set only for the notify command; write $${name} for its shell")
    state = "is empty" if name in os.environ else "is not set"
    raise UnsetVariable(f"the variable {name} {state}; export it, or give a default as in ${{{name}:-value}}")
