"""A dataset as a model: its columns and metrics, over a table or over SQL of its own."""

import re
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace
from sqlglot import exp

from catalog.model import platforms
from catalog.model.address import Address
from catalog.model.ids import fold
from catalog.sources.bi.model import ANY, ROWS, Field, Link, Model, Use
from catalog.sources.bi.native_sql import Query, dialect_of
from catalog.sources.superset import jinja
from catalog.sources.superset.assets import Column, Database, Dataset, Metric, item_of, mapping
from catalog.sql.relation import Derivation
from catalog.sql.templates import UNSET

# A password may hold any character. The exception is a port, with an @ in the query.
_LOGIN = re.compile(r"(?<=://)[^:/]*:(?!\d+/[^@]*\?).*@", re.DOTALL)
_OWN_ROWS = "superset_dataset"  # stands for the dataset's table or SQL in a query that we trace


class DatasetModel:
    """Builds `model`, and says what the names and the SQL in a chart on it use."""

    def __init__(
        self, dataset: Dataset, database: Database | None, others: Mapping[int, Dataset]
    ) -> None:
        """`others` are the datasets by their ids, as Jinja's `dataset(7)` names them."""
        self.dataset, self.link = dataset, Link("dataset", str(dataset.uuid))
        self.columns = {each.column_name: each for each in dataset.columns}
        self._keys = _keys([*dataset.columns, *dataset.metrics])
        self._stored = {fold(e.column_name): e for e in dataset.columns if not _formula(e)}
        self._server = _server(dataset, database)
        self._dialect = dialect_of(self._server)
        sql = (dataset.sql or "").strip()
        self._doubt = jinja.REASON if jinja.has_jinja(sql) else None
        texts = self._renderings(sql) if sql else []
        self._queries = [Query(each, self._server, self._doubt) for each in texts]
        self._called = [
            Use(key, Link("dataset", str(other.uuid)), Derivation.COMPUTED, self._doubt)
            for other in filter(None, map(others.get, jinja.datasets_called(sql)))
            for key in _keys([*other.columns, *other.metrics]).values()
        ]
        self._table = replace(self._server, table=_as_stored(dataset.table_name, self._server))
        opaque = self._doubt or next((each.opaque for each in self._queries if each.opaque), None)
        self.model = Model(
            **item_of(dataset, dataset.table_name),
            uses=_without_placeholders(self._rows()),
            fields=[*map(self._column_field, dataset.columns), *map(self._metric, dataset.metrics)],
            opaque=opaque if database else "its database is not in the export",
        )

    def key_of(self, name: str, *, is_metric: bool) -> str | None:
        return self._keys.get((is_metric, name))

    def uses_of(self, sql: str) -> list[Use]:
        """What an expression reads. It sees the stored columns, and no calculated one or metric."""
        doubt = jinja.REASON if jinja.has_jinja(sql) else None
        name = "virtual_table" if self._queries else self.dataset.table_name
        alias = exp.to_identifier(name, quoted=True).sql(self._dialect)
        uses = []
        for text in self._renderings(sql):
            query = Query(f"SELECT {text}\nFROM {_OWN_ROWS} AS {alias}", self._server, doubt)
            inputs = [each for column in query.relation.everything() for each in column.inputs]
            for use in [*query.uses(inputs), *query.rows]:
                is_own = isinstance(use.of, Address) and fold(use.of.table) == _OWN_ROWS
                uses += self._own(use) if is_own else [use]
            if reason := doubt or query.opaque:
                uses += self._from_source(Use(ANY, None, Derivation.COMPUTED, reason))
        called = (self.key_of(each, is_metric=True) for each in jinja.metrics_called(sql))
        uses += (Use(key, self.link, Derivation.COMPUTED, doubt) for key in called if key)
        return _without_placeholders(uses)

    def _own(self, use: Use) -> list[Use]:
        if column := self._stored.get(fold(use.name)):
            return [replace(use, name=self._keys[False, column.column_name], of=self.link)]
        return [] if use.name == ROWS else self._from_source(use)

    def _from_source(self, use: Use) -> list[Use]:
        """A use of a column of the dataset's table or SQL, as uses of what that comes from."""
        if not self._queries:
            return [replace(use, of=self._table)]
        if use.name == ANY:
            tables = (table for each in self._queries for table in each.tables)
            return [replace(use, of=each) for each in tables] + self._called
        found = [each for query in self._queries for each in query.column(use.name) or ()]
        found += self._called
        return [
            replace(
                each,
                how=each.how if use.how is Derivation.COPIED else _through(each.how, use.how),
                doubt=each.doubt or use.doubt,
                optional=each.optional or use.optional,
            )
            for each in found
        ]

    def _rows(self) -> Iterator[Use]:
        if not self._queries:
            yield Use(ROWS, self._table)
        for query in self._queries:
            yield from (replace(each, doubt=each.doubt or self._doubt) for each in query.whole)
        yield from self._called

    def _column_field(self, column: Column) -> Field:
        name, formula = column.column_name, _formula(column)
        uses = self.uses_of(formula) if formula else self._from_source(Use(name))
        is_gone = self._queries and all(each.column(name) is None for each in self._queries)
        return Field(
            key=self._keys[False, name],
            name=column.verbose_name or name,
            uses=_without_placeholders(uses),
            role="calculated column" if formula else "column",
            formula=formula,
            type=column.type,
            description=column.description,
            opaque="the dataset's SQL has no such column" if is_gone and not formula else None,
        )

    def _metric(self, metric: Metric) -> Field:
        return Field(
            key=self._keys[True, metric.metric_name],
            name=metric.verbose_name or metric.metric_name,
            uses=self.uses_of(metric.expression),
            role="metric",
            formula=metric.expression,
            description=metric.description,
        )

    def _renderings(self, sql: str) -> list[str]:
        return jinja.renderings(sql, mapping(self.dataset.template_params), self._dialect)


