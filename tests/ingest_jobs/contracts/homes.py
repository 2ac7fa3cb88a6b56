"""Writes contracts for the command line to run, and searches a home folder's bytes."""

from zipfile import ZipFile

import yaml


def contract(mesh, name, fields, **parts):
    """Without a `source`, it reads `in/NAME/`. A field is a name, or a name and its mask."""
    model = [
        {"name": each, "type": "string"}
        if isinstance(each, str)
        else {"name": each[0], "type": "string", "pii": True, "masking": each[1] or "none"}
        for each in fields
    ]
    data = {
        "version": "1.0.0",
        "info": {"title": name, "table_name": name, "domain": "d"},
        "source": {"type": "landing", "path": f"in/{name}/", "load_mode": "incremental"},
        "lineage": {"enabled": True},
        "model": {"fields": model},
    }
    mesh.mkdir(exist_ok=True)
    (mesh / f"{name}.yaml").write_text(yaml.safe_dump(data | parts))


def table(name):
    return {"type": "table", "path": f"table:d.{name}", "load_mode": "incremental"}


def arrive(mesh, name, text):
    path = mesh / "in" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def holding(place, values):
    """The names of the files in a folder or a zip archive that hold any of the values."""
    if place.is_file():
        with ZipFile(place) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
    else:
        paths = filter(lambda path: path.is_file(), place.rglob("*"))
        files = {path.relative_to(place).as_posix(): path.read_bytes() for path in paths}
    return {name for name, data in files.items() if any(v.encode() in data for v in values)}
