"""Semantic models and the reports on them, in terms that fit every BI tool."""

from msgspec import Struct

from catalog.model.address import Address
from catalog.model.findings import Finding
from catalog.sql.relation import Derivation, Reveals

ANY = "*"  # as a `Use.name`: every column or field
ROWS = ""  # as a `Use.name`: none of them, only the rows, as in a count


class File(Struct, frozen=True):
    """A file, a spreadsheet or a web address that a report reads."""

    path: str
    part: str | None = None  # a sheet or a range
    type: str = "file"


class Link(Struct, frozen=True):
    """A model or a report of the same tool, in any file or source, by its `type` and `key`."""

    type: str
    key: str


class Use(Struct, frozen=True):
    """That a column or a field is read.

    Attributes:
        name: The column, or the field's `key`; or `ANY`, or `ROWS`.
        of: What has it. None is the model that the reader is in, or a report's `model`.
        how: Whether its value is taken, or it only filters, joins or groups rows.
        doubt: Why it is only possibly read.
        optional: It is read only if it exists, so its absence is no finding.
        inferred: Its `doubt` stays even where the `optional` column is known to exist.
        reveals: How much of its value can be seen in the result.
        expression: What is made of it, where that is not the reader's own formula.
        table: With `ANY` or `ROWS` of a model: only this `Table` of it. Without it, `ROWS` means
            those of its `base`, or else of all its tables.
        logic: A fingerprint of what is done with it on the way. See `logic.with_logic`.
    """

    name: str
    of: Address | File | Link | None = None
    how: Derivation = Derivation.COPIED
    doubt: str | None = None
    optional: bool = False
    reveals: Reveals = Reveals.VALUE
    expression: str | None = None
    table: str | None = None
    logic: str = ""
    inferred: bool = False


class Field(Struct, kw_only=True):
    """A column, a dimension, a measure or a parameter. One that uses nothing is a constant."""

    key: str  # unique in its model, in any letter case; what reports refer to it by
    name: str | None = None  # as the tool shows it, if that is not the key
    uses: list[Use] = []
    table: str | None = None  # the `Table` whose rows it has; a measure over fields needs none
    role: str | None = None  # the tool's word, such as `measure` or `dimension`
    formula: str | None = None
    logic: str = ""  # a fingerprint of what the formula and the uses do not show
    type: str | None = None
    description: str | None = None
    hidden: bool = False
    opaque: str | None = None  # why it may read any column that its table, or its model, reads
    url: str | None = None
    file: str | None = None  # if not its model's
    line: int | None = None


class Table(Struct):
    """A part of a model that has rows of its own. It is no node."""

    key: str
    uses: list[Use] = []  # what decides its rows, and the `ROWS` of what it is read from


class Join(Struct):
    """A join or a relationship. It bears on whatever uses fields from both of its sides."""

    tables: tuple[str, str]
    uses: list[Use]
    doubt: str | None = None


class Item(Struct, kw_only=True):
    """What becomes a Consumer, whose id is `consumer:<platform>/<type>/<key>`."""

    type: str  # the tool's word: semantic_model, data_source, explore, chart, sheet, dashboard…
    key: str  # unique among the tool's items of this type, and stable
    name: str | None = None  # as the tool shows it, if that is not the key
    uses: list[Use] = []
    logic: str = ""  # a fingerprint of what the uses do not show, such as a filter's values
    description: str | None = None
    owners: list[str] = []  # email addresses, or names of teams
    tags: list[str] = []
    url: str | None = None
    other_urls: list[str] = []  # by which a contract or an exposure may name it
    other_keys: list[str] = []  # by which a `Link` may name it
    opaque: str | None = None  # why it may read any column or field of what it reads
    file: str | None = None
    line: int | None = None

    @property
    def link(self) -> Link:
        return Link(self.type, self.key)


class Model(Item, kw_only=True):
    """A semantic model, a data source, a dataset or an explore.

    Its `uses` bear on every field: a data source's filters, or the WHERE of its SQL.
    """

    fields: list[Field] = []
    tables: list[Table] = []
    joins: list[Join] = []
    needs: list[Use] = []  # without which it fails to load, though they bear on no field
    base: str | None = None  # the table from which every query starts, as in an explore
    complete: bool = True  # False: it may have more fields, so a missing one is no error


class Report(Item, kw_only=True):
    """A chart, a sheet, a page, a report or a dashboard.

    Its `uses` are its own. A filter that changes the charts on it belongs in their `uses` too.
    """

    model: Link | None = None
    shows: list[Link] = []  # the reports that are placed on it


class Content(Struct):
    """What changes together, such as one workbook."""

    models: list[Model] = []
    reports: list[Report] = []
    findings: list[Finding] = []
    # Models that other units declare. Without them, which joins a report crosses is not known.
    context: list[Model] = []
