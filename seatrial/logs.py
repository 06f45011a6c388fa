"""Reading logs of any size and content in bounded memory."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

MAX_LINE = 1 << 20
"""Bytes. A longer line is read in pieces, and a longer record is damaged."""

_ESCAPES = re.compile(r"\x1b\[[0-?]{0,64}[ -/]{0,8}[@-~]|\x1b\][^\x07\x1b]{0,512}(?:\x07|\x1b\\)|\x1b[()][A-Z0-9]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text without colour codes, and without anything else that a terminal would obey or XML refuse."""
    return _UNPRINTABLE.sub("\ufffd", _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def blocks(stream: BinaryIO) -> Iterator[bytes]:
    """The stream in pieces of at most twice MAX_LINE, which end at a line's end wherever there is one."""
    rest = b""
    while chunk := stream.read(MAX_LINE):
        data = rest + chunk
        cut = data.rfind(b"\n") + 1
        if cut == 0:
            cut = max(0, len(data) - MAX_LINE)
        if cut:
            yield data[:cut]
        rest = data[cut:]
    if rest:
        yield rest


def file_blocks(path: Path, offset: int = 0) -> Iterator[bytes]:
    """A file in pieces, as `blocks` gives them. A file that does not exist has none."""
    try:
        stream = path.open("rb")
    except FileNotFoundError:
        return
    with stream:
        stream.seek(offset)
        yield from blocks(stream)


def tagged_lines(path: Path, tag: str, offset: int = 0) -> Iterator[str]:
    """What follows the tag on each line that starts with it."""
    marker = b"\n" + tag.encode()
    for block in file_blocks(path, offset):
        for piece in (b"\n" + block).split(marker)[1:]:
            yield piece.partition(b"\n")[0].decode("utf-8", "replace")


def tail(path: Path, size: int = 16384) -> list[str]:
    """The printable, non-empty lines in the last `size` bytes."""
    try:
        offset = max(0, path.stat().st_size - size)
    except OSError:
        return []
    text = b"".join(file_blocks(path, offset)).decode("utf-8", "replace")
    return [line for line in printable(text).split("\n") if line.strip()]
