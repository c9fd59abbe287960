"""Tell whether a saved node was made from some SQL, although its text is masked or left out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from dbt_lineagex.data.hashes import sql_hash
from dbt_lineagex.data.lineage import Lineage, Node, Span
from dbt_lineagex.data.project import Name
from dbt_lineagex.review.sides.side import Side
from dbt_lineagex.sql.dialects import traits_of
from dbt_lineagex.sql.normalise import tokens_hash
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


def has_same_tokens(node: Node, sql: str, traits: Traits) -> bool:
    """Whether it was made from this SQL, but perhaps for comments, layout and letter case."""
    return was_made_from(node, sql, traits) or node.tokens_hash == tokens_hash(sql, traits.syntax)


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
    if len(masks) != len(secrets):
        return masked
    for (start, end), secret in reversed([*zip(masks, secrets, strict=True)]):
        if not masked[start:end].strip("*\n"):
            masked = masked[:start] + sql[slice(*secret)] + masked[end:]
    return masked


def other_qualifiers(names: Iterable[tuple[Name, Name]]) -> dict[str, str]:
    """For `in_other_target`, from each relation's name now and its name then."""
    parts = (
        pair for now, then in names for pair in ((now.database, then.database), (now.schema, then.schema))
    )
    return {now.lower(): then for now, then in parts if now and now != then}


def unchanged_sql(
    saved: Lineage, head: Side, is_same: Callable[[Node, str, Traits], bool] = was_made_from
) -> dict[str, str]:
    """By dbt id, the head's SQL for each model that was saved with the same, as it was in that target."""
    traits, declared = traits_of(saved.dialect), head.project.by_dbt_id()
    twins = [(node, declared[name]) for node in saved.nodes if (name := lasting_name(node)) in declared]
    qualifiers = other_qualifiers((twin.name, Name(n.database, n.schema, n.name)) for n, twin in twins)
    found = {}
    for node, twin in twins:
        forms = filter(None, (twin.sql, head.incremental.get(twin.key)))
        texts = (sql for form in forms for sql in (form, in_other_target(form, qualifiers)))
        if same := next((sql for sql in texts if is_same(node, sql, traits)), ""):
            found[twin.key] = same
    return found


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
