"""Two teams' exports. What each column reaches was worked out from the files."""

import pytest

from catalog import Catalog
from tests.shared_data import shared

STATISTICS, LIVE = "Chatsky statistics dashboard", "ADS-B Live"
JAPAN, MAP = "OpenSky Live Aircraft Tracking — Japan", "OpenSky Live Map — Japan"
SLOT, TOPIC = "Current topic slot [bar chart]", "Current topic [time series bar chart]"
# Besides the dataset's column of the same name.
REACHED = {
    "test.chatsky_node_stats.prev_flow": {"Transition layout", STATISTICS},
    "test.chatsky_node_stats.prev_label": {
        *("Transition counts", "Transition layout", "Transition ratio [chord]", STATISTICS)
    },
    "test.chatsky_node_stats.node_label": {
        *("Node visit ratio monitor", "Node visits [ratio]", "Node visits [sunburst]", STATISTICS)
    },
    # Every chart has it as its time column, but only these plot it, and none sets a range.
    "test.chatsky_node_stats.start_time": {
        *("Flow visit ratio monitor", "Node visit ratio monitor", "Service load [users]"),
        STATISTICS,
    },
    "test.chatsky_node_stats.request_id": {"Node Visits", STATISTICS},
    "test.chatsky_node_stats.data": set(),
    "test.chatsky_stats.data": {
        *(SLOT, TOPIC, "Rating slot [line chart]", "Requests", "Responses", "Table", STATISTICS)
    },
    # TOPIC has this name only as the label of its own SQL.
    "test.chatsky_stats.context_id": {"Requests", "Responses", "Table", STATISTICS},
    "test.chatsky_final_nodes.node_label": {"Terminal labels", STATISTICS},
    # The filter "User id" lists its one chart as in scope, but that has moved to another tab.
    "test.chatsky_final_nodes.context_id": set(),
    "silver_ch.fact_state_snapshots.velocity_mps": {"Speed vs altitude", JAPAN},
    "silver_ch.fact_state_snapshots.region": {"Speed vs altitude", MAP, JAPAN},
    "silver_ch.fact_state_snapshots.snapshot_time": {MAP, JAPAN},
    "silver_ch.fact_state_snapshots.origin_country": {JAPAN},
    "gold_ch.anomalies.baro_altitude_m": {"Anomaly Map", "Recent Anomalies", JAPAN},
    "gold_ch.anomalies.latitude": set(),
    "public.mv_live_counts.aircraft": {
        *("SUM(aircraft)", "Airborne Now", "Military Now", "Helicopters Now"),
        *("Aircraft by Airline", LIVE),
    },
    "public.mv_live_counts.val": {"Aircraft by Airline", LIVE},
    "public.mv_current_aircraft.typecode": {"Live Aircraft Map", LIVE},
    "public.mv_current_aircraft.squawk": set(),
}


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("home")) as catalog:
        catalog.sync(superset=shared("bi/superset"))
        yield catalog


@pytest.mark.parametrize("column", REACHED)
def test_a_column_reaches_exactly_these_fields_charts_and_dashboards(synced, column):
    hits = synced.impact(column).hits
    assert sorted(hit.node.name for hit in hits) == sorted({column.split(".")[2], *REACHED[column]})
    assert all(hit.certain for hit in hits)


def test_every_field_is_certain(synced):
    fields = synced.coverage().fields
    assert (fields.total, fields.certain) == (93, 93)  # 83 columns and 10 metrics


def test_only_the_tables_are_unknown(synced):
    findings = synced.findings()
    assert [each.code for each in findings] == ["unresolved-reference"] * 9


def test_the_answers_are_the_same_on_neo4j(neo4j_catalog):
    neo4j_catalog.sync(superset=shared("bi/superset"))
    for column, names in REACHED.items():
        hits = neo4j_catalog.impact(column).hits
        assert {hit.node.name for hit in hits} == {column.split(".")[2], *names}
