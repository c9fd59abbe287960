"""Check the syntax of Flink's CREATE TABLE. Its columns are read elsewhere, as in every dialect."""

from __future__ import annotations

from sqlglot import exp

from dbt_lineagex.sql.parser.strict_values import ValueParser

_LIKE_STRATEGIES = ("INCLUDING", "EXCLUDING", "OVERWRITING")
_LIKE_FEATURES = "ALL CONSTRAINTS DISTRIBUTION GENERATED METADATA OPTIONS PARTITIONS WATERMARKS"


class FlinkTableParser(ValueParser):
    def create_table(self) -> exp.Create:
        """The word CREATE has been passed."""
        self.take("OR REPLACE")
        self.take("TEMPORARY")
        self.expect("TABLE")
        self.take("IF NOT EXISTS")
        table = self.table_name()
        parts = self.wrapped(self._table_part) if self.sees("(") else []
        while self._curr:
            self._clause()
        return exp.Create(this=exp.Schema(this=table, expressions=parts), kind="TABLE")

    def _table_part(self) -> exp.Expr:
        """A column's definition, or else just the columns that the part names."""
        if self.take("WATERMARK FOR"):
            column = self.need(self._parse_column(), "a column")
            self.expect("AS")
            return exp.Tuple(expressions=[column, self.value()])
        if self._key():
            key = exp.Tuple(expressions=[exp.Column(this=name) for name in self.names()])
            self._enforcement()
            return key
        return exp.Tuple() if self.take("PERIOD FOR SYSTEM_TIME") else self._column()

    def _column(self) -> exp.ColumnDef:
        column = exp.ColumnDef(this=self.name())
        if self.take("AS"):
            column.set("constraints", [exp.ComputedColumnConstraint(this=self.value())])
        else:
            self.data_type()
        if self.take("METADATA"):
            if self.take("FROM"):
                self.string()
            self.take("VIRTUAL")
        if self._key():
            self._enforcement()
        if self.take("COMMENT"):
            self.string()
        return column

    def _key(self) -> bool:
        if self.take("CONSTRAINT"):
            self.name()
        return self.take("PRIMARY KEY") or self.take("UNIQUE")

    def _enforcement(self) -> None:
        self.take("NOT")
        self.take("ENFORCED")

    def _clause(self) -> None:
        if self.take("COMMENT"):
            self.string()
        elif self.take("WITH"):
            self.wrapped(self._option)
        elif self.take("LIKE"):
            self._like()
        elif self.take("PARTITIONED BY"):
            self.skip_brackets()
        elif self.take("DISTRIBUTED"):
            self._distribution()
        elif self.take("USING CONNECTION"):
            self.table_name()
        else:
            self.fail("COMMENT, DISTRIBUTED, PARTITIONED BY, WITH or LIKE")

    def _option(self) -> exp.Expr | None:
        if self.sees(")"):
            return None
        self.string()
        self.expect("=")
        return self.string()

    def _distribution(self) -> None:
        if self.take("BY"):
            self.choice(("HASH", "RANGE"))
            self.names()
        if self.take("INTO"):
            self.need(self._parse_number(), "a number")
            self.expect("BUCKETS")

    def _like(self) -> None:
        self.table_name()
        if self.take("("):
            while self.choice(_LIKE_STRATEGIES):
                if not self.choice(_LIKE_FEATURES.split()):
                    self.fail(f"one of {_LIKE_FEATURES.replace(' ', ', ')}")
                self.take(",")
            self.expect(")")
