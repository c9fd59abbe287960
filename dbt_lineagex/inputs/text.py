"""Read a file as people really save it."""

from __future__ import annotations

import codecs
from pathlib import Path

from dbt_lineagex.data.errors import InputError

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_PIECE = 1 << 16


def read_bytes(path: Path, remedy: str = "") -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path} doesn't exist{remedy and '; ' + remedy}.") from None
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None


def _wide_or_marked(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:200]
    if head[1::2].count(0) > len(head) // 4:
        return "utf-16-le"
    if head[0::2].count(0) > len(head) // 4:
        return "utf-16-be"
    return None


def decode(data: bytes) -> str:
    """Text with plain newlines, from UTF-8, -16 or -32 (marked or not) or Windows-1252."""
    if encoding := _wide_or_marked(data):
        text = data.decode(encoding, errors="replace")
    else:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def as_utf8(data: bytes) -> bytes:
    """The same text as unmarked UTF-8, for a JSON decoder."""
    return data if not _wide_or_marked(data) and _is_utf8(data) else decode(data).encode()


def _is_utf8(data: bytes) -> bool:
    """In pieces, since one emoji makes the text of a large file four times its size."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), _PIECE):
            decoder.decode(data[start : start + _PIECE], final=start + _PIECE >= len(data))
    except UnicodeDecodeError:
        return False
    return True
