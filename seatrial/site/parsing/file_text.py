"""Reading a text file in whatever encoding and line ends an editor saved it with."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from seatrial.site.problems import SiteError

MAX_BYTES = 4 * 2**20

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise SiteError(f"{path}: cannot be read: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise SiteError(f"{path}: is larger than the limit of {MAX_BYTES // 2**20} MiB")
    try:
        text = _decode(data)
    except UnicodeDecodeError as error:
        raise SiteError(f"{path}: is not valid {error.encoding} at byte {error.start}; save it as UTF-8") from error
    text = re.sub(r"\r+\n|\r", "\n", text) if "\r" * 3 not in text else text.replace("\r", "\n")
    return re.sub("^\ufeff+", "", text, flags=re.M).rstrip("\x1a\0")


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le")
    # Byte by byte, because a UTF-8 file that was once edited in Latin-1 holds both.
    return re.sub("[\udc80-\udcff]", _legacy_letter, data.decode("utf-8", "surrogateescape"))


def _legacy_letter(match: re.Match[str]) -> str:
    return bytes([ord(match[0]) - 0xDC00]).decode("cp1252", "replace")
