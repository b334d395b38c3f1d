"""A stand-in for GitHub's lists of runs and of jobs, on loopback. Its made-up repository has 10,000 jobs a day."""

import json
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

FIRST_RUN = int(datetime(2025, 3, 1, tzinfo=UTC).timestamp())
SECONDS_A_RUN, JOBS_A_RUN, MOST_LISTED = 108, 12.5, 1000


def stamp(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def run(number: int) -> dict[str, object]:
    created = FIRST_RUN + number * SECONDS_A_RUN
    return {"id": number, "status": "completed", "created_at": stamp(created), "updated_at": stamp(created + 700)}


def jobs(number: int) -> list[dict[str, object]]:
    created = FIRST_RUN + number * SECONDS_A_RUN
    times = {"created_at": stamp(created), "started_at": stamp(created + 40), "completed_at": stamp(created + 640)}
    steps = [{"name": f"Step {step}", "status": "completed", "number": step, **times} for step in range(10)]
    alike = {"run_id": number, "status": "completed", "conclusion": "success", "labels": ["linux"], "steps": steps}
    ids = range(int(number * JOBS_A_RUN), int((number + 1) * JOBS_A_RUN))
    return [{"id": job, "name": f"test {job % 12}", "runner_name": f"i-{job:017x}", **alike, **times} for job in ids]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "BusyGitHub"

    def do_GET(self) -> None:
        self.server.requests += 1
        url = urlsplit(self.path)
        query, has_next = dict(parse_qsl(url.query)), False
        if url.path.endswith("/jobs"):
            listed = jobs(int(url.path.split("/")[-2]))
            page = {"total_count": len(listed), "jobs": listed}
        else:
            first, last = (
                int(datetime.fromisoformat(at).timestamp()) - FIRST_RUN for at in query["created"].split("..")
            )
            numbers = range(max(0, -(-first // SECONDS_A_RUN)), last // SECONDS_A_RUN + 1)[::-1]
            end = int(query["per_page"]) * int(query["page"])
            shown = numbers[:MOST_LISTED][end - int(query["per_page"]) : end]
            page = {"total_count": len(numbers), "workflow_runs": [run(number) for number in shown]}
            has_next = end < min(len(numbers), MOST_LISTED)
        body = json.dumps(page).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        if has_next:
            self.send_header("Link", f'<{url.path}?page=next>; rel="next"')
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class BusyGitHub(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = 0
