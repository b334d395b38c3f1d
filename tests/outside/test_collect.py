"""`collect` with the real `aws` program and over TLS, against stand-ins on loopback; and the guide's nightly jobs."""

import json
import os
import re
import shlex
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

import yaml

LAUNCHED = int(time.time()) - 3 * 3600


def stamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


@contextmanager
def serving(answer, tls=None):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = answer(self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


def cloudtrail(asked):
    """Launches 1,100 machines, which takes more than one call of the program."""
    is_asked = asked["LookupAttributes"][0]["AttributeValue"] == "RunInstances"
    numbers = range(1100 if is_asked and asked["StartTime"] <= LAUNCHED <= asked["EndTime"] else 0)
    first = int(asked.get("NextToken", 0))
    alike = {"eventSource": "ec2.amazonaws.com", "eventName": "RunInstances", "eventTime": stamp(LAUNCHED)}
    records = (
        {**alike, "eventID": str(n), "responseElements": {"instancesSet": {"items": [{"instanceId": f"i-{n:017x}"}]}}}
        for n in numbers[first : first + 50]
    )
    more = {"NextToken": str(first + 50)} if first + 50 < len(numbers) else {}
    return json.dumps({"Events": [{"CloudTrailEvent": json.dumps(record)} for record in records], **more})


def aws(headers, body):
    if "X-Amz-Target" in headers:
        return cloudtrail(json.loads(body))
    asked = dict(parse_qsl(body))
    action, result = asked["Action"], "<Account>111122223333</Account>"
    if action == "DescribeScalingActivities":
        assert asked["IncludeDeletedGroups"] == "true"
        is_renewed = asked.get("ActivityIds.member.1") == "a-1"
        since, until = (asked.get(f"Filters.member.{n}.Values.member.1", "") for n in (1, 2))
        state = (
            f"Successful</StatusCode><EndTime>{stamp(LAUNCHED + 30)}</EndTime>"
            if is_renewed
            else "InProgress</StatusCode>"
        )
        activity = f"""<member><ActivityId>a-1</ActivityId><AutoScalingGroupName>ci</AutoScalingGroupName>
            <Description>Launching a new EC2 instance{": i-1" * is_renewed}</Description><Cause>A user asked</Cause>
            <StartTime>{stamp(LAUNCHED)}</StartTime><StatusCode>{state}</member>"""
        result = f"<Activities>{activity * (is_renewed or since <= stamp(LAUNCHED) <= until)}</Activities>"
    if action == "DescribeStacks":
        parameter = "<member><ParameterKey>BuildkiteQueue</ParameterKey><ParameterValue>linux</ParameterValue></member>"
        result = f"<Stacks><member><StackName>ci</StackName><Parameters>{parameter}</Parameters></member></Stacks>"
    return f"<{action}Response><{action}Result>{result}</{action}Result></{action}Response>"


def test_the_real_aws_program_takes_the_calls_and_pages_through_them(idlewise, tmp_path):
    keys = {"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up", "AWS_EC2_METADATA_DISABLED": "true"}
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **keys}
    with serving(aws) as url:
        for only in ("cloudtrail,activities,stacks", "activities"):
            flags = ["--region=eu-west-1", "--since=4h", "--only", only, "--url", url]
            idlewise.run("collect", "aws", *flags, "--out", tmp_path / "export", env=env)
    inputs = idlewise.json("ingest", tmp_path / "export", "--store", tmp_path / "store")["inputs"]
    assert (inputs["kept"], inputs["formats"]["Buildkite stack's parameter file"]) == ({"events": 1101}, 1)


def test_a_server_is_trusted_only_with_its_authority(idlewise, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    about = ["-subj", "/CN=ci", "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *about],
        check=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(lambda *_: '{"total_count": 0, "workflow_runs": []}', tls) as url:
        words = ["collect", "github", "--repo=acme/web", "--url", url, "--out", tmp_path / "export"]
        refused = subprocess.run(
            [idlewise.project / "target/debug/idlewise", *words], capture_output=True, text=True, env={}
        )
        assert refused.returncode == 1 and "SSL_CERT_FILE" in refused.stderr
        idlewise.run(*words, env={"SSL_CERT_FILE": str(certificate)})


def test_the_nightly_jobs_are_valid_and_their_report_runs_on_the_first_night_and_the_next(idlewise, tmp_path):
    github, gitlab = re.findall(r"```yaml\n(.*?)```", (idlewise.project / "docs/guide.md").read_text(), re.DOTALL)
    subprocess.run(["actionlint", "-"], input=github, text=True, check=True, cwd=tmp_path)
    report = yaml.safe_load(gitlab)["idlewise"]["script"][1]
    assert report in github
    (tmp_path / "idlewise").mkdir()
    (tmp_path / "idlewise/export").symlink_to(idlewise.fleet)
    for _ in range(2):
        idlewise.run(*shlex.split(report.replace("7d", "2025-03-05"))[1:], "--pool=demo/win-test", cwd=tmp_path)
