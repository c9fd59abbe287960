"""Open a database for reading. Each way of doing so yields a function that runs a query."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote

from dbt_lineagex.data.errors import InputError
from dbt_lineagex.inputs.database.products import DUCKDB, SQLITE, DatabaseProduct
from dbt_lineagex.inputs.database.url import Url


class RunQuery(Protocol):
    def __call__(self, sql: str, schemas: Sequence[str] = ()) -> Sequence[Sequence[Any]]: ...


def connect(product: DatabaseProduct, url: Url, seconds: int) -> AbstractContextManager[RunQuery]:
    """Import the driver now, and connect on entering."""
    if product is SQLITE:
        return _sqlite(_existing_file(product, url))
    if product is DUCKDB:
        _require(product, "duckdb")
        return _duckdb(_existing_file(product, url), url)
    _require(product, "sqlalchemy")
    return _server(_sqlalchemy_engine(product, url, seconds), product, url)


def _require(product: DatabaseProduct, module: str) -> None:
    if not find_spec(module):
        raise InputError(
            f"Connecting to {product.title} needs {module}: pip install 'dbt-lineagex[{product.extra}]'."
        )


def _existing_file(product: DatabaseProduct, url: Url) -> Path:
    if not url.rest.startswith("/") or url.path in ("", ":memory:") or url.path.startswith("md:"):
        raise InputError(f"A {product.title} URL must name a file, as in {url.scheme}:///shop.db.")
    for path in (url.path, unquote(url.path)):
        if os.path.isfile(expanded := os.path.expanduser(path)):
            return Path(expanded)
    raise InputError(f"The {product.title} database {url.path} doesn't exist.")


@contextmanager
def _sqlite(path: Path) -> Iterator[RunQuery]:
    def readable(name: str) -> bool:
        """A view of a dropped table, or a table of an extension, would otherwise fail the whole query."""
        try:
            database.execute("select * from pragma_table_xinfo(?)", [name]).fetchall()
        except sqlite3.OperationalError:
            return False
        return True

    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, timeout=3)) as database:
            database.create_function("readable", 1, readable)
            yield lambda sql, schemas=(): database.execute(sql).fetchall()
    except sqlite3.Error as error:
        raise InputError(f"Can't read the SQLite database {path}: {error}.") from None


@contextmanager
def _duckdb(path: Path, url: Url) -> Iterator[RunQuery]:
    import duckdb

    try:
        # Opening another kind of file would otherwise download the extension that reads it.
        settings: dict[str, Any] = {"autoinstall_known_extensions": False}
        with duckdb.connect(path, read_only=True, config=settings) as database:
            yield lambda sql, schemas=(): database.execute(sql).fetchall()
    except duckdb.Error as error:
        raise InputError(f"Can't read the DuckDB database {path}: {_cause(error, url)}.") from None


def _sqlalchemy_engine(product: DatabaseProduct, url: Url, seconds: int) -> Any:
    import sqlalchemy

    for name, value in product.environment.items():
        os.environ.setdefault(name, value)
    installed = (name for name, module in product.drivers if find_spec(module))
    name = f"{product.drivers[0][0].partition('+')[0]}+{url.driver}" if url.driver else next(installed, "")
    if not name:
        _require(product, product.drivers[0][1])
    try:
        address = sqlalchemy.make_url(url.with_driver(name)).difference_update_query(["connect_timeout"])
        limit = product.timeouts.get(name.partition("+")[2])
        # A second longer than the caller waits, so that the error is the same for every driver.
        arguments = {limit: seconds + 1} if limit else {}
        return sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool, connect_args=arguments)
    except (ImportError, sqlalchemy.exc.NoSuchModuleError):
        raise InputError(
            f"The driver {name} isn't installed. With pip install 'dbt-lineagex[{product.extra}]',"
            f" a plain {url.scheme}:// URL works."
        ) from None
    except (ValueError, TypeError, KeyError, sqlalchemy.exc.ArgumentError):
        # These errors quote the URL, or the piece of it that was taken for a port.
        raise InputError(
            f"The connection URL isn't of the form {url.scheme}://user:password@host:port/database."
        ) from None


@contextmanager
def _server(sqlalchemy_engine: Any, product: DatabaseProduct, url: Url) -> Iterator[RunQuery]:
    import sqlalchemy

    def query(sql: str, schemas: Sequence[str] = ()) -> Sequence[Sequence[Any]]:
        statement = sqlalchemy.text(sql)
        if schemas:
            statement = statement.bindparams(sqlalchemy.bindparam("schemas", list(schemas), expanding=True))
        result = connection.execute(statement)
        return result.all() if result.returns_rows else []

    try:
        # Leaving the block rolls the transaction back.
        with sqlalchemy_engine.connect() as connection:
            yield query
    # A driver raises TypeError or ValueError for an option in the URL that it doesn't know.
    except (sqlalchemy.exc.SQLAlchemyError, OSError, TypeError, ValueError) as error:
        raise InputError(f"Can't read from {product.title}: {_cause(error, url)}.") from None


def _cause(error: BaseException, url: Url) -> str:
    """The first lines of what the driver says, without the SQL and the wrapping that it adds."""
    said = getattr(error, "orig", None) or error
    # PyMySQL and pymssql give a number and a text, the latter as bytes within a tuple.
    last = said.args[-1] if said.args else ""
    last = last[-1] if isinstance(last, tuple) else last
    text = last.decode(errors="replace") if isinstance(last, bytes) else last
    lines = url.scrub(text if isinstance(text, str) else str(said)).splitlines()
    worded = [" ".join(line.split()).rstrip(".:?") for line in lines if len(line.strip()) > 1]
    # PostgreSQL's hints are indented by a tab.
    count = 1 if any(line.startswith("\t") for line in lines) else 3
    return "; ".join(worded[:count]) or type(said).__name__
