"""App databases for tests, in each vintage of the schema. The people in them are fictional."""

import json
from contextlib import closing
from uuid import NAMESPACE_DNS, uuid5

import duckdb
import psycopg

OWN = "owner uuid, owner_id uuid, owner_type varchar(50)"
BY = "created_by uuid, updated_by uuid"
AT = "created_at timestamp, updated_at timestamp"
ID = "id uuid PRIMARY KEY"
LOG = 'log_type varchar(50), content text, tool_name varchar(255), data json, "timestamp" timestamp'
ANALYSIS = f"{ID}, title varchar(255), description text, result text, status varchar(50), {AT}"
INSIGHT = f"""{ID}, analysis_id uuid, content text, source_label varchar(255), assumptions text,
    limitations text, insight_metadata json, is_verified bool, is_published bool, {AT}"""
UPLOAD = f"""{ID}, filename varchar(255), original_filename varchar(255), table_name varchar(255),
    schema_name varchar(100), content_type varchar(100), size_bytes int4, row_count int4,
    description text, error_message text, source_url text, status varchar(50),
    source_type varchar(50), file_hash varchar(64), has_pii bool, {AT}"""
PAGE = f"""{ID}, title varchar(255), properties json, content json, source varchar(50),
    source_id varchar(255), parent_id uuid, owner_id varchar(255), owner_type varchar(50), {AT}"""
USER = f"{ID}, name varchar(255), email varchar(255), created_at timestamp"

CURRENT = {
    "users": f"{USER}, hashed_password varchar(255), role varchar(50), status varchar(50), {BY}",
    "user_groups": f"{ID}, name varchar(255), description text, owner_id uuid, {BY}",
    "user_group_members": "user_id uuid, group_id uuid, role_in_group varchar(50)",
    "data_sources": f"{UPLOAD}, {OWN}, {BY}",
    "analyses": f"{ANALYSIS}, analysis_metadata json, notebook json, {OWN}, {BY}",
    "analysis_logs": f"{ID}, analysis_id uuid, {LOG}",
    "insights": f"{INSIGHT}, reviewed_by uuid, {OWN}, {BY}",
    "insight_links": "parent_id uuid, child_id uuid",
    "knowledge_pages": f"{PAGE}, owner uuid, reviewed_by uuid, {BY}",
    "system_settings": "key varchar(255), value json",
}
UPGRADED = {
    table: columns.replace("varchar(255)", "text")
    .replace(" timestamp", " timestamptz")
    .replace(" json", " jsonb")
    for table, columns in CURRENT.items()
}
APRIL_30 = {
    "users": USER,
    "data_sources": f"{UPLOAD}, owner_id uuid",
    "analyses": f"{ANALYSIS}, analysis_metadata json",
    "analysis_logs": CURRENT["analysis_logs"],
    "insights": INSIGHT,
    "knowledge_pages": PAGE,
}
APRIL_23 = {
    "uploaded_files": UPLOAD,
    "missions": f"{ANALYSIS}, mission_metadata json",
    "execution_logs": f"{ID}, mission_id uuid, {LOG}",
}
LINKS_ONLY = {"insights": f"{ID}, content text", "insight_links": CURRENT["insight_links"]}

FORMER_NAMES = {
    "data_sources": "uploaded_files",
    "analyses": "missions",
    "analysis_logs": "execution_logs",
    "analysis_id": "mission_id",
    "analysis_metadata": "mission_metadata",
}
ID_COLUMNS = {"id", "owner", "created_by", "reviewed_by"}

RIDES_SHA256 = "ab" * 32
PASSWORD_HASH = "plain-text-password"
RESULT_ROW = "a-private-result-row"


def uid(name):
    """A row's id, from a name that a test can read."""
    return str(uuid5(NAMESPACE_DNS, f"{name}.example.com"))


