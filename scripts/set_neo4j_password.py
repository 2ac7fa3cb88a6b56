"""Makes NEO4J_PASSWORD the password of the Neo4j in docker-compose.yml, at every start.

Neo4j's image takes a password only on its first start, and refuses one that holds a slash. So it
starts with FIRST_PASSWORD, and this changes it from the last one that was set.
"""

import os
import sys
from pathlib import Path

from neo4j import GraphDatabase
from neo4j.exceptions import AuthError


def log_in(password: str, statement: str, **parameters: str) -> bool:
    auth = ("neo4j", password)
    with GraphDatabase.driver(os.environ["NEO4J_URI"], auth=auth, telemetry_disabled=True) as db:
        try:
            db.execute_query(statement, parameters, database_="system")
        except AuthError:
            return False
    return True


def main() -> None:
    record, wanted = Path(sys.argv[1]), os.environ["NEO4J_PASSWORD"]
    earlier = [record.read_text()] if record.exists() else []
    change = "ALTER CURRENT USER SET PASSWORD FROM $old TO $new"
    if not log_in(wanted, "SHOW CURRENT USER") and not any(
        log_in(old, change, old=old, new=wanted) for old in (*earlier, os.environ["FIRST_PASSWORD"])
    ):
        sys.exit(
            "Neo4j has a password that was not set here. Start once with it as NEO4J_PASSWORD."
        )
    record.touch(mode=0o600)
    record.write_text(wanted)


if __name__ == "__main__":
    main()
