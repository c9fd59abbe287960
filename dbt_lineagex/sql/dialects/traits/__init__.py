"""How dialects differ, as data. This package doesn't import sqlglot, so a fully cached run needn't."""

from dbt_lineagex.sql.dialects.traits.definition import Precedence, Traits
from dbt_lineagex.sql.dialects.traits.table import DIALECTS, find_traits, traits_of

__all__ = ["DIALECTS", "Precedence", "Traits", "find_traits", "traits_of"]
