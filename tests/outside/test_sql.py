"""`idlewise query` against DuckDB, on made-up runs with NULLs, ties, empty groups and repeated keys.

IDLEWISE_SQL_SEEDS=20 tries the seeds 0 to 19, and IDLEWISE_SQL_SEEDS=100:120 tries 100 to 119. Each has its own rows
and its own queries.
"""

import csv
import datetime
import decimal
import json
import math
import os
import random
import re
import subprocess

import duckdb
import pytest
from sql_cases import CONSTRUCTS, FAILING, REFUSED, WRITTEN
from sql_grammar import Writer, with_tables

SEEDS = range(*map(int, os.environ.get("IDLEWISE_SQL_SEEDS", "1").split(":")))
RANDOM_QUERIES = 150
LONGEST_SQL = 32 << 10
ROWS = 36
LABELS = ["", "", "build", "build", "Build", "test-1", "test-linux", "a b.c", "100%", "élan-É", "straße", "12", "a\\b"]


def made_up_runs(seed):
    pick = random.Random(seed).choice
    for task in range(ROWS):
        pool = pick(["p/a", "p/a", "p/b", "p/b", "q"]) if task > 1 else ["lone", "idle"][task]
        scheduled = datetime.datetime(2024, 12, 29) + datetime.timedelta(hours=pick([0, 5, 23, 54, 54, 71, 72, 900]))
        started = scheduled + datetime.timedelta(seconds=pick([0, 0.5, 1.5, 2.5, 49, 49, 98, 3599.75]))
        resolved = started + datetime.timedelta(seconds=pick([0.25, 1.5, 49, 60, 60, 147, 7200]))
        # One pool has no values but NULL to aggregate, and any other run may not have started.
        has_run = pool != "idle" and pick([True] * 5 + [False])
        yield {
            "pool": pool,
            "task_id": f"t{task:02}",
            "run_id": pick([0, 0, 1, 2]),
            "label": pick(LABELS),
            "scheduled": f"{scheduled.isoformat()}Z",
            "started": f"{started.isoformat()}Z" if has_run else "",
            "resolved": f"{resolved.isoformat()}Z" if has_run else "",
            "worker_id": f"w{task}" if has_run else "",
            "priority": pick(["", "", -7, -1, 0, 1, 1, 2, 3, 15]) if pool != "idle" else "",
            "retries": pick(["", 0, 0, 1, 2]),
            "size": pick(["", "small", "small", "large"]),
        }


class Engines:
    """The same rows in both."""

    def __init__(self, idlewise, folder, seed):
        self.command = [idlewise.project / "target/debug/idlewise", "query", "--quiet", "--param", "least=1"]
        self.runs = folder / "runs.csv"
        rows = list(made_up_runs(seed))
        with self.runs.open("w", newline="", encoding="utf-8") as file:
            table = csv.DictWriter(file, rows[0])
            table.writeheader()
            table.writerows(rows)
        self.duckdb = duckdb.connect(config={"threads": 1})
        self.duckdb.sql(f"""
            CREATE TABLE runs AS SELECT pool, worker_id, task_id, run_id::BIGINT AS run_id, label,
                scheduled::TIMESTAMP AS scheduled, started::TIMESTAMP AS started, resolved::TIMESTAMP AS resolved,
                epoch(resolved::TIMESTAMP - started::TIMESTAMP) AS duration_s,
                epoch(started::TIMESTAMP - scheduled::TIMESTAMP) AS wait_s, NULL::TEXT AS state,
                NULL::TEXT AS reason_resolved, priority::BIGINT AS priority, size, NULL::TEXT AS builder,
                retries::BIGINT AS retries, NULL::VARCHAR AS labels
            FROM read_csv('{self.runs}', all_varchar = true)""")

    def ask(self, sql):
        return subprocess.run([*self.command, "--format", "json", sql, self.runs], capture_output=True, text=True)

    def truth(self, sql):
        return [list(map(as_printed, row)) for row in self.duckdb.sql(sql.replace("$least", "'1'")).fetchall()]

    def fault(self, sql, is_ordered, expected):
        done = self.ask(sql)
        if done.returncode != 0:
            return f"{sql}\n  was refused: {done.stderr}"
        rows = [list(row.values()) for row in json.loads(done.stdout)["rows"]]
        if len(rows) != len(expected):
            return f"{sql}\n  gave {len(rows)} rows for DuckDB's {len(expected)}"
        if not is_ordered:
            rows, expected = sorted(rows, key=roughly), sorted(expected, key=roughly)
        for row in rows:
            rivals = expected[:1] if is_ordered else expected
            place = next((place for place, other in enumerate(rivals) if is_same(row, other)), None)
            if place is None:
                return f"{sql}\n  gave   {row}\n  DuckDB {expected[0]}"
            del expected[place]
        return None


def as_printed(value):
    """A value of DuckDB's, as docs/sql.md says that it is printed."""
    match value:
        case datetime.datetime():
            return value.isoformat(timespec="milliseconds").removesuffix(".000") + "Z"
        case datetime.date():
            return value.isoformat()
        case datetime.timedelta():
            return value.total_seconds()
        case float() | decimal.Decimal():
            return float(value) if math.isfinite(value) else None
    return value


