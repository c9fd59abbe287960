"""Small dbt-like projects, without dbt."""

from dbt_lineagex.analyze.project import analyze
from dbt_lineagex.data.lineage import About
from dbt_lineagex.data.project import Declaration, Name, Project, StoredColumn, StoredTable
from dbt_lineagex.outputs.redaction import Redactor
from dbt_lineagex.sql.dialects import traits_of


def project_of(models, tables=None, dialect="postgres"):
    """`models` maps `schema.name` to SQL; `tables` to column names ("a b c") or to a dict of their types."""
    traits = traits_of(dialect)

    def name(text):
        return Name(*("", "", *(traits.stored(part, False) for part in text.split(".")))[-3:])

    def columns(listed):
        typed = dict.fromkeys(listed.split(), "") if isinstance(listed, str) else listed
        return tuple(StoredColumn(traits.stored(column, False), type_) for column, type_ in typed.items())

    def declare(kind, text, sql=None):
        short = text.split(".")[-1]
        about = About((f"{kind}.{text}",), path=f"models/{short}.sql" if sql else "", selector=short)
        return Declaration(f"{kind}.{text}", kind, name(text), about, sql)

    tables = tables or {}
    declarations = [declare("model", text, sql) for text, sql in models.items()]
    declarations += [declare("source", text) for text in tables if text not in models]
    catalog = tuple(StoredTable(name(text), columns(listed)) for text, listed in tables.items())
    return Project(dialect, declarations=tuple(declarations), catalog=catalog)


def lineage_of(models, tables=None, dialect="postgres", **options):
    return analyze(project_of(models, tables, dialect), **options)


def without_sql(lineage):
    return Redactor(lineage.dialect, include_sql=False).lineage(lineage)
