"""Each CI service's patch is applied with `patch`, and the file is read back by another parser."""

import json
import subprocess
import tomllib

import hcl2
import pytest
import yaml


def parameters(text):
    return {one["ParameterKey"]: one["ParameterValue"] for one in json.loads(text)}


def flat(value, path=""):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else None
    if members is None:
        return {path: value}
    return {key: leaf for name, inner in members for key, leaf in flat(inner, f"{path}/{name}").items()}


@pytest.mark.parametrize(
    ("system", "name", "parse"),
    [
        ("buildkite", "parameters.json", parameters),
        ("terraform-runner", "runners.tfvars", hcl2.loads),
        ("scale-set", "values.yaml", yaml.safe_load),
        ("gitlab-docker-machine", "config.toml", tomllib.loads),
        ("gitlab-autoscaler", "config.toml", tomllib.loads),
    ],
)
def test_the_patch_applies_and_changes_only_the_advised_values(idlewise, tmp_path, system, name, parse):
    idlewise.run("demo", tmp_path, "--system", system, "--days", 2, "--no-report")
    file = tmp_path / "fleet" / name
    text = file.read_text()
    result = json.loads(idlewise.run("recommend", "fleet", "--patch", f"fleet/{name}", "--format=json", cwd=tmp_path))
    subprocess.run(["patch", "-p1"], input=result["patch"], text=True, cwd=tmp_path, check=True)

    before, after = flat(parse(text)), flat(parse(file.read_text()))
    changed = {path.split("/")[-1]: value for path, value in after.items() if before.get(path) != value}
    advised = {change["key"]: json.dumps(change["to"]) for change in result["pools"][0]["changes"]}
    assert advised
    assert {key: str(value).lower().rstrip("s") for key, value in changed.items()} == advised
    assert before.keys() <= after.keys()
    assert all(line in file.read_text() for line in text.splitlines() if line.startswith("#"))
