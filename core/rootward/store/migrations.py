"""The schema. A released migration never changes: add one, and raise FORMAT_VERSION."""

import sqlite3

from sqlite_utils import Database, Migrations

migrations = Migrations("rootward")


def migrate(connection: sqlite3.Connection) -> None:
    migrations.apply(Database(connection, execute_plugins=False))


@migrations()
def create_trace_tables(db: Database) -> None:
    """A narrow row for each trace, keyed by order of arrival, and its steps as one JSON value."""
    db.executescript("""
        CREATE TABLE state (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
        INSERT INTO state VALUES ('revision', 0);
        CREATE TABLE traces (
            position INTEGER PRIMARY KEY,
            arrived_at REAL NOT NULL,
            succeeded INTEGER NOT NULL,
            ended_well INTEGER NOT NULL,
            failed_steps INTEGER NOT NULL,
            step_count INTEGER NOT NULL,
            score REAL,
            duration_ms NUMERIC NOT NULL,
            created_at REAL NOT NULL,
            partial INTEGER NOT NULL,
            goal_rank REAL NOT NULL,
            score_source TEXT NOT NULL,
            trace_id TEXT NOT NULL UNIQUE,
            session_id TEXT NOT NULL,
            model TEXT NOT NULL,
            version TEXT NOT NULL,
            goal TEXT NOT NULL
        );
        CREATE TABLE steps (position INTEGER PRIMARY KEY, json TEXT NOT NULL);
        CREATE TABLE findings (
            finding INTEGER PRIMARY KEY,
            finding_id TEXT NOT NULL UNIQUE,
            category TEXT NOT NULL,
            tool_name TEXT NOT NULL,
            signature TEXT NOT NULL
        );
        CREATE TABLE causes (
            position INTEGER,
            finding INTEGER,
            confidence REAL NOT NULL,
            downstream INTEGER NOT NULL,
            succeeded INTEGER NOT NULL,
            PRIMARY KEY (position, finding)
        ) WITHOUT ROWID;
        CREATE INDEX causes_by_finding ON causes (finding, position);
        CREATE TABLE trace_counts (
            position INTEGER PRIMARY KEY,
            traces INTEGER, succeeded INTEGER, scored INTEGER, score REAL, duration_ms REAL,
            first_time REAL, last_time REAL, last_arrival REAL
        );
        CREATE TABLE cause_counts (
            position INTEGER, finding INTEGER,
            traces INTEGER, succeeded INTEGER, confidence REAL, downstream INTEGER,
            PRIMARY KEY (position, finding)
        ) WITHOUT ROWID;
        CREATE TABLE patterns (finding_id TEXT PRIMARY KEY, finding TEXT, positions TEXT);
    """)


@migrations()
def create_proposal_tables(db: Database) -> None:
    db.table("proposals").create(
        {"proposal_id": str, "status": str, "proposal": str, "ledger": bytes}, pk="proposal_id"
    )
    db.table("proposals").create_index(["status"])
    db.table("exposures").create(
        {"proposal_id": str, "position": int}, pk=("proposal_id", "position")
    )
    db.table("cycles").create({"id": int, "cycle": str}, pk="id")
    db.table("audit").create(
        {"at": float, "who": str, "action": str, "proposal_id": str, "why": str, "position": int}
    )


@migrations()
def create_public_views(db: Database) -> None:
    db.create_view(
        "execution_traces",
        """SELECT trace_id, session_id, goal, score AS success_score, model AS model_used,
            duration_ms AS total_duration_ms,
            coalesce(nullif(created_at, 0), arrived_at) AS created_at
        FROM traces""",
    )
    db.create_view(
        "trace_steps",
        """SELECT json_extract(step.value, '$[1]') AS step_id, trace_id,
            json_extract(step.value, '$[2]') AS parent_id, step.key AS seq,
            json_extract(step.value, '$[0]') AS tool_name,
            json_extract(step.value, '$[3]') AS input_summary,
            json_extract(step.value, '$[4]') AS output_summary,
            json_extract(step.value, '$[5]') AS status,
            json_extract(step.value, '$[6]') AS error_detail,
            json_extract(step.value, '$[7]') AS duration_ms,
            json_extract(step.value, '$[8]') AS ts,
            coalesce(json_extract(step.value, '$[9]'), '{}') AS metadata_json,
            coalesce(json_extract(step.value, '$[10]'), 'tool') AS kind
        FROM traces JOIN steps USING (position), json_each(steps.json) AS step""",
    )
    columns = [
        *("proposal_id", "finding_id", "optimization_type", "target", "description"),
        *("patch_before", "patch_after", "estimated_impact", "confidence", "failure_category"),
        *("tool_name", "evidence_trace_ids_json", "status", "applied_at"),
        *("metrics_before_json", "metrics_after_json", "created_at"),
    ]
    selected = ", ".join(
        f"json_extract(proposal, '$.{column.removesuffix('_json')}') AS {column}"
        for column in columns
    )
    db.create_view("optimization_proposals", f"SELECT {selected} FROM proposals")
