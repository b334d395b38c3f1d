"""Times a release build on made-up data, for docs/performance.md.

    python3 benches/run.py DIR [archives growth ingest queries replay resources github pools fixed cluster collect]

`archives`, `github` and `cluster` need DuckDB (pip: duckdb), and `archives` also igzip (Debian: isal).
The data is kept in the folder for next time.
"""

import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from stand_in import BusyGitHub

HERE = Path(__file__).resolve().parent
IDLEWISE = HERE.parent / "target/release/idlewise"
START = 1_740_960_000


class Cost(NamedTuple):
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


def measure(*command: object, rounds: int = 3, threads: int = 0) -> Cost:
    """The median wall time and peak memory of a whole process."""
    costs = []
    for _ in range(rounds):
        began = time.perf_counter()
        settings = os.environ | {"RAYON_NUM_THREADS": str(threads)}
        child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, env=settings)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{command} failed")
        costs.append(Cost(time.perf_counter() - began, usage.ru_maxrss / 1024))
    return Cost(*(statistics.median(figures) for figures in zip(*costs, strict=True)))


def ask(*arguments: object) -> str:
    return subprocess.check_output(
        [str(word) for word in (IDLEWISE, *arguments, "--quiet", "--format=json")], text=True
    )


def fleet(folder: Path, days: int, scale: int, chatter: int) -> Path:
    place = folder / f"fleet-{days}-{scale}-{chatter}"
    if not place.exists():
        size = [f"--days={days}", f"--scale={scale}", f"--chatter={chatter}"]
        subprocess.run([IDLEWISE, "demo", place, *size, "--archives-only", "--no-report"], check=True)
    return place / "fleet"


def events_in(logs: Path) -> int:
    return int(json.loads(ask("waste", logs))["inputs"]["kept"]["events"])


def archives(folder: Path) -> None:
    logs = fleet(folder, 5, 19, 10)
    duckdb = "import duckdb, sys; duckdb.execute(open(sys.argv[1]).read(), {'archives': sys.argv[2]}).fetchall()"
    inflate = 'find "$0" -name "*.gz" | xargs -n 8 -P "$(nproc)" igzip -t'
    print(f"{events_in(logs)} events")
    print("waste:", measure(IDLEWISE, "waste", logs, "--quiet", rounds=5))
    print("report:", measure(IDLEWISE, "report", logs, "--quiet", "--out", folder / "report"))
    print("DuckDB:", measure(sys.executable, "-c", duckdb, HERE / "phases.sql", logs / "*/*.gz"))
    print("inflating alone:", measure("sh", "-c", inflate, logs, rounds=5))
    plain = folder / "plain.tsv"
    subprocess.run(["sh", "-c", 'cat "$0"/*/*.gz | igzip -d > "$1"', logs, plain], check=True)
    for threads in (1, 0):
        cost = measure(IDLEWISE, "waste", plain, "--quiet", threads=threads)
        print(f"one plain file of {plain.stat().st_size / 1e9:.1f} GB, {threads or 'all'} threads:", cost)
    plain.unlink()


def growth(folder: Path) -> None:
    for days in (5, 50):
        logs = fleet(folder, days, 19, 1)
        cost, events = measure(IDLEWISE, "waste", logs, "--quiet"), events_in(logs)
        print(f"waste, {events} events: {cost}, {1e9 * cost.seconds / events:.0f} ns an event")


def ingest(folder: Path) -> None:
    days, store = sorted(fleet(folder, 50, 19, 1).iterdir()), folder / "month"
    shutil.rmtree(store, ignore_errors=True)
    print("a month:", measure(IDLEWISE, "ingest", *days[:31], "--store", store, "--quiet", rounds=1))
    print("a night on top:", measure(IDLEWISE, "ingest", *days[:32], "--store", store, "--quiet", rounds=1))
    print("waste of its last day:", measure(IDLEWISE, "waste", store, "--since", days[31].name[3:], "--quiet"))


