"""Passwords, tokens and keys in text that we are about to store or print.

Nothing is masked on the way in, so a mistake here never changes what is parsed or compared.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from dbt_lineagex.data.lineage import Span
from dbt_lineagex.sql.secrets.finder import find_secrets, is_secret_name
from dbt_lineagex.sql.traits import Traits

__all__ = [
    "MASK",
    "any_secret",
    "find_secrets",
    "holds_secret",
    "mask",
    "mask_setting",
    "mask_values",
    "overwritten",
]

MASK = "***"
"""Of one length for every secret, since the real length would rule out guesses."""


def mask(text: str, traits: Traits | None = None) -> str:
    """`WITH ('password' = 'hunter2')` gives `WITH ('password' = '***')`.

    With `traits` the text is SQL, and what a query compares stays, as in `WHERE token = 'x'`.
    """
    return overwritten(text, find_secrets(text, traits))


def mask_values(value: Any, key: str = "") -> Any:
    """The same for YAML, where a key can make its value a secret: `api_key: abc`, but not `secret: true`."""
    if isinstance(value, dict):
        return {mask(str(name)): mask_values(item, str(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [mask_values(item, key) for item in value]
    if is_secret_name(key) and str(value).lower() not in ("", "none", "yes", "no", "true", "false", "0", "1"):
        return MASK
    return mask(value) if isinstance(value, str) else value


def mask_setting(text: str, key: str = "") -> str:
    """The same for a value of dbt's config, which is JSON if it is a list or a mapping."""
    if (whole := mask_values(text, key)) == MASK or not text.startswith(("{", "[")):
        return str(whole)
    try:
        return json.dumps(mask_values(json.loads(text)), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return str(whole)


def holds_secret(text: str, traits: Traits | None = None) -> bool:
    """Also true once the secret is masked."""
    return bool(find_secrets(text, traits))


def any_secret(texts: Iterable[str], metas: list[dict[str, Any]]) -> bool:
    """In many short texts, such as descriptions, and in the `meta` beside them. One search is far quicker."""
    return holds_secret("\n".join(texts)) or mask_values(metas) != metas


def overwritten(text: str, spans: Iterable[Span]) -> str:
    """The text with a mask for each span. Line breaks stay, so that line numbers still hold."""
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], MASK, "\n" * text.count("\n", start, end)]
        done = end
    return "".join([*pieces, text[done:]])
