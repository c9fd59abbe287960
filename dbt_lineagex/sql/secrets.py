"""Overwrite the credentials in SQL text, in any dialect, before anything else sees it.

Each character of a secret becomes `*`, so lines and columns stay where they were and the text still parses.
It reads the text by itself, because a statement that no parser accepts may hold a password too.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

_Span = tuple[int, int]

# Every secret's name holds one of these. A pattern that starts with a literal is searched at C speed,
# where one alternation of them all would be tried at every character.
_HINTS = ("pass", "pwd", "secret", "token", "credential", "jaas", "auth", "key", "info", "connection", "sig")
_BEFORE_VALUE = r"""[\w.-]{0,120}(?=["'`\\]{0,2}\s{0,200}[=:]|["'`]?\s{1,200}["'])"""
_NAME_ENDS = [re.compile(re.escape(hint) + _BEFORE_VALUE) for hint in _HINTS]
_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789_.-")

_SECRET_NAME = re.compile(
    r"passw(or)?d|passphrase|pwd|secret|token(?!i[sz])|credential|jaas|authorization|user[.-]info"
    r"|connection[._-]?string|(access|api|private|account|master|encryption|ssl)[._-]?key"
    r"|(^|[._-])(pass|auth|sig|signature)$"
)
_SOME_KEY = re.compile(r"key$")
_TABLE_KEY = re.compile(
    r"(primary|foreign|unique|partition|sort|dist|shard|sharding|bucket|row|record|routing|message)[._-]?key$"
)
_ABOUT_A_SECRET = re.compile(
    r"[._-](format|type|mode|method|mechanism|provider|class|source|path|file|location|url|endpoint|name"
    r"|fields?|columns?|enabled|ttl|timeout|policy|length|size)$"
)

# A backslash before a quote is an escape in some dialects only. It is none if the value plainly ends there.
_SINGLE = r"(?:[^'\\]|''|\\\\|\\'(?![ \t]*(?:[,);\n]|$))|\\)*"
_DOUBLE = r'(?:[^"\\]|""|\\\\|\\"(?![ \t]*(?:[,);\n]|$))|\\)*'
_QUOTED_VALUE = re.compile(rf"""[en]?'({_SINGLE})|"({_DOUBLE})|\$\$((?:[^$]|\$(?!\$))*)""")
_BARE_VALUE = re.compile(r"((?:[^\s&;'\"*]|''|\*(?!/))+)")
_EMBEDDED_VALUE = re.compile(
    r"""(?:''|\\')((?:[^'\\]|\\[^'])*)|\\?"((?:[^"\\]|\\[^"])*)|\{([^}]*)"""
    rf"|(?:bearer |basic )?{_BARE_VALUE.pattern}"
)
_ASSIGNS = re.compile(r"""(["'`]?)\s*(=>|:=|=|)\s*""")
_EMBEDDED_ASSIGNS = re.compile(r"""(?:''|\\?")?[ \t]*[=:][ \t]*""")
_BARE_SETTING = re.compile(r"(?:\bset\s+|[?&])$")
_CONNECTION_STRING = re.compile(r"://|jdbc:|\b(?:host|server|dbname|database|user|uid|source|accountname)=")
_PATTERN_SYNTAX = re.compile(r"[\[(\\]|^[%_.*+]+$")

_URL_PASSWORDS = (
    # Digits before a path are a port.
    re.compile(r"""://[\w.%+~$@-]{0,120}:(?!\d+[/?;,])((?:[^\s'"]|''){1,250})@"""),
    re.compile(r""":thin:[\w$#]{1,120}/([^\s']{1,250})@"""),
)
_IDENTIFIED = re.compile(r"identified\s+(?:with\s+\w+\s+)?by\s+(?:password\s+|values\s+)?")
_OLD_PASSWORD = re.compile(r"""["']?\s+replace\s+""")

_LEXEME = re.compile(
    r"(?P<comment>--[^\n]*|/\*(?:[^*]|\*(?!/))*)"
    rf"|(?P<compared>(?:=|<>|~|\bi?like|\bwhen)\s*)?'(?P<string>{_SINGLE})'?"
    r"|\"[^\"\n]*\"|`[^`\n]*`"
    r"|(?P<options>\b(?:(?:options|credentials|encryption|\w*properties)\s*=?\s*\(|with\s*\((?=\s*')))"
    r"|(?P<list>\bin\s*\()|(?P<open>\()|(?P<close>\))|(?P<end>;|\bcreate\s)"
    r"|\b(?P<query>select|where|when|update|delete|merge|check)\b"
)

_Place = Literal["options", "query", "comment", "option_text", "query_text", "compared_text"]


class _Region(NamedTuple):
    place: _Place
    start: int
    end: int


def mask(text: str) -> str:
    """`WITH ('password' = 'abc')` gives `WITH ('password' = '***')`. What a query compares is left alone."""
    pieces, done = [], 0
    for start, end in sorted(_Finder(text).secrets()):
        if end > done:
            start = max(start, done)
            pieces += [text[done:start], re.sub(r"[^\n]", "*", text[start:end])]
            done = end
    return "".join([*pieces, text[done:]]) if pieces else text


def _is_secret(name: str, *, any_key: bool) -> bool:
    if _ABOUT_A_SECRET.search(name):
        return False
    return bool(
        _SECRET_NAME.search(name) or (any_key and _SOME_KEY.search(name) and not _TABLE_KEY.search(name))
    )


def _value(match: re.Match[str] | None) -> _Span | None:
    return match.span(match.lastindex) if match and match.lastindex else None


