"""The Spark job on real Spark, and the BigQuery statements as far as they can be run without BigQuery."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from datetime import date, datetime, timedelta
from pathlib import Path

import duckdb
import pytest
import sqlglot
from sqlglot import exp

QUIRKS = (
    'WORKER_METRICS {"eventType":"instanceBoot","workerPoolId":"q/a","workerId":18446744073709551614,'
    '"timestamp":BOOT000} WORKER_METRICS {"eventType":"workerReady","workerPoolId":"q/a",'
    '"workerId":"18446744073709551614","timestamp":READY} \nWORKER_METRICS {"eventType":"cut\n'
)


def test_waste_on_spark_s_output_equals_waste_on_the_archives(idlewise, tmp_path):
    archives = tmp_path / "archives"
    shutil.copytree(os.environ.get("IDLEWISE_ARCHIVES", idlewise.fleet / "papertrail"), archives)
    # On a day far from the archives' own, these events would be left out as strays.
    boot = int(datetime.fromisoformat(min(archives.glob("dt=*")).name[3:] + "T12:00Z").timestamp())
    quirks = QUIRKS.replace("BOOT", str(boot)).replace("READY", str(boot + 60))
    (archives / "quirks.tsv.gz").write_bytes(gzip.compress(quirks.encode()))
    local = ["--master", "local[2]", "--conf", "spark.ui.enabled=false", "--conf", "spark.driver.host=127.0.0.1"]
    job = [idlewise.project / "queries/spark/events.py", archives, tmp_path / "events", "--files", "3"]
    settings = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable, "TZ": "Asia/Tokyo"}
    submit = Path(sys.executable).with_name("spark-submit")
    done = subprocess.run([submit, *local, *job], env=os.environ | settings, capture_output=True, text=True)
    assert "; 1 were malformed" in done.stdout, done.stderr[-2000:]
    # Only the archives hold the cut line, which makes the tiny pool's figures lower bounds.
    *from_spark, quirky = idlewise.waste(tmp_path / "events")
    *from_archives, bounded = idlewise.waste(archives)
    assert from_spark == from_archives
    assert quirky["hours"]["total"] == bounded["hours"]["total_at_least"]


@pytest.fixture
def export(idlewise, tmp_path):
    """Runs a statement's SELECT on DuckDB, over the fixtures in the shape of Mozilla's tables."""
    database = duckdb.connect()
    database.execute(f"""
        SET TimeZone = 'UTC';
        CREATE TABLE worker_metrics AS FROM '{idlewise.fleet}/worker_metrics.csv.gz';
        CREATE TABLE runs AS FROM '{idlewise.fleet}/task_runs.csv.gz';
        CREATE TABLE task_runs AS SELECT task_id, run_id, worker_id, NULL::TEXT AS worker_group, scheduled, started,
            resolved, 'completed' AS state, reason_resolved, resolved::DATE AS submission_date FROM runs, range(2);
        CREATE TABLE tasks AS SELECT task_id, task_queue_id, {{'label': label}} AS tags,
            DATE '2025-02-25' AS submission_date FROM runs, range(2);
        CREATE TABLE worker_usage AS FROM (VALUES ('A', 'VM-1', DATE '2025-03-04', 3600), ('A', 'old', '2025-01-01', 1))
            AS rows(zone, instance_id, usage_start_date, uptime);
        CREATE TABLE worker_costs AS FROM (VALUES ('a', 'vm-1', DATE '2025-03-04', 1.5), ('a', 'vm-1', '2025-03-04', 1))
            AS rows(zone, instance_id, usage_start_date, total_cost);
    """)

    def run(name):
        text = (idlewise.project / f"queries/bigquery/{name}.sql").read_text()
        # The fixtures lie 52 weeks before the statements' example dates.
        text = re.sub(r"\d{4}-\d\d-\d\d", lambda day: str(date.fromisoformat(day[0]) - timedelta(weeks=52)), text)
        statement = sqlglot.parse_one(text, dialect="bigquery")
        assert isinstance(statement, exp.Export)
        for table in statement.find_all(exp.Table):
            if table.db:
                filtered = {column.name for column in table.parent_select.args["where"].find_all(exp.Column)}
                assert filtered & {"timestamp", "submission_date", "usage_start_date"}
            table.set("db", None)
            table.set("catalog", None)
        database.sql(statement.this.sql(dialect="duckdb")).write_parquet(str(tmp_path / name))
        return tmp_path / name

    return run


def test_the_events_export_gives_the_same_hours(idlewise, export):
    assert idlewise.waste(export("events")) == idlewise.waste(idlewise.fleet / "worker_metrics.csv.gz")


def test_the_runs_export_has_each_run_once_with_its_pool(idlewise, export):
    exported = idlewise.json("waste", export("runs"))
    assert exported["pools"] == idlewise.waste(idlewise.fleet / "task_runs.csv.gz")
    assert exported["inputs"]["repeats"] == 0


def test_the_bills_export_joins_uptime_to_cost(idlewise, export):
    silent = idlewise.json("waste", export("bills"), idlewise.fleet)["billed_but_never_logged"]
    assert silent == {"instances": 1, "uptime_hours": 1, "cost": 2.5, "examples": ["vm-1"]}
