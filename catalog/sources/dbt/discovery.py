"""Finds the dbt projects in a repository."""

import re
from collections.abc import Iterator

from catalog.model import platforms
from catalog.sources.dbt.target import find_manifest
from catalog.sources.discovery import Found, Repository

_ADAPTER = re.compile(r'"adapter_type":\s*"(\w+)"')


def discover(repository: Repository) -> Iterator[Found]:
    projects = [each.parent for each in repository.files("dbt_project.yml")]
    targets = [
        each
        for each in repository.files("manifest.json", "manifest.json.gz")
        if not any(map(each.is_relative_to, projects))
        and "dbt_schema_version" in repository.head(each)
    ]
    for place in (*projects, *targets):
        manifest = find_manifest(place)
        adapter = _ADAPTER.search(repository.head(manifest)) if manifest else None
        needs = None if manifest else "run `dbt docs generate` there, which writes its manifest"
        platform = platforms.canonical(adapter[1]) if adapter else None
        yield Found({"dbt": place}, "A dbt project.", needs, platform)