class AppDatabase:
    def __init__(self, location, schema=CURRENT):
        self.location = str(location)
        self.is_postgres = self.location.startswith("postgresql://")
        self._schema = schema
        self._waiting = [("CREATE SCHEMA app", ())]
        for table, columns in schema.items():
            columns = columns if self.is_postgres else columns.replace("jsonb", "json")
            self._waiting.append((f"CREATE TABLE {self.table(table)} ({columns})", ()))

    def add(self, table, **row):
        """Adds as much of a row as this vintage can hold. Ids are given as names."""
        table = table if table in self._schema else FORMER_NAMES.get(table)
        if table not in self._schema:
            return self
        columns = {each.split()[0].strip('"') for each in self._schema[table].split(",")}
        values = {}
        for name, value in row.items():
            column = name if name in columns else FORMER_NAMES.get(name)
            if column in columns and value is not None:
                is_id = name in ID_COLUMNS or name.endswith("_id")
                text = json.dumps(value) if isinstance(value, dict | list) else value
                values[f'"{column}"'] = uid(value) if is_id else text
        marks = ", ".join(["%s" if self.is_postgres else "?"] * len(values))
        insert = f"INSERT INTO {self.table(table)} ({', '.join(values)}) VALUES ({marks})"
        self._waiting.append((insert, list(values.values())))
        return self

    def run(self, statement):
        self._waiting.append((statement, ()))
        return self

    def save(self):
        """Commits what was added, and gives the address to read it from."""
        connect = psycopg.connect if self.is_postgres else duckdb.connect
        with closing(connect(self.location)) as connection:
            connection.execute("BEGIN; SET TimeZone = 'UTC'")
            for statement, values in self._waiting:
                connection.execute(statement, values or None)
            connection.commit()
        self._waiting = []
        return self.location

    def table(self, table):
        return f"{'app.' if self.location.endswith('app.duckdb') else ''}app.{table}"


def upload(database, name, table, at="2026-03-01 09:00", **more):
    row = {
        "id": name,
        "filename": f"{uid(name)}.csv",
        "original_filename": "rides.csv",
        "schema_name": "s_manual",
        "table_name": table,
        "status": "completed",
        "source_type": "file",
        "file_hash": uid(name).replace("-", "") * 2,
        "size_bytes": 120,
        "created_at": at,
    }
    return database.add("data_sources", **row | more)


def cell(database, analysis, minute, content, tool="sql", kind="user_query", **more):
    at = f"2026-03-02 10:{minute:02}"
    row = {"log_type": kind, "tool_name": tool, "content": content, "timestamp": at}
    return database.add(
        "analysis_logs", id=f"{analysis}{minute}", analysis_id=analysis, **row, **more
    )


def story(database):
    """An upload and a WFS layer, one analysis of both, and observation → finding → decision."""
    add = database.add
    for name, role in [("ada", "Steward"), ("ben", "Contributor"), ("cy", "Viewer")]:
        person = {"name": name.title(), "email": f"{name}@example.com", "role": role}
        add("users", id=name, **person, status="active", hashed_password=PASSWORD_HASH)
    add("user_groups", id="mobility", name="Mobility", owner_id="ada")
    add("user_group_members", user_id="cy", group_id="mobility", role_in_group="Lead")
    ben = {"owner_id": "ben", "owner_type": "user", "created_by": "ben"}
    upload(database, "rides", "rides_1a2b", file_hash=RIDES_SHA256, has_pii=True, **ben)
    wfs = {"source_url": "https://maps.example.com/geo?apikey=wfs-key", "source_type": "wfs"}
    wfs |= {"schema_name": "s_geo", "original_filename": "city:zones", "file_hash": None}
    upload(database, "zones", "zones", **wfs)

    metadata = {"file_id": uid("rides"), "knowledge_pages": [uid("glossary")]}
    made = {"created_at": "2026-03-02 10:00", "created_by": "ben"}
    study = {"title": "Fares by zone", "analysis_metadata": metadata, "result": RESULT_ROW}
    add("analyses", id="study", **study, owner="mobility", notebook=[RESULT_ROW], **made)
    query = """SELECT z.name, avg(r.fare) FROM s_manual.rides_1a2b r
        JOIN s_geo.zones z ON z.id = r.zone WHERE r.rider <> 'a-private-literal' GROUP BY 1"""
    cell(database, "study", 1, query)
    outputs = {"sql_outputs": [{"type": "table", "data": [RESULT_ROW]}]}
    cell(database, "study", 2, RESULT_ROW, kind="thought", data=outputs)

    made |= {"analysis_id": "study", "insight_metadata": {"appendix": RESULT_ROW}}
    add("insights", id="observation", content="- **Fares** are\nhighest at the airport", **made)
    add("insights", id="finding", content="Airport rides pay for the rest", **made)
    verified = {"is_verified": True, "is_published": True, "reviewed_by": "ada"}
    add("insights", id="decision", content="Add airport drivers", **verified, **made)
    add("insight_links", parent_id="observation", child_id="finding")
    add("insight_links", parent_id="finding", child_id="decision")
    add("knowledge_pages", id="glossary", title="Glossary", source="manual")
    add("knowledge_pages", id="playbook", title="Playbook", source="insight", source_id="decision")
    return database
