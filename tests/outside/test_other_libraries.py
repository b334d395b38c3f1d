"""Files that other software writes for idlewise, or reads from it."""

import csv
import datetime
import gzip
import shutil
import subprocess

import duckdb
import fastavro
import pyarrow
import pyarrow.parquet
import pytest
import yaml


@pytest.fixture
def events(idlewise):
    with gzip.open(idlewise.fleet / "worker_metrics.csv.gz", "rt") as text:
        rows = [{key: value or None for key, value in row.items()} for row in csv.DictReader(text)]
    for row in rows:
        row["timestamp"] = datetime.datetime.fromisoformat(row["timestamp"].replace(" UTC", "+00:00"))
        row["runId"] = row["runId"] and int(row["runId"])
    return rows


@pytest.mark.parametrize("codec", ["snappy", "gzip", "zstd", "brotli", "none"])
@pytest.mark.parametrize("int96", [False, True])
def test_pyarrow_s_parquet_gives_the_figures_of_the_csv(idlewise, events, tmp_path, codec, int96):
    table = pyarrow.Table.from_pylist(events).append_column("extra", pyarrow.array([[1, 2]] * len(events)))
    pyarrow.parquet.write_table(table, tmp_path / "events", compression=codec, use_deprecated_int96_timestamps=int96)
    assert idlewise.waste(tmp_path) == idlewise.waste(idlewise.fleet / "worker_metrics.csv.gz")


@pytest.mark.parametrize(
    "kind", ["int16", "uint8", "uint64", "float32", pyarrow.decimal128(38, 9), pyarrow.decimal256(76, 38), "binary"]
)
def test_a_parquet_number_of_any_type_is_read(idlewise, tmp_path, kind):
    lengths = pyarrow.array(["180", None]).cast(kind)
    started = pyarrow.array([datetime.datetime(2025, 3, 3)] * 2, pyarrow.timestamp("ns"))
    columns = {"pool": ["p"] * 2, "task_id": ["a", "b"], "worker_id": ["w", "x"], "sampled": [False] * 2}
    table = pyarrow.table(columns | {"started": started, "duration_s": lengths})
    pyarrow.parquet.write_table(table, tmp_path / "runs")
    assert idlewise.json("waste", tmp_path)["pools"][0]["hours"]["task_at_least"] == 0.05


@pytest.mark.parametrize("codec", ["snappy", "deflate", "null"])
@pytest.mark.parametrize("logical", [False, True])
def test_fastavro_s_avro_gives_the_figures_of_the_csv(idlewise, events, tmp_path, codec, logical):
    kinds = {"timestamp": {"type": "long", "logicalType": "timestamp-micros"} if logical else "long", "runId": "long"}
    fields = [{"name": name, "type": ["null", kinds.get(name, "string")]} for name in events[0]]
    rows = [row | {"timestamp": int(row["timestamp"].timestamp()) * 10**6} for row in events]
    with (tmp_path / "events").open("wb") as out:
        fastavro.writer(out, {"type": "record", "name": "Root", "fields": fields}, rows, codec=codec)
    assert idlewise.waste(tmp_path) == idlewise.waste(idlewise.fleet / "worker_metrics.csv.gz")


def test_duckdb_reads_a_store_as_it_is(idlewise, tmp_path):
    added = idlewise.json("ingest", idlewise.fleet, "--store", tmp_path)["added"]
    for table, time in [("events", "timestamp"), ("runs", "scheduled")]:
        misfiled = f"count(*) FILTER (day != ({time} AT TIME ZONE 'UTC')::DATE)"
        sql = f"SELECT count(*), {misfiled} FROM read_parquet('{tmp_path}/{table}/*/*.parquet')"
        assert duckdb.sql(sql).fetchall() == [(added[table], 0)]


def test_the_benchmark_s_duckdb_query_agrees(idlewise):
    sql = (idlewise.project / "benches/phases.sql").read_text()
    theirs = duckdb.execute(sql, {"archives": f"{idlewise.fleet}/papertrail/*/*.gz"}).fetchall()
    ours = idlewise.waste(idlewise.fleet / "papertrail")[0]["hours"]
    assert {phase: hours for _, phase, hours in theirs} == pytest.approx(
        {phase: hours for phase, hours in ours.items() if phase not in ("total", "unknown", "offline")}, abs=1e-4
    )


def test_the_patch_applies_and_changes_only_the_advised_values(idlewise, tmp_path):
    pools = shutil.copy(idlewise.fleet / "worker-pools.yml", tmp_path / "worker-pools.yml")
    expected = yaml.safe_load(pools.read_text())
    advice = {pool["pool"]: pool["changes"][0]["to"] for pool in idlewise.json("recommend", idlewise.fleet)["pools"]}
    diff = idlewise.run("recommend", idlewise.fleet, "--patch", "worker-pools.yml", cwd=tmp_path)
    subprocess.run(["patch", "-p1"], input=diff, text=True, cwd=tmp_path, check=True)

    windows, linux, build = (entry["config"] for entry in expected["pools"])
    windows["worker-config"] = {"genericWorker": {"config": {"numberOfTasksToRun": 1}}}
    by_job = {"test": advice["demo/linux-test"], "default": 900}
    linux["worker-config"] = {"shutdown": {"afterIdleSeconds": {"by-job": by_job}}}
    build["worker-config"]["genericWorker"]["config"]["idleTimeoutSecs"] = advice["demo/linux-build"]
    assert yaml.safe_load(pools.read_text()) == expected
    assert "# caches are dear to fill" in pools.read_text()