def _regions(text: str) -> Iterator[_Region]:
    """The strings and comments, and between them whether the code is a query or settings."""
    nesting: list[Literal["options", "query", "list"]] = ["options"]
    done = 0
    for found in _LEXEME.finditer(text):
        inside, kind = nesting[-1], found.lastgroup
        code: _Place = "options" if inside == "options" else "query"
        if kind in ("comment", "string"):
            start, end = found.span(kind)
            compared = inside == "list" or found["compared"]
            yield _Region(code, done, start)
            if kind == "comment":
                yield _Region("comment", start, end)
            elif code == "options":
                yield _Region("option_text", start, end)
            else:
                yield _Region("compared_text" if compared else "query_text", start, end)
            done = end
            continue
        yield _Region(code, done, found.end())
        done = found.end()
        if kind == "options":
            nesting.append("options")
        elif kind in ("open", "list"):
            nesting.append("options" if inside == "options" else "list" if kind == "list" else "query")
        elif kind == "close" and len(nesting) > 1:
            nesting.pop()
        elif kind == "end":
            nesting = ["options"]
        elif kind == "query":
            nesting[-1] = "query"
    yield _Region("options" if nesting[-1] == "options" else "query", done, len(text))


class _Finder:
    def __init__(self, text: str) -> None:
        # Unlike `lower()` alone, this keeps every character at its offset.
        self.text = text.encode("ascii", "replace").lower().decode()

    @cached_property
    def regions(self) -> list[_Region]:
        """Worked out only for the rare text in which something looks like a secret."""
        return list(_regions(self.text))

    def region(self, offset: int) -> _Region:
        return self.regions[bisect_right(self.regions, offset, key=lambda region: region.start) - 1]

    def secrets(self) -> Iterator[_Span]:
        yield from self.named_values()
        yield from self.url_passwords()
        yield from self.identified_by()

    def named_values(self) -> Iterator[_Span]:
        text, done = self.text, 0
        for end in sorted({found.end() for pattern in _NAME_ENDS for found in pattern.finditer(text)}):
            if end < done:
                continue
            start = end
            while start > max(end - 200, 0) and text[start - 1] in _NAME_CHARACTERS:
                start -= 1
            if _is_secret(text[start:end], any_key=True) and (span := self.value_of(start, end)):
                done = span[1]
                yield span

    def value_of(self, start: int, end: int) -> _Span | None:
        """The value that follows the name of a secret, unless the name is just a column or some data."""
        text, region = self.text, self.region(start)
        assigns = _ASSIGNS.match(text, end)
        assert assigns
        quote, sign = assigns.groups()
        certain = _is_secret(text[start:end], any_key=False)
        quoted = _value(_QUOTED_VALUE.match(text, assigns.end()))
        if quote == "'" == text[start - 1 : start] and quoted and (sign or certain):
            return (
                None if region.start == start and region.place in ("query_text", "compared_text") else quoted
            )
        if region.place == "query":
            return quoted if sign == "=>" and certain else None
        if region.place == "options":
            if not quoted and sign and _BARE_SETTING.search(text, max(start - 20, 0), start):
                return _value(_BARE_VALUE.match(text, assigns.end()))
            return quoted if sign or certain else None
        if region.place == "comment" and sign and certain and quoted:
            return _value(_QUOTED_VALUE.match(text, assigns.end(), region.end))
        return self.embedded_value(region, start, end) if certain else None

    def embedded_value(self, region: _Region, start: int, end: int) -> _Span | None:
        """A secret inside a longer text, such as `?password=abc` in a URL."""
        assigns = _EMBEDDED_ASSIGNS.match(self.text, end, region.end)
        if not assigns or region.place == "compared_text":
            return None
        if region.place == "option_text":
            return _value(_EMBEDDED_VALUE.match(self.text, assigns.end(), region.end))
        # Elsewhere it may be prose or a search pattern, so it must stand in a connection string.
        left, right = max(start - 500, region.start), min(end + 2000, region.end)
        if "=" not in assigns[0] or not _CONNECTION_STRING.search(self.text, left, min(end + 200, right)):
            return None
        span = _value(_EMBEDDED_VALUE.match(self.text, assigns.end(), right))
        return None if not span or _PATTERN_SYNTAX.search(self.text[span[0] : span[1]]) else span

    def url_passwords(self) -> Iterator[_Span]:
        for pattern in _URL_PASSWORDS:
            for found in pattern.finditer(self.text):
                place = self.region(found.start()).place
                if place != "compared_text" and not (
                    place == "query_text" and _PATTERN_SYNTAX.search(found[1])
                ):
                    yield found.span(1)

    def identified_by(self) -> Iterator[_Span]:
        text, done = self.text, 0
        for found in _IDENTIFIED.finditer(text):
            if found.start() < done:
                continue
            region = self.region(found.start())
            if region.place in ("options", "query"):
                span = self.password(found.end())
            elif not text.startswith(("'", '"'), found.end()):
                continue  # Prose: "an order is identified by its number".
            elif region.place == "comment":
                span = _value(_QUOTED_VALUE.match(text, found.end(), region.end))
            else:
                span = _value(_EMBEDDED_VALUE.match(text, found.end(), region.end))
            if span:
                done = span[1]
                yield span
                if (old := _OLD_PASSWORD.match(text, done)) and (span := self.password(old.end())):
                    yield span

    def password(self, offset: int) -> _Span | None:
        return _value(_QUOTED_VALUE.match(self.text, offset) or _BARE_VALUE.match(self.text, offset))
