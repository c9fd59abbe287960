"""Find secrets by what stands before them: a telling name, a URL's user, IDENTIFIED BY or Bearer.

The patterns need no valid SQL, because a description or a statement that no parser accepts may hold a
password too. All of them are matched against lower-case text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from dbt_lineagex.data.lineage import Span
from dbt_lineagex.sql.secrets.contexts import ANY_TEXT, Context, Contexts
from dbt_lineagex.sql.traits import Traits

_SECRET_NAME = re.compile(
    r"passw(or)?d|passphrase|pwd|secret|token(?!i[sz])|credential|jaas|authorization|user[.-]info"
    r"|connection[._-]?string|(access|api|private|account|master|encryption|ssl)[._-]?key"
    r"|(^|[._-])(pass|auth|sig|signature)$"
)
_ABOUT_A_SECRET = re.compile(
    r"[._-](format|type|mode|method|mechanism|provider|class|source|path|file|location|url|endpoint|name"
    r"|fields?|columns?|enabled|ttl|timeout|policy|length|size)$"
)
_TABLE_KEY = re.compile(
    r"(primary|foreign|unique|partition|sort|dist|shard|sharding|bucket|row|record|routing|message)[._-]?key$"
)
# Every secret's name holds one of these. A pattern that starts with a literal is searched at C speed,
# where one alternation of them all would be tried at every character.
_HINTS = ("pass", "pwd", "secret", "token", "credential", "jaas", "auth", "key", "info", "connection", "sig")
_NAME_ENDS = [
    re.compile(rf"""{hint}[\w.-]{{0,120}}(?=["'`\]\\]{{0,2}}(?:\s*[=:]|\s+\w?["'$]))""") for hint in _HINTS
]
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"

_SIGN = re.compile(r"""(?:\\?["'`\]]|'')?(?:\s*(=>|:=|=|:(?!:))\s*|\s+)""")
# A backslash before a quote is an escape in some dialects only. It is none if the value plainly ends there.
_QUOTED_VALUE = re.compile(
    r"""''((?![\s,;)'])(?:[^']|'''')*)|\\'((?:[^'\\]|\\[^'])*)|\\"((?:[^"\\]|\\[^"])*)"""
    r"""|[enr]?'((?:[^'\\]|''|\\\\|\\'(?![ \t]*(?:[,);\n]|$))|\\)*)"""
    r"""|"((?:[^"\\]|""|\\\\|\\"(?![ \t]*(?:[,);\n]|$))|\\)*)"""
    r"|\$\w*\$((?:[^$]|\$(?!\w*\$))*)"
)
_BARE_VALUE = r"""\{{([^{{}}]*)|(?:bearer |basic )?((?:''|\\.|(?!["'](?:[\s,;)\]}}]|$)|\$\$)[^{}])+)"""
_BARE_VALUES = {
    "?": re.compile(_BARE_VALUE.format(r"\s&")),
    "&": re.compile(_BARE_VALUE.format(r"\s&")),
    ";": re.compile(_BARE_VALUE.format(r"\n;")),
    "": re.compile(_BARE_VALUE.format(r"\s")),
}
"""By the character before the name: options are parted by `&` in a URL, by `;` in ODBC and else by spaces."""
_WORD_VALUE = re.compile(r"([^\s;,)]+)")

_CONNECTION_STRING = re.compile(r"\b(?:host|server|dbname|database|user|uid|source|accountname) ?=")
_NUMBER_OR_DATE = re.compile(r"[\d.:/ -]{0,19}")
_URL_PASSWORDS = (
    # Digits before a path are a port.
    re.compile(r"""://[\w.%+~$@-]{0,120}:(?!\d+[/?;,])((?:[^\s'"]|''){1,250})@"""),
    re.compile(r""":thin:[\w$#]{1,120}/([^\s']{1,250})@"""),
)
# Only digits or signs tell a token from the prose "bearer securities".
_BEARER = re.compile(r"bearer +((?=[a-z]*[\d_~+/=.-]\w)[\w~+/=.-]{8,}|\*\*\*)")
_IDENTIFIED = re.compile(r"identified\s+(?:with\s+\w+\s+)?by\s+(?:password\s+|values\s+)?")
_OLD_PASSWORD = re.compile(r"""["']?\s+replace\s+""")


def is_secret_name(name: str) -> bool:
    """`password` and `s3.access-key` are. `password_file` and `customer_key` are not."""
    name = name.lower()
    return bool(_SECRET_NAME.search(name)) and not _ABOUT_A_SECRET.search(name)


def find_secrets(text: str, traits: Traits | None = None) -> list[Span]:
    """Where the secrets stand, in order. With `traits` the text is SQL, whose queries' data is no secret."""
    # Unlike `lower()` alone, this keeps every character at its offset.
    text = text.encode("ascii", "replace").lower().decode()
    contexts = Contexts(text, traits)
    spans: list[Span] = []
    found = (*_named_values(text, contexts), *_in_addresses(text, contexts), *_identified_by(text, contexts))
    for start, end in sorted(found):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        elif start < end:
            spans.append((start, end))
    return spans


def _named_values(text: str, contexts: Contexts) -> Iterator[Span]:
    done = 0
    for end in sorted({found.end() for pattern in _NAME_ENDS for found in pattern.finditer(text)}):
        before = text[max(end - 200, 0) : end]
        start = end - len(before) + len(before.rstrip(_NAME_CHARACTERS))
        # Most names are columns with no such value after them, and then the SQL need not be read.
        if end < done or not _value_of(text, start, end, ANY_TEXT):
            continue
        if span := _value_of(text, start, end, contexts.at(start, end)):
            done = span[1]
            yield span


def _value_of(text: str, start: int, end: int, context: Context) -> Span | None:
    """The value after a name, if the name and the way that it is given make it a secret."""
    name, assigned = text[start:end], _SIGN.match(text, end, context.end)
    telling = is_secret_name(name)
    some_key = name.endswith("key") and not _TABLE_KEY.search(name)
    if not assigned or context.kind == "data" or not (telling or some_key):
        return None
    sign, quoted = assigned[1], _group(_QUOTED_VALUE.match(text, assigned.end(), context.end))
    if context.kind in ("query", "argument"):
        # `f(token = 'x')` and `{'token': 'x'}` pass a value, and `WHERE token = 'x'` compares one.
        passes = sign in ("=>", ":=", ":") or (sign == "=" and context.kind == "argument")
        return quoted if telling and passes else None
    if quoted:
        return quoted if telling or (sign and not _NUMBER_OR_DATE.fullmatch(text, *quoted)) else None
    # Without quotes it may be prose, as in "Refresh token: issued at login".
    before = text[start - 1 : start]
    if context.kind == "options":
        is_setting = sign == "=" and telling
        return _group(_WORD_VALUE.match(text, assigned.end())) if is_setting else None
    is_header = sign == ":" and text.startswith(("bearer ", "basic "), assigned.end())
    among_options = text.endswith("set ", 0, start) or _CONNECTION_STRING.search(
        text, max(start - 200, 0), end + 200
    )
    is_option = assigned[0] == "=" or (sign == "=" and among_options)
    if (telling and (is_header or is_option)) or (before in ("?", "&") and assigned[0] == "="):
        return _group(_BARE_VALUES.get(before, _BARE_VALUES[""]).match(text, assigned.end(), context.end))
    return None


def _in_addresses(text: str, contexts: Contexts) -> Iterator[Span]:
    for pattern in (*_URL_PASSWORDS, _BEARER):
        for found in pattern.finditer(text):
            if contexts.at(found.start(), found.start() + 1).kind == "text":
                yield found.span(1)


def _identified_by(text: str, contexts: Contexts) -> Iterator[Span]:
    """`IDENTIFIED BY 'new' REPLACE 'old'`. In prose, as in "identified by its number", it takes quotes."""
    for found in _IDENTIFIED.finditer(text):
        context = contexts.at(found.start(), found.start() + 1)
        lead: re.Match[str] | None = found
        while lead:
            bare = None if context.kind in ("text", "data") else _WORD_VALUE.match(text, lead.end())
            if span := _group(_QUOTED_VALUE.match(text, lead.end(), context.end) or bare):
                yield span
            lead = _OLD_PASSWORD.match(text, span[1]) if span and lead is found else None


def _group(match: re.Match[str] | None) -> Span | None:
    return match.span(match.lastindex) if match and match.lastindex else None
