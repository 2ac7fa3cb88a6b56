"""Small meshes for column lineage, each contract written in a line or two."""

import yaml

from catalog.questions.pii.report import qualified


def contract(fields, source=None, more="", unknown_fields="drop"):
    """`fields` is such as `id:int email+pii+hash`; `source` is a table; `more` is YAML."""
    body = {"model": {"fields": [_field(word) for word in fields.split()]}}
    if source:
        body["source"] = {"type": "table", "path": f"table:d.{source}"}
    return (
        body | {"schema_policy": {"unknown_fields": unknown_fields}} | (yaml.safe_load(more) or {})
    )


def write_mesh(folder, **contracts):
    folder.mkdir(exist_ok=True)
    for name, body in contracts.items():
        info = {"table_name": name, "domain": "d"} | body.get("info", {})
        text = yaml.safe_dump({"version": "1.0.0"} | body | {"info": info}, sort_keys=False)
        (folder / f"{name}.yaml").write_text(text)
    return folder


def reached(answer):
    """Each hit as `table.column` or its name, with `?` if it is only possibly reached."""
    return {qualified(hit.node) + "?" * (not hit.certain) for hit in answer.hits}


def _field(word):
    declaration, *flags = word.split("+")
    name, _, type_ = declaration.partition(":")
    field = {"name": name, "type": type_ or "string"}
    for flag in flags:
        field |= {flag: True} if flag in ("pii", "required") else {"masking": flag}
    return field
