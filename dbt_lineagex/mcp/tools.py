"""The tools. An agent reads their docstrings, and their answers are the command line's text."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.edit.references.search import column_references
from dbt_lineagex.edit.references.text import references_lines
from dbt_lineagex.mcp.latest import LatestLineage
from dbt_lineagex.mcp.lookup import describe_lines, search_lines
from dbt_lineagex.mcp.pages import page_of
from dbt_lineagex.mcp.review import review_lines
from dbt_lineagex.outputs.answer_text import impact_lines, newer_file_lines, tagged_lines
from dbt_lineagex.outputs.check_text import check_lines
from dbt_lineagex.outputs.trace_text import trace_lines
from dbt_lineagex.query.name_search import noting_newer_files
from dbt_lineagex.query.trace import laid_out

Page = Annotated[int, Field(ge=1, description="Which page of a long answer.")]
ColumnText = Annotated[str, Field(description="As in orders.total, in any letter case.")]
Select = Annotated[str, Field(description="Only these: a name, a path or a dbt selector such as tag:daily.")]


class Tools:
    def __init__(self, latest: LatestLineage) -> None:
        self._latest = latest
        self._last_review: tuple[list[str], list[str]] = [], []
        """Its arguments and its lines, so that turning a page doesn't run dbt again."""

    def search(self, query: str, page: Page = 1) -> str:
        """Find models, sources, columns, metrics and exposures by words in their names, descriptions or tags.

        Start here if you don't know the exact name.
        """
        graph = self._latest.graph()
        newer = graph.newer_files()
        return page_of([*search_lines(graph.lineage, query), *newer_file_lines(newer)], page, newer)

    def describe(self, name: str, page: Page = 1) -> str:
        """Show a model's or source's files, parents, readers and columns, as in `orders`.

        Or one column's type, description, formula, tests and neighbours, as in `orders.total`.
        """
        graph = self._latest.graph()
        newer = graph.newer_files()
        with noting_newer_files(lambda: newer):
            lines = describe_lines(graph.lineage, name)
        return page_of([*lines, *newer_file_lines(newer)], page, newer)

    def trace(
        self, column: ColumnText, rows: bool = False, through_views: bool = False, page: Page = 1
    ) -> str:
        """Show where a column or metric comes from, back to the sources, with each formula, file and line.

        `rows` adds the filters, joins and groupings that decide its rows. `through_views` shows only
        the columns of stored tables.
        """
        graph = self._latest.graph()
        trace = laid_out(graph.trace(column, through_views=through_views), graph.lineage)
        return page_of(trace_lines(trace, rows=rows), page, trace.newer_files, trace.gaps)

    def impact(self, column: ColumnText, page: Page = 1) -> str:
        """List the columns, models, tests and exposures that a change to a column reaches, and why.

        Ask before you change or drop one. A model, a path or a dbt selector stands for all its columns.
        """
        impact = self._latest.graph().impact(column)
        return page_of(impact_lines(impact), page, impact.newer_files, impact.gaps)

    def references(self, column: ColumnText, page: Page = 1) -> str:
        """List every file, line and position that names a column: SQL, YAML, tests, config and metrics.

        It follows stars and CTEs, and leaves out other columns of the same name. Use it to plan an edit.
        """
        answer = column_references(self._latest.file, column)
        return page_of(references_lines(answer), page, answer.newer_files, answer.gaps)

    def check(self, select: Select = "", page: Page = 1) -> str:
        """Find what will not build, with file and line, as of the last dbt run or compile.

        To judge edits that are not compiled yet, use `review`.
        """
        check = self._latest.graph().check(select=select or ())
        *findings, verdict = check_lines(check)
        return page_of([verdict, "", *findings], page, check.newer_files)

    def tagged(self, tag: str, select: Select = "", page: Page = 1) -> str:
        """List where the values of tagged columns end up: copied, derived, hashed or aggregated.

        `tag` is a tag such as pii, a meta key, or key=value.
        """
        tagged = self._latest.graph().tagged(tag, select=select or ())
        return page_of(tagged_lines(tagged), page, tagged.newer_files, tagged.gaps)

    async def review(
        self,
        base: Annotated[str, Field(description="A git ref. HEAD reviews just what is uncommitted.")] = "HEAD",
        target: Annotated[str, Field(description="dbt's target, if not the profile's default.")] = "",
        dry_run: Annotated[
            bool, Field(description="Ask the warehouse whether the edits would build.")
        ] = True,
        sql: Annotated[str, Field(description="Without dbt: the file or folder of plain SQL.")] = "",
        page: Page = 1,
    ) -> str:
        """Review the working tree against a git ref by meaning: what changes downstream, and what breaks.

        Call it after you edit. The verdict is none, additive, changes or breaks. It compiles copies of
        the project, so it takes as long as `dbt compile` does. It builds nothing.
        """
        arguments = [f"--target={target}"] if target else []
        arguments += [] if dry_run else ["--no-dry-run"]
        arguments += [f"--sql={sql}", f"--dialect={self._latest.graph().lineage.dialect}"] if sql else []
        arguments += ["--", base]
        if page == 1:
            self._last_review = arguments, await review_lines(self._latest.project_dir(), arguments)
        elif arguments != self._last_review[0]:
            raise InputError("Later pages are of the last review; ask for page 1 first.")
        return page_of(self._last_review[1], page)
