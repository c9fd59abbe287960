"""sqlglot's parsers as plain Python. A compiled one can't be subclassed, but its source ships beside it."""

from __future__ import annotations

import builtins
import importlib.util
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

import sqlglot

if TYPE_CHECKING:
    from sqlglot.parser import Parser as _Parser
else:
    _Parser = object


class ParserLayer(_Parser):
    """Methods to lay over an interpreted parser, which needn't be loaded until they are wanted."""


@cache
def interpreted(name: str) -> Any:
    """A module of sqlglot's, loaded again under a private name if it is compiled."""
    module = importlib.import_module(name)
    path = Path(module.__file__ or "")
    if path.suffix == ".py":
        return module
    source = path.with_name(f"{name.rpartition('.')[2]}.py")
    spec = importlib.util.spec_from_file_location(f"{__name__}.{name}", source)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
    spec.loader.exec_module(module)
    return module


def _import(name: str, *arguments: Any) -> ModuleType | SimpleNamespace:
    """A dialect's parser must extend the interpreted base parser, however it imports that."""
    wanted = arguments[2] or ()
    if name == "sqlglot.parser" or name.startswith("sqlglot.parsers."):
        module: ModuleType = interpreted(name)
        return module
    if name == "sqlglot" and "parser" in wanted:
        return SimpleNamespace(**{**vars(sqlglot), "parser": interpreted("sqlglot.parser")})
    return __import__(name, *arguments)
