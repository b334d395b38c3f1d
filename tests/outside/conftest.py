"""Checks against other people's software: a browser, Spark, DuckDB, pyarrow, fastavro, PyYAML, patch,
actionlint and the AWS command line.

They need the binary that `cargo test` builds, the packages in requirements.txt, Chromium, actionlint and Java 17.
"""

import json
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]


class Idlewise:
    fleet = PROJECT / "fixtures/fleet"
    project = PROJECT

    def run(self, *arguments, cwd=None, env=None):
        command = [PROJECT / "target/debug/idlewise", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--format", "json"))

    def waste(self, *inputs):
        pools = self.json("waste", *inputs)["pools"]
        assert pools[0]["hours"]["total"] > 0
        return pools


@pytest.fixture(scope="session")
def idlewise():
    return Idlewise()
