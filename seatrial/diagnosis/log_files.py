"""Opening a log as users hand it in: plain, compressed, or saved as UTF-16."""

from __future__ import annotations

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from importlib import import_module
from typing import Any, BinaryIO

from seatrial.logs import blocks

_UNPACKERS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ\0": "lzma"}
"""Modules, imported on need: a Python that was built from source often lacks the last two."""
_NOT_LOGS = {
    b"PK\x03\x04": "a zip archive",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x7fELF": "a program or a core dump",
}


class NotALog(Exception):
    """The file is not a log, and the text says what it is. To find no failure in it would pass for good health."""


def log_blocks(stream: BinaryIO) -> Iterator[bytes]:
    """Read a log in blocks of UTF-8, unpacking it if need be. Raises NotALog or OSError."""
    damaged: list[type[Exception]] = [EOFError, zlib.error, gzip.BadGzipFile]
    plain: Any = stream
    try:
        plain = io.BufferedReader(plain)
        for mark, name in _UNPACKERS.items():
            if plain.peek().startswith(mark):
                module = import_module(name)
                if name == "lzma":
                    damaged.append(module.LZMAError)
                plain = io.BufferedReader(module.open(plain))
        head = plain.peek()
        for mark, what in (_NOT_LOGS | dict.fromkeys(_UNPACKERS, "compressed twice")).items():
            if head.startswith(mark):
                raise NotALog(f"it is {what}")
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            plain = codecs.EncodedFile(plain, "utf-8", "utf-16", "replace")
        yield from blocks(plain)
    except ImportError as error:
        raise NotALog(f"it is compressed, and this Python lacks {error.name}: unpack it first") from error
    except tuple(damaged) as error:
        raise NotALog(f"it is compressed, and damaged ({error})") from error
