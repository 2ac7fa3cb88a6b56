"""Finds the contracts in a repository."""

import re
from collections.abc import Iterator
from pathlib import Path

from catalog.model import platforms
from catalog.olc.layout import REGISTRY_FILES, SUFFIXES, is_contract, is_odcs
from catalog.olc.yaml_file import TextFile
from catalog.sources.discovery import Found, Repository

_SERVER_TYPE = re.compile(r"""\btype:\s*["']?(\w+)""")


def discover(repository: Repository) -> Iterator[Found]:
    texts = (
        TextFile(each, each.name, each.name, repository.head(each))
        for each in repository.files(*SUFFIXES)
        if not each.name.startswith(".")
    )
    contracts = {each.path: each for each in texts if is_contract(each)}
    registries = [e for e in repository.files(*REGISTRY_FILES) if e.name.lower() in REGISTRY_FILES]

    def is_whole(folder: Path, files: list[Path]) -> bool:
        """Other tools' YAML would each be a finding, so a folder of folders must have none."""
        is_home = any(each.parent == folder for each in files)
        return is_home or repository.holds_only(folder, files, *SUFFIXES)

    for place, files in repository.places({*contracts, *registries}, is_whole):
        own = [contracts[each] for each in files if each in contracts]
        odcs = list(filter(is_odcs, own))
        counts = {"OLC": len(own) - len(odcs), "ODCS": len(odcs)}
        note = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
        types = {platforms.canonical(it) for e in odcs for it in _SERVER_TYPE.findall(e.text)}
        servers = {each for each in types if platforms.rules(each) != platforms.Platform()}
        servers -= platforms.STORAGE
        platform = servers.pop() if len(servers) == 1 else None
        yield Found({"mesh": place}, f"Contracts: {note or 'none yet'}.", platform=platform)
