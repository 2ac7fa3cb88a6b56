#!/usr/bin/env bash
# Install the project with plain pip, away from the checkout, and check that the demo works there.
#
#   scripts/check_install.sh dist/*.whl
#   scripts/check_install.sh "git+file://$PWD"
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
package=$1
[[ -e $package ]] && package=$(realpath "$package")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH LINEAGE_HOME NEO4J_URI LINEAGE_URL

python3 -m venv venv
venv/bin/pip install --quiet --no-compile --constraint "$root/constraints.txt" "$package"
venv/bin/lineage demo --no-serve
venv/bin/lineage impact bronze_orders --json > impact.json
grep -q "Revenue dashboard" impact.json
venv/bin/python - << 'PYTHON'
from fastapi.testclient import TestClient

from catalog import Catalog
from catalog.api.server import create_app
from catalog.store.statements import statement

assert "MATCH" in statement("read/walk_downstream")
client = TestClient(create_app(Catalog()), base_url="http://127.0.0.1")
for path in ("/", "/static/main.js"):
    client.get(path).raise_for_status()
PYTHON
echo "The demo works when installed from $1"
