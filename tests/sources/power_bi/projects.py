"""Writes small Power BI projects, laid out as Power BI Desktop saves them."""

import json
from textwrap import dedent, indent

from catalog.model import ids
from catalog.model.kinds import NodeKind

SERVER = 'PostgreSQL.Database("db", "shop")'


def from_shop(name):
    return f'{SERVER}{{[Schema="public", Item="{name}"]}}[Data]'


def block(code, depth):
    return "\n" + indent(dedent(code).strip(), "\t" * depth) + "\n"


def table(name, code, *columns, kind="m", more="", **measures):
    """A column is its name, or `name: source`, or `name = formula`."""
    text = f"table '{name}'\n"
    for each in columns:
        column, is_calculated, formula = each.partition(" = ")
        column, _, source = column.partition(": ")
        text += f"\tcolumn '{column}'"
        text += f" = {formula}\n" if is_calculated else f"\n\t\tsourceColumn: {source or column}\n"
    for measure, formula in measures.items():
        text += f"\tmeasure '{measure}' ={block(formula, 3)}\t\tformatString: 0\n"
    if code:
        text += f"\tpartition p = {kind}\n\t\tmode: import\n\t\tsource ={block(code, 4)}"
    return text + (block(more, 1) if more else "")


def query(name, code):
    return f"expression '{name}' ={block(code, 2)}"


def relationship(many, one, *options, name=None):
    lines = [f"fromColumn: {many}", f"toColumn: {one}", *options]
    return f"relationship '{name or many}'\n" + "".join(f"\t{each}\n" for each in lines)


def write(folder, files):
    for name, content in files.items():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return folder


def write_model(folder, *parts, name="Shop"):
    files = {f"definition/tables/{number}.tmdl": each for number, each in enumerate(parts)}
    files |= {"definition.pbism": {"version": "4.0"}, "definition/model.tmdl": "model Model\n"}
    return write(folder / f"{name}.SemanticModel", files)


def of(name, key="Entity"):
    return {"Expression": {"SourceRef": {key: name}}}


def field(text):
    """`Table.Column`, or `[Measure]`."""
    if not isinstance(text, str):
        return text
    if text.startswith("["):
        return {"Measure": {**of("Orders"), "Property": text[1:-1]}}
    entity, name = text.split(".")
    return {"Column": {**of(entity), "Property": name}}


def card(text, *kept):
    """A filter, which is only offered unless it keeps some values."""
    entity, name = text.split(".")
    condition = {
        "Expressions": [{"Column": {**of("t", "Source"), "Property": name}}],
        "Values": [[{"Literal": {"Value": f"'{each}'"}}] for each in kept],
    }
    rule = {"From": [{"Name": "t", "Entity": entity}], "Where": [{"Condition": {"In": condition}}]}
    return {"field": field(text), **({"filter": rule} if kept else {})}


def visual(*fields, type="barChart", filters=(), sort=None, objects=None):
    return locals()


def write_report(folder, pages, *, one_file=False, name="Weekly", model=None, **more):
    """`pages` has each page's visuals by title. `more`: `filters`, `page_filters`, `measures`."""
    added = [{"name": n, "expression": each} for n, each in more.get("measures", {}).items()]
    extension = {"name": "extension", "entities": [{"name": "Orders", "measures": added}]}
    files = (_one_file if one_file else _folders)(
        pages, more.get("filters", []), more.get("page_filters", {}), extension
    )
    reference = model or {"byPath": {"path": "../Shop.SemanticModel"}}
    files["definition.pbir"] = {"version": "4.0", "datasetReference": reference}
    return write(folder / f"{name}.Report", files)


def _title(text):
    return {"title": [{"properties": {"text": {"expr": {"Literal": {"Value": f"'{text}'"}}}}}]}


def _folders(pages, filters, page_filters, extension):
    files = {
        "definition/report.json": {"filterConfig": {"filters": filters}},
        "definition/reportExtensions.json": extension,
    }
    for page, visuals in pages.items():
        config = {"filters": page_filters.get(page, [])}
        files[f"definition/pages/{page}/page.json"] = {"name": page, "filterConfig": config}
        for title, it in visuals.items():
            shown = {"Y": {"projections": [{"field": field(each)} for each in it["fields"]]}}
            order = {"sort": [{"field": field(it["sort"])}] if it["sort"] else []}
            files[f"definition/pages/{page}/visuals/{title}/visual.json"] = {
                "name": title,
                "filterConfig": {"filters": it["filters"]},
                "visual": {
                    "visualType": it["type"],
                    "query": {"queryState": shown, "sortDefinition": order},
                    "objects": it["objects"],
                    "visualContainerObjects": _title(title),
                },
            }
    return files


def _one_file(pages, filters, page_filters, extension):
    def container(title, it):
        order = [{"Expression": field(it["sort"])}] if it["sort"] else []
        single = {
            "visualType": it["type"],
            "prototypeQuery": {"Select": [field(each) for each in it["fields"]], "OrderBy": order},
            "objects": it["objects"],
            "vcObjects": _title(title),
        }
        config = {"name": title, "singleVisual": single}
        return {"config": json.dumps(config), "filters": json.dumps(it["filters"])}

    sections = [
        {
            "name": page,
            "filters": json.dumps(page_filters.get(page, [])),
            "visualContainers": [container(*each) for each in visuals.items()],
        }
        for page, visuals in pages.items()
    ]
    config = json.dumps({"modelExtensions": [extension]})
    return {"report.json": {"config": config, "filters": json.dumps(filters), "sections": sections}}


def field_id(key, model="Shop"):
    return ids.column(f"consumer:power_bi/semantic_model/{model.lower()}", key)


def marked(hit, name):
    return name + "?" * (not hit.certain)


def reached(answer, type_="chart"):
    """The hits of one type. A possible one has a question mark."""
    return {marked(e, e.node.name) for e in answer.hits if e.node.props.get("type") == type_}


def source_columns(answer):
    """As `table.column`."""
    return {
        marked(each, ".".join(each.node.qualified_name.split(".")[-2:]))
        for each in answer.hits
        if each.node.kind is NodeKind.COLUMN and "power_bi" not in each.id
    }