def queries(folder: Path) -> None:
    """On the store that IDLEWISE_STORE names, or else on a made-up one."""
    store = os.environ.get("IDLEWISE_STORE", folder / "week")
    if not Path(store).exists():
        subprocess.run([IDLEWISE, "demo", folder / "small", "--days=5", "--scale=19", "--no-report"], check=True)
        ask("ingest", folder / "small/fleet", "--store", store)
    task = json.loads(ask("query", "SELECT max(task_id) AS id FROM events", store))["rows"][0]["id"]
    for query in json.loads(ask("query", "--list"))["queries"]:
        cost = measure(IDLEWISE, "query", query["name"], store, "--param", f"task_id={task}", "--quiet")
        print(f"{query['name']}:", cost)


def replay(folder: Path) -> None:
    """Of the bare workload that IDLEWISE_WORKLOAD names, or else of 106,000 made-up tasks."""
    workload = Path(os.environ.get("IDLEWISE_WORKLOAD", folder / "workload.csv"))
    if not workload.exists():
        dice = random.Random(1)
        rows = (f"p,{n},{START + n // 40 * 150 + dice.random()},{dice.expovariate(1 / 1200)}\n" for n in range(106_000))
        workload.write_text("pool,task_id,scheduled,duration_s\n" + "".join(rows))
    facts = [workload, "--bootstrap=60s", "--current-idle-timeout=900s"]
    counted = re.search(r"Of (\d+) settings", ask("recommend", *facts))
    # A workload this large is replayed twice for each setting. Reading it is counted in, so this is an upper bound.
    replays = 2 * int(counted[1] if counted else 0)
    cost = measure(IDLEWISE, "recommend", *facts, "--quiet", threads=1)
    print(f"{replays} replays on one core: {cost}, {1000 * cost.seconds / replays:.1f} ms each")


def resources(folder: Path) -> None:
    history, dice = folder / "history", random.Random(1)
    with history.open("w") as out:
        for job in range(1_300_000):
            began, wall = START + 15 * job, int(dice.expovariate(1 / 9000))
            out.write(
                f'GlobalJobId = "schedd.example.org#{job}.0#{began}"\nClusterId = {job}\nProcId = 0\nJobStatus = 4\n'
                f'ExitCode = 0\nAcctGroup = "group-{job % 5}"\nOwner = "user-{job % 90}"\nCmd = "/bin/pilot"\n'
                f"QDate = {began - 60}\nJobCurrentStartDate = {began}\nCompletionDate = {began + wall}\n"
                f"RemoteWallClockTime = {wall}\nRemoteUserCpu = {0.9 * wall}\nRequestCpus = 1\nRequestMemory = 3000\n"
                f'ResidentSetSize_RAW = {dice.randrange(1_300_000)}\nLastRemoteHost = "slot1_{job % 32}@{job % 42}"\n\n'
            )
    print("1.3 million jobs:", measure(IDLEWISE, "resources", history, "--quiet"))
    history.unlink()


def github(folder: Path) -> None:
    """A month of 500,000 jobs with their steps: alone, and with the Helm values that unlock advice."""
    place = folder / "github"
    if not place.exists():
        size = ["--system=scale-set", "--days=30", "--scale=48", "--no-report"]
        subprocess.run([IDLEWISE, "demo", place, *size], check=True)
    jobs = sorted((place / "fleet").glob("jobs-*.json"))
    totals = """
        SELECT job.labels, count(*), sum(epoch(job.completed_at::TIMESTAMP - job.started_at::TIMESTAMP)) / 3600
        FROM (SELECT unnest(jobs) AS job FROM read_json($jobs)) GROUP BY ALL"""
    duckdb = "import duckdb, sys; duckdb.execute(sys.argv[1], {'jobs': sys.argv[2]}).fetchall()"
    count = json.loads(ask("waste", *jobs))["pools"][0]["tasks"]
    print(f"{count} jobs in {sum(file.stat().st_size for file in jobs) / 1e9:.2f} GB")
    print("waste:", measure(IDLEWISE, "waste", *jobs, "--quiet"))
    print("report on the jobs:", measure(IDLEWISE, "report", *jobs, "--quiet", "--out", folder / "report"))
    print("report with advice:", measure(IDLEWISE, "report", place / "fleet", "--quiet", "--out", folder / "report"))
    print("DuckDB:", measure(sys.executable, "-c", duckdb, totals, place / "fleet/jobs-*.json"))


