"""The schema: the root fields of every module, joined."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import strawberry
from strawberry.extensions import ParserCache, ValidationCache
from strawberry.tools import merge_types

from catalog import api
from catalog.api import nodes  # noqa: F401  (registers the type of each kind of node)
from catalog.api.context import Cohort
from catalog.api.plain_lists import PlainListExecutor
from catalog.api.staleness import Mutation

_CACHED_QUERIES = 256


class _Schema(strawberry.Schema):
    def process_errors(self, *_: Any, **__: Any) -> None:
        """Users' mistakes are not logged; `execute` logs the errors that are ours."""


def _roots() -> tuple[type, ...]:
    modules = (
        import_module(f"catalog.api.{m.name}")
        for m in iter_modules(api.__path__)
        if m.name not in ("schema", "execute", "server", "serve")
    )
    return tuple(
        dict.fromkeys(
            v
            for m in modules
            for k, v in vars(m).items()
            if k.endswith("Query") and hasattr(v, "__strawberry_definition__")
        )
    )


schema = _Schema(
    query=merge_types("Query", _roots()),
    mutation=Mutation,
    execution_context_class=PlainListExecutor,
    types=list(Cohort.types.values()),
    extensions=[lambda: ParserCache(_CACHED_QUERIES), lambda: ValidationCache(_CACHED_QUERIES)],
)
