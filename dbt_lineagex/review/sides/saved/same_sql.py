"""Tell whether a saved node was made from some SQL, although its text is masked or left out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from dbt_lineagex.data.hashes import sql_hash
from dbt_lineagex.data.lineage import Node, Span
from dbt_lineagex.sql.secrets import find_secrets, mask, overwritten
from dbt_lineagex.sql.traits import Traits

_MOST_SECRETS_TRIED_APART = 6
_STARS = re.compile(r"\*{3,}")


def was_made_from(node: Node, sql: str, traits: Traits) -> bool:
    if any(sql_hash(masked) == node.sql_hash for masked in _maskings(sql, find_secrets(sql, traits))):
        return True
    # The first release wrote a star for each character, and took some things for secrets that are none.
    masks = [found.span() for found in _STARS.finditer(node.sql)]
    return len(sql) == len(node.sql) and _starred(sql, masks) == node.sql


def _maskings(sql: str, secrets: Sequence[Span]) -> Iterator[str]:
    """Every way in which a release may have masked it. An earlier one found fewer secrets."""
    sizes = range(len(secrets) + 1) if len(secrets) <= _MOST_SECRETS_TRIED_APART else (0, len(secrets))
    for some in (chosen for size in sizes for chosen in combinations(secrets, size)):
        yield from (overwritten(sql, some), _starred(sql, some))


def _starred(sql: str, spans: Sequence[Span]) -> str:
    for start, end in spans:
        sql = sql[:start] + re.sub(".", "*", sql[start:end]) + sql[end:]
    return sql


def with_secrets_of(sql: str, masked: str, traits: Traits) -> str:
    """Edited SQL is taken to have kept its secrets, if it has as many. A note says that this is unsure."""
    secrets, masks = find_secrets(sql, traits), find_secrets(masked, traits)
    for (start, end), secret in reversed(
        [*zip(masks, secrets, strict=True)] if len(masks) == len(secrets) else []
    ):
        if not masked[start:end].strip("*\n"):
            masked = masked[:start] + sql[slice(*secret)] + masked[end:]
    return masked


def in_other_target(sql: str, qualifiers: Mapping[str, str]) -> str:
    """With these databases and schemas, by their lower-case names, in place of its own."""

    def other(found: re.Match[str]) -> str:
        name = qualifiers[found[0].lower()]
        return name.lower() if found[0].islower() else name

    names = "|".join(map(re.escape, qualifiers))
    return re.sub(rf"""(?<![\w$-])(?:{names})(?=["`\]]?\.)""", other, sql, flags=re.I) if names else sql


def lasting_name(node: Node) -> str:
    """What a node is called in every target, and whether or not a secret in its id is masked."""
    return node.about.dbt_ids[0] if node.about.dbt_ids else mask(node.id)