def roughly(row):
    return [f"{value + 0.0:.3f}" if type(value) in (int, float) else repr(value) for value in row]


def is_same(row, truth):
    def is_close(value, true):
        # DuckDB takes a part of a time that is always NULL for a float, and so makes floats of the integers beside it.
        if type(true) is float and type(value) in (int, float):
            return math.isclose(value, true, rel_tol=1e-12, abs_tol=1.1e-6)
        return type(value) is type(true) and value == true

    return len(row) == len(truth) and all(map(is_close, row, truth))


def generated(engines, seed):
    """Each query, whether it fixes the order of its rows, and DuckDB's rows."""
    writer = Writer(seed)
    cases = [(sql, False, engines.truth(sql)) for sql in map(with_tables, writer.every_form())]
    drawn, failures = [], 0
    while len(drawn) < RANDOM_QUERIES:
        sql, is_ordered = writer.whole_query()
        if len(with_tables(sql).encode()) > LONGEST_SQL:
            continue
        try:
            rows = engines.truth(with_tables(sql))
        except duckdb.Error:
            # It fails on a few, as when one of its 32-bit integers overflows.
            failures += 1
            assert failures < RANDOM_QUERIES / 4
            continue
        # Random conditions often leave nothing, and an empty answer shows little.
        if rows or writer.chance(0.1):
            drawn.append((with_tables(sql), is_ordered, rows))
    return cases + drawn


@pytest.fixture(scope="module")
def engines(idlewise, tmp_path_factory):
    return Engines(idlewise, tmp_path_factory.mktemp("sql"), 0)


@pytest.fixture(scope="module")
def compared(engines):
    """The text of the queries that are compared by default, and in which DuckDB finds something."""
    return "\n".join([sql for sql, _, rows in generated(engines, 0) if rows] + list(filter(engines.truth, WRITTEN)))


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_queries_get_duckdbs_answer(idlewise, tmp_path, seed):
    engines = Engines(idlewise, tmp_path, seed)
    cases = generated(engines, seed)
    faults = [fault for case in cases if (fault := engines.fault(*case))]
    print(f"seed {seed}: {len(cases)} queries compared, {len(faults)} disagree")
    assert not faults, "\n".join(sorted(faults, key=len))


@pytest.mark.parametrize("sql", WRITTEN)
def test_what_an_analyst_types_gets_duckdbs_answer(engines, sql):
    is_ordered = re.search(r"ORDER BY [^()]*$", sql) is not None
    assert engines.fault(sql, is_ordered, engines.truth(sql)) is None


@pytest.mark.parametrize(("sql", "named"), REFUSED)
def test_the_rest_is_refused_by_name_with_a_next_step(engines, sql, named):
    done = engines.ask(sql)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.search(rf"(?s){re.escape(named)}.*: \w", " ".join(done.stderr.split())), done.stderr


@pytest.mark.parametrize(("sql", "reason"), FAILING)
def test_a_value_that_has_no_right_answer_fails_the_query(engines, sql, reason):
    done = engines.ask(sql)
    assert (done.returncode, done.stdout) == (1, "")
    assert reason in " ".join(done.stderr.split())


def offered(engines, sql):
    """What the refusal of something unknown lists."""
    names = " ".join(engines.ask(sql).stderr.split()).split("use one of ")[1].split(", ")
    assert len(names) > 5
    return names


def test_every_function_is_compared_and_documented(idlewise, engines, compared):
    names = offered(engines, "SELECT unknown_function(1)")
    page = (idlewise.project / "docs/sql.md").read_text()
    assert [name for name in names if not re.search(rf"\b{name}\(", compared)] == []
    assert [name for name in names if not re.search(rf"`{name}[`(]", page)] == []


def test_every_unit_and_format_is_compared(engines, compared):
    for call in ["date_part('@', started)", "date_trunc('@', started)", "date_diff('@', started, started)"]:
        units = offered(engines, f"SELECT {call} FROM runs")
        assert [unit for unit in units if call.split(",")[0].replace("@", unit) not in compared] == []
    codes = offered(engines, "SELECT strftime(started, '%@') FROM runs")
    assert [code for code in codes if not re.search(rf"strftime\([^\n']*'[^']*{code}", compared)] == []


def test_every_construct_that_the_checker_takes_is_compared(idlewise, compared):
    files = [file for file in (idlewise.project / "src/query/check").glob("*.rs") if file.name != "refused.rs"]
    allowed = set()
    for source in (file.read_text() for file in files):
        for syntax in re.findall(r"\w+", " ".join(re.findall(r"use sqlparser::ast::([^;]*);", source))):
            allowed.update(re.findall(rf"\b{syntax}::[A-Z]\w+", source))
    assert allowed == set(CONSTRUCTS)
    assert [name for name, pattern in CONSTRUCTS.items() if not re.search(pattern, compared)] == []
