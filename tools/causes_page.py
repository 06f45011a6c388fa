"""Print docs/causes.md with its list of causes written afresh from the signatures."""

import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from seatrial.diagnosis.signatures import Strength, catalogue

PAGE = Path(__file__).resolve().parents[1] / "docs" / "causes.md"
START = "<!-- From here to the next such line, `make causes` writes the page from signatures.yaml. -->"
END = "<!-- The end of what `make causes` writes. -->"


def sections() -> Iterator[str]:
    for errors, title in ((False, "Failures: checked, and wrong"), (True, "Errors: could not be checked")):
        yield f"## {title}"
        for cause, entry in catalogue().entries.items():
            if cause.is_error is errors:
                yield f"### `{cause}`"
                yield _wrapped(f"{entry.means} {entry.advice} {entry.in_a_check}")
                shown = [s for s in entry.signatures if s.says and s.strength is not Strength.CLUE]
                advice = {s.title: s.advice for s in shown}
                if any(advice.values()) or len(advice) > 1:
                    yield "\n".join(_wrapped(f"- *{says}*. {text}", "  ") for says, text in advice.items())
                if entry.tools:
                    yield "Where one of these tools printed the message, the advice is for that tool:"
                    yield "\n".join(_wrapped(f"- **{tool.name}:** {tool.advice}", "  ") for tool in entry.tools)


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 120, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    sys.stdout.write("\n\n".join((page[: page.index(START)] + START, *sections(), page[page.index(END) :])))
