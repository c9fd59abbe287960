from dbt_lineagex.sql.syntax import Syntax
from dbt_lineagex.sql.traits import Traits

TERADATA = Traits(
    "teradata",
    syntax=Syntax(as_copies_table=True, select_into=False),
    has_databases=False,
    alias_in_select="column",
    alias_in_where="column",
    lossy_text_casts=True,
    synonyms="INT = INTEGER",
    truth_values=False,
    omitted_values=True,
    clauses_in_any_order=True,
)