def small_pool(pool: int, dice: random.Random) -> list[str]:
    """Two days of 150 tasks. One that finds no idle machine launches one, which stops after 15 idle minutes."""
    events: list[tuple[int, int, str, str]] = []
    free_from: list[int] = []
    arrival = START
    for task in range(150):
        arrival += int(dice.expovariate(1 / 1150))
        idle = [machine for machine, since in enumerate(free_from) if since <= arrival < since + 900]
        if idle:
            machine, start = dice.choice(idle), arrival
        else:
            machine, boot = len(free_from), arrival + 30 - arrival % 30
            start = boot + dice.randrange(50, 90)
            events += [(boot, machine, "instanceBoot", ""), (start, machine, "workerReady", "")]
            free_from.append(start)
        free_from[machine] = start + dice.randrange(60, 900)
        name = f"t{pool}-{task}"
        events += [(start, machine, "taskStart", name), (free_from[machine], machine, "taskFinish", name)]
    events += [(since + 900, machine, "instanceShutdown", "") for machine, since in enumerate(free_from)]
    return [f"{at},ci/p{pool},w{pool}-{machine},{event},{name},generic-worker\n" for at, machine, event, name in events]


def pools(folder: Path) -> None:
    """1,000 pools of 150 tasks. IDLEWISE_OTHER names another build to time beside this one."""
    events, dice = folder / "pools.csv", random.Random(1)
    rows = [row for pool in range(1000) for row in small_pool(pool, dice)]
    events.write_text("timestamp,pool,worker_id,event_type,task_id,worker\n" + "".join(rows))
    for binary in filter(None, [IDLEWISE, os.environ.get("IDLEWISE_OTHER")]):
        print(f"{binary}:", measure(binary, "report", events, "--quiet", "--out", folder / "report"))


