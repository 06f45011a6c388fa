"""The site file's `sbatch` key: how each option's value is read."""

from __future__ import annotations

import re
from collections.abc import Mapping

from seatrial.schedulers.slurm.options import FLAGS, WITH_VALUE, allowed_name
from seatrial.schedulers.slurm.options import OPTIONS as OPTIONS
from seatrial.schedulers.slurm.options import OWNED as OWNED
from seatrial.site.values import COUNT, TIME_LIMIT, KeyFormat, ValueKind, yes_or_no


def _switch(text: str) -> bool:
    if (value := yes_or_no(text or "no")) is None:
        raise ValueError("this option takes no value")
    return value


def _switch_or_text(text: str) -> str | bool:
    value = yes_or_no(text or "no")
    return text if value is None else value


def _text(text: str) -> str | bool:
    """Read an option's value. `no` may be an account, but `false` and the empty text leave the option out."""
    if text.lower() == "true":
        raise ValueError("this option is not a flag")
    return False if text.lower() in ("", "false") else text


def _spelt(yes: str, no: str) -> ValueKind:
    return ValueKind("true or false", lambda text: text if text in (yes, no) else yes if _switch(text) else no)


_SPECIAL = {
    "cpus-per-task": ValueKind(COUNT.expected, lambda text: _text(text) and str(COUNT.parse(text))),
    "time": TIME_LIMIT,
    "time-min": TIME_LIMIT,
    "kill-on-invalid-dep": _spelt("yes", "no"),
    "wait-all-nodes": _spelt("1", "0"),
}
_FLAG = ValueKind("true or false", _switch)
_TEXT = ValueKind("one line of text", _text)
ANY_VALUE = ValueKind("one line of text, or true for a flag", _switch_or_text)
OPTION_NAMES = KeyFormat(allowed_name, bare="true")


def asks_for_gpus(options: Mapping[str, str | bool]) -> bool:
    """Tell whether any of these options requests a GPU."""
    for name, value in options.items():
        for entry in str(value or "0").split(","):
            generic = name in ("gres", "tres-per-task") and re.match(r"(gres[:/])?gpu([:=]|$)", entry)
            if (generic or re.fullmatch(r"gpus(-per-\w+)?", name)) and not re.search(r"(^|[:=])0$", entry):
                return True
    return False


def kind_of(option: str) -> ValueKind:
    return _SPECIAL.get(option) or (_FLAG if option in FLAGS else _TEXT if option in WITH_VALUE else ANY_VALUE)