def _formula(column: Column) -> str | None:
    return (column.expression or "").strip() or None


def _through(inner: Derivation, outer: Derivation) -> Derivation:
    return outer if inner.gives_value else inner


def _keys(fields: Iterable[Column | Metric]) -> dict[tuple[bool, str], str]:
    """Superset lets a column and a metric have one name, and two names differ only in case."""
    keys, taken = {}, set()
    for each in fields:
        is_metric = isinstance(each, Metric)
        key = name = each.metric_name if isinstance(each, Metric) else each.column_name
        while fold(key) in taken or key in (ANY, ROWS):
            key += " (metric)" if is_metric else " (column)"
        keys[is_metric, name] = key
        taken.add(fold(key))
    return keys


def _server(dataset: Dataset, database: Database | None) -> Address:
    """Where the dataset's names are looked up."""
    url = _LOGIN.sub("", database.sqlalchemy_uri.strip()) if database else ""
    given = Address.from_url(url) if "://" in url else Address()
    # Exports that are kept in git have placeholders.
    host, name, schema = ("" if "{" in e else e for e in (given.host, given.database, given.schema))
    name = _as_stored(dataset.catalog or name, given)
    schema = _as_stored(dataset.schema or schema, given)
    return Address.of(given.platform, host, name, schema or platforms.rules(given.platform).schema)


def _as_stored(name: str, server: Address) -> str:
    """SQLAlchemy gives in lower case the names that Snowflake and Oracle store in upper case."""
    is_upper = platforms.rules(server.platform).case == "upper" and name.islower()
    return name.upper() if is_upper else name


def _without_placeholders(uses: Iterable[Use]) -> list[Use]:
    """A schema that Jinja chooses may be any. A table or a column that it chooses has no name."""
    kept = []
    for use in uses:
        if isinstance(table := use.of, Address):
            name, schema, last = ("" if "${" in each else each for each in table.parts)
            if not last:
                continue
            use = replace(use, of=replace(table, database=name, schema=schema))
        if not UNSET.search(use.name):
            kept.append(use)
    return list(dict.fromkeys(kept))