def busy_days(jobs: int, dice: random.Random) -> list[tuple[int, int, int]]:
    """The arrival, the length and the kind of each job, over 30 days. Kinds come in pushes of four."""
    pushes = (dice.randrange(30) * 86400 + int(dice.triangular(0, 86400)) for _ in range(jobs // 4))
    return [
        (START + at, int(dice.lognormvariate(6.2, 0.5)), dice.randrange(40)) for at in sorted(pushes) for _ in range(4)
    ]


def on_fixed_machines(jobs: list[tuple[int, int, int]], dice: random.Random) -> str:
    """A run table of 200 machines, each of which serves 8 of the 40 sets of labels, oldest job first."""
    serves = [dice.sample(range(40), 8) for _ in range(200)]
    servers = [[machine for machine in range(200) if kind in serves[machine]] for kind in range(40)]
    free_from, rows = [0] * 200, []
    for task, (arrival, length, kind) in enumerate(jobs):
        free = [machine for machine in servers[kind] if free_from[machine] <= arrival]
        machine = dice.choice(free) if free else min(servers[kind], key=free_from.__getitem__)
        start = max(arrival, free_from[machine]) + 2
        free_from[machine] = start + length
        rows.append(f"p,t{task},box-{machine},{arrival},{start},{start + length},linux;set-{kind}\n")
    return "pool,task_id,worker_id,scheduled,started,resolved,labels\n" + "".join(rows)


def fixed(folder: Path) -> None:
    """300,000 jobs on fixed machines, and the same jobs in an autoscaled pool."""
    dice, table, scaled = random.Random(1), folder / "fixed.csv", folder / "scaled"
    if not scaled.exists():
        jobs = busy_days(300_000, dice)
        table.write_text(on_fixed_machines(jobs, dice))
        rows = (f"p,t{task},{arrival},{length}\n" for task, (arrival, length, _) in enumerate(jobs))
        (folder / "jobs.csv").write_text("pool,task_id,scheduled,duration_s\n" + "".join(rows))
        ask("simulate", folder / "jobs.csv", "--bootstrap=60s", "--idle-timeout=900s", "--write-logs", scaled)
    for name, inputs in (
        ("fixed", [table]),
        ("fixed, to a target", [table, "--wait-p95=5s"]),
        ("autoscaled", [scaled]),
    ):
        cost = measure(IDLEWISE, "report", *inputs, "--quiet", "--out", folder / "report")
        advice = json.loads((folder / "report/report.json").read_text())["pools"][0]["advice"]
        print(f"{name}: {cost}, verdict {advice['verdict']} with {len(advice['changes'])} changes")


def standing_nodes(day: int, count: int) -> str:
    """A day's series of nodes that are always up."""
    minutes = range(START + day * 86_400, START + (day + 1) * 86_400, 60)
    metrics = {
        '"kube_node_created"': START - 86_400,
        '"kube_node_labels","label_eks_amazonaws_com_nodegroup":"standing"': 1,
        '"kube_node_status_allocatable","resource":"cpu"': 8,
    }
    series: list[str] = []
    for metric, value in metrics.items():
        values = json.dumps([[at, str(value)] for at in minutes], separators=(",", ":"))
        series += (f'{{"metric":{{"__name__":{metric},"node":"n{node}"}},"values":{values}}}' for node in range(count))
    return '{"status":"success","data":{"resultType":"matrix","result":[' + ",".join(series) + "]}}"


def cluster(folder: Path) -> None:
    """A month of 500,000 pods, as series. Their group has up to 100 nodes, and another has 200."""
    place = folder / "cluster"
    if not place.exists():
        size = ["--system=cluster-autoscaler", "--days=30", "--scale=48", "--no-report"]
        subprocess.run([IDLEWISE, "demo", place, *size], check=True)
    for day in range(30):
        if not (file := place / f"fleet/series-standing-{day}.json").exists():
            file.write_text(standing_nodes(day, 200))
    pieces = sorted((place / "fleet").glob("series-*.json"))
    count = "SELECT sum(len(data.result)) FROM read_json($series, maximum_object_size = 400000000)"
    duckdb = "import duckdb, sys; duckdb.execute(sys.argv[1], {'series': sys.argv[2]}).fetchall()"
    print("report:", measure(IDLEWISE, "report", place / "fleet", "--quiet", "--out", folder / "report", rounds=1))
    print(f"{sum(file.stat().st_size for file in pieces) / 1e9:.2f} GB")
    for pool in json.loads((folder / "report/report.json").read_text())["pools"]:
        waste, most = pool["waste"], max(pool["shapes"]["load"]["instances"])
        print(f"{waste['tasks']} pods on {waste['instances']} nodes, {most:.0f} at once: {pool['advice']['verdict']}")
    print("waste:", measure(IDLEWISE, "waste", place / "fleet", "--quiet"))
    print("DuckDB:", measure(sys.executable, "-c", duckdb, count, place / "fleet/series-*.json"))


def collect(folder: Path) -> None:
    """A month of 300,000 jobs in one repository, from a stand-in for GitHub; and then one more night."""
    shutil.rmtree(folder / "collected", ignore_errors=True)
    with BusyGitHub() as github:
        threading.Thread(target=github.serve_forever, daemon=True).start()
        os.environ["GH_ENTERPRISE_TOKEN"] = "made-up"
        flags = ["--repo=acme/web", f"--url=http://127.0.0.1:{github.server_port}", "--since=2025-03-01", "--quiet"]
        for name, until in (("a month", "2025-03-31"), ("a night on top", "2025-04-01")):
            github.requests = 0
            cost = measure(
                IDLEWISE, "collect", "github", *flags, "--until", until, "--out", folder / "collected", rounds=1
            )
            jobs = json.loads(ask("waste", folder / "collected"))["pools"][0]["tasks"]
            print(f"{name}: {cost}, {github.requests} requests, {jobs} jobs in all")


BENCHMARKS: list[Callable[[Path], None]] = [
    archives,
    growth,
    ingest,
    queries,
    replay,
    resources,
    github,
    pools,
    fixed,
    cluster,
    collect,
]

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    scratch = Path(sys.argv[1])
    scratch.mkdir(parents=True, exist_ok=True)
    for benchmark in BENCHMARKS:
        if benchmark.__name__ in sys.argv[2:] or not sys.argv[2:]:
            print(f"== {benchmark.__name__}", flush=True)
            benchmark(scratch)
