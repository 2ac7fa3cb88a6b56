"""A small database, and a model with reports on it, as a tool's reader would describe them."""

from catalog.model.address import Address
from catalog.model.claims import Claims
from catalog.sources.bi.claims import unit_of
from catalog.sources.bi.model import (
    ROWS,
    Content,
    Field,
    File,
    Join,
    Link,
    Model,
    Report,
    Table,
    Use,
)
from catalog.sql.relation import Derivation

SERVER = Address.of("postgres", "db", "shop")
ORDERS, CUSTOMERS = SERVER.table_named("paid_orders"), SERVER.table_named("active_customers")
TARGETS = File("C:\\plans\\targets.xlsx", "2026")
SALES = Link("semantic_model", "Sales")
SUMMED, FILTERS = Derivation.AGGREGATED, Derivation.FILTERS

SQL = """
CREATE TABLE orders (id int, customer_id int, amount numeric, paid bool, test bool, note text);
CREATE TABLE customers (id int, city text, email text, active bool);
CREATE VIEW paid_orders AS SELECT id, customer_id, amount, test, note FROM orders WHERE paid;
CREATE VIEW active_customers AS SELECT id, city, email FROM customers WHERE active;
"""


def stored(table, name, address, column):
    return Field(key=f"{table}[{name}]", name=name, table=table, uses=[Use(column, address)])


def measure(name, formula, *uses):
    return Field(key=name, role="measure", formula=formula, uses=list(uses))


def model(*more, **changes):
    fields = [
        stored("Orders", "Amount", ORDERS, "amount"),
        stored("Orders", "Key", ORDERS, "customer_id"),
        stored("Customers", "Key", CUSTOMERS, "id"),
        stored("Customers", "City", CUSTOMERS, "city"),
        stored("Customers", "Email", CUSTOMERS, "email"),
        stored("Targets", "Goal", TARGETS, "goal"),
        measure("Revenue", "SUM(Orders[Amount])", Use("Orders[Amount]", how=SUMMED)),
        measure("Doubled", "[Revenue] * 2", Use("Revenue", how=Derivation.COMPUTED)),
        measure("Heads", "COUNTROWS(Customers)", Use(ROWS, table="Customers")),
        *more,
    ]
    tables = [
        Table("Orders", [Use(ROWS, ORDERS), Use("test", ORDERS, FILTERS)]),
        Table("Customers", [Use(ROWS, CUSTOMERS)]),
        Table("Targets", [Use(ROWS, TARGETS)]),
    ]
    joins = [Join(("Orders", "Customers"), [Use("Orders[Key]"), Use("Customers[Key]")])]
    given = {"fields": fields, "tables": tables, "joins": joins, "owners": ["bi@example.com"]}
    return Model(type=SALES.type, key=SALES.key, **given | changes)


def chart(name, *uses, **more):
    uses = [Use(each) if isinstance(each, str) else each for each in uses]
    return Report(type="chart", key=f"weekly/{name}", name=name, model=SALES, uses=uses, **more)


def reports(*more, **changes):
    charts = [
        chart("total", "Doubled"),
        chart("by city", "Revenue", "Customers[City]"),
        chart("in Oslo", "Heads", Use("Customers[City]", how=FILTERS)),
        chart("head count", "Heads"),
        chart("contacts", "Customers[Email]"),
        chart("goals", "Targets[Goal]"),
        *more,
    ]
    shown = [each.link for each in charts[:2]]
    given = {"key": "7", "name": "Weekly", "url": "https://bi.example.com/reports/7"} | changes
    return [*charts, Report(type="report", shows=shown, **given)]


def sync_bi(catalog, name="bi", **contents):
    """By default, the model and the reports, each in a unit of its own."""
    contents = contents or {
        "model": Content([model()]),
        "reports": Content(reports=reports(), context=[model()]),
    }
    units = {unit: unit_of("Power BI", content) for unit, content in contents.items()}
    return catalog.sync_claims(Claims("power_bi", units), name, force=True)


def sync_database(catalog, folder, sql=SQL):
    (folder / "shop.sql").write_text(sql)
    catalog.sync(sql=folder / "shop.sql", dialect="postgres", name="db")


def names(answer, type_="chart"):
    """The hits of one type; a possible one has a question mark."""
    hits = [each for each in answer.hits if each.node.props.get("type") == type_]
    return {each.node.name + "?" * (not each.certain) for each in hits}
