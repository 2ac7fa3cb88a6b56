"""Makes one unit of each script's edges, and one of each table that the scripts write.

A script is traced by itself. It is traced a second time if it has a question that another
script answers, such as what a procedure reads. Both are skipped while nothing they rest on changes.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from json import detect_encoding
from pathlib import Path

from msgspec import ValidationError, convert, json, to_builtins
from msgspec.structs import replace

from catalog.model.address import Address
from catalog.model.claims import Claims, DeferredUnit, NodeClaim, Unit
from catalog.model.errors import BadInput
from catalog.model.kinds import SourceKind
from catalog.sources.interface import Context
from catalog.sources.scripts.script_file import Answers, ScriptFile
from catalog.sources.scripts.summary import Summary, Written
from catalog.sources.scripts.tables import ScriptTable, is_migration, running_order
from catalog.sql.parse import known_dialect
from catalog.sql.relation import digest
from catalog.sql.session import SqlSession
from catalog.sql.templates import filled

SUFFIXES = (".sql", ".ddl", ".psql", ".pgsql", ".hql", ".bqsql", ".sql.j2", ".sql.jinja")
_NOT_SCRIPTS = ("node_modules", "site-packages", "dbt_packages")


def read_scripts(folder: Path, dialect: str | None, context: Context) -> Claims:
    """What the scripts in a folder say.

    Args:
        folder: It is searched, at any depth. It may be one file.
        dialect: As sqlglot names it. None is plain SQL.
        context: Its `variables` fill the scripts' placeholders.
    """
    scripts = _Scripts(known_dialect(dialect), context, dict(_texts(folder)))
    return Claims(
        SourceKind.SQL,
        scripts.units(),
        location=str(folder.resolve()),
        state=to_builtins(scripts.summaries),
    )


def script_units(name: str, text: str, dialect: str | None) -> dict[str, Unit | DeferredUnit]:
    """What one script says, given its text."""
    return _Scripts(dialect, Context(), {name: text}).units()


def _texts(folder: Path) -> Iterator[tuple[str, str]]:
    if not folder.exists():
        raise BadInput("there is no such file or folder", file=str(folder))
    files = [folder] if folder.is_file() else sorted(_files(folder))
    if not files:
        raise BadInput("it has no .sql file", file=str(folder))
    for file in files:
        name = file.name if file == folder else file.relative_to(folder).as_posix()
        try:
            content = file.read_bytes()
        except OSError as error:
            raise BadInput(f"it cannot be read: {error.strerror}", file=name) from error
        # A stray byte in a comment does no harm, and a statement that has one in a name is a gap.
        yield name, content.decode(detect_encoding(content), "replace").replace("\ufeff", "")


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """A dbt project inside the folder is left to its manifest."""
    try:
        entries = [each for each in folder.iterdir() if not each.name.startswith(".")]
    except OSError as error:
        raise BadInput(f"it cannot be read: {error.strerror}", file=str(folder)) from error
    above = (*above, folder.resolve())
    for each in entries:
        if not each.is_dir():
            yield from [each] if each.name.lower().endswith(SUFFIXES) else []
        elif each.name not in _NOT_SCRIPTS and each.resolve() not in above:
            yield from () if (each / "dbt_project.yml").exists() else _files(each, above)


class _Scripts:
    def __init__(self, dialect: str | None, context: Context, texts: dict[str, str]) -> None:
        self._session = SqlSession(dialect, Address.of(dialect, context.host))
        self._texts = {
            name: filled(texts[name], context.variables, dialect)
            for name in sorted(texts, key=running_order)
        }
        self._traced: dict[str, ScriptFile] = {}
        settings, earlier = (context.version, str(dialect), str(context.host)), _stored(context)
        self.summaries: dict[str, Summary] = {}
        for name, text in self._texts.items():
            content, known = digest(text, *settings), earlier.get(name)
            is_current = known is not None and known.content == content
            self.summaries[name] = known if known and is_current else self._alone(name, content)
        self._offers = self._pooled()
        for name, summary in self.summaries.items():
            if (answers := _digest(self._answers(name))) != summary.answers:
                self._traced.pop(name, None)
                file = self._file(name)
                self.summaries[name] = replace(
                    summary, answers=answers, tables=file.tables(), files=file.files()
                )

    def units(self) -> dict[str, Unit | DeferredUnit]:
        units: dict[str, Unit | DeferredUnit] = {}
        said: defaultdict[str, list[tuple[str, Written]]] = defaultdict(list)
        superseded = self._superseded_routines()
        for name, summary in self.summaries.items():
            for each in summary.tables:
                said[each.address.id].append((name, each))
            units |= {e.id: Unit([NodeClaim.at(e, {"type": "file"})]) for e in summary.files}
        for node, words in said.items():
            table = ScriptTable(words)
            if unit := table.unit():
                units[node] = unit
            for name in table.superseded:
                superseded[name].append(node)
        for name, summary in self.summaries.items():
            fingerprint = digest(summary.content, summary.answers, *superseded[name])
            units[name] = DeferredUnit(fingerprint, partial(self._unit, name, superseded[name]))
        return units

    def _superseded_routines(self) -> defaultdict[str, list[str]]:
        """By the migration that defined them."""
        superseded: defaultdict[str, list[str]] = defaultdict(list)
        defined_in: dict[str, str] = {}
        for name in filter(is_migration, self.summaries):
            for start in self.summaries[name].replaces:
                for signature in [each for each in defined_in if each.startswith(start)]:
                    if (earlier := defined_in.pop(signature)) != name:
                        superseded[earlier].append(signature)
                if start.endswith(";"):
                    defined_in[start] = name
        return superseded

    def _unit(self, name: str, superseded: list[str]) -> Unit:
        return self._file(name).unit(superseded)

    def _alone(self, name: str, content: str) -> Summary:
        file = self._traced[name] = ScriptFile.traced(name, self._texts[name], self._session, {})
        said = file.tables(), file.files(), file.lineage.replaces
        return Summary(content, file.offers(), file.asks(), "", *said)

    def _file(self, name: str) -> ScriptFile:
        if name not in self._traced:
            text, answers = self._texts[name], self._answers(name)
            self._traced[name] = ScriptFile.traced(name, text, self._session, answers)
        return self._traced[name]

    def _pooled(self) -> dict[str, dict[str, list[str | Address]]]:
        """By question, each file's answer."""
        pooled: defaultdict[str, dict[str, list[str | Address]]] = defaultdict(dict)
        for name, summary in self.summaries.items():
            for question, answer in summary.offers.items():
                pooled[question][name] = answer
        return pooled

    def _answers(self, name: str) -> Answers:
        """A table's columns are known only if all the scripts that define it agree."""
        found = {}
        for question in self.summaries[name].asks:
            others = [it for file, it in self._offers.get(question, {}).items() if file != name]
            if others and not question.startswith("columns "):
                found[question] = list(dict.fromkeys(each for it in others for each in it))
            elif others and others[0] and all(each == others[0] for each in others):
                found[question] = others[0]
        return found


def _digest(answers: Answers) -> str:
    return digest(json.encode(answers).decode()) if answers else ""


def _stored(context: Context) -> dict[str, Summary]:
    try:
        return convert(context.state or {}, dict[str, Summary])
    except ValidationError:  # It was kept by another version, and is only a cache.
        return {}
