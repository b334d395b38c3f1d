"""Each CI service's patch is applied with `patch`, and the file is read back by another parser."""

import json
import re
import shutil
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


def key_of(line):
    found = re.match(r'\W*(?:ParameterKey": ?")?([\w.-]+)', line)
    return found and found[1]


def by_hand(text, edit, entry):
    """Follows an edit's instruction to the letter, under the config of the pool's entry if it has one."""
    lines = text.splitlines()
    at = next(place for place, line in enumerate(lines) if entry in line)
    at = lines.index("    config:", at) if entry else at
    for mark, new in ((line[0], line[1:].strip()) for line in edit.splitlines() if line[1:].strip()):
        end = next((place for place in range(at + 1, len(lines)) if "pool_id" in lines[place]), len(lines))
        place = next((place for place in range(at, end) if key_of(lines[place]) == key_of(new)), None)
        indent = re.match(" *", lines[at if place is None else place])[0]
        if mark == "-":
            continue
        if place is None:
            is_inside = lines[at].endswith((":", "{"))
            place = at + 1
            lines.insert(place, indent + "  " * is_inside + new + "," * text.startswith("{"))
        elif mark == "+":
            lines[place] = indent + new + "," * lines[place].endswith(",")
        at = place if mark == " " else at
    return "\n".join(lines) + "\n"


RUNNERS = {
    "runner_extra_labels": ["demo"],
    "enable_organization_runners": True,
    "runners_maximum_count": -1,
    "minimum_running_time_in_minutes": 30,
}
CHART = {"autoDiscovery": {"clusterName": "ci"}, "extraArgs": {"v": 4, "scale-down-unneeded-time": "10m"}}
DOTTED = """[[runners]]
name = "demo"
executor = "docker+machine"
machine.IdleCount = 8
machine.IdleTime = 1200
machine.MachineName = "demo-%s"
"""
# The demo's file, and the same settings in another form.
OTHER_FORMS = {
    "dotted.toml": ("config.toml", "concurrent = 1000\n" + DOTTED),
    "runners.tfvars.json": ("runners.tfvars", json.dumps(RUNNERS, indent=2) + "\n"),
    "runner.yaml": ("runners.tfvars", yaml.safe_dump({"runner_config": RUNNERS})),
    "chart.yaml": ("cluster-autoscaler.yaml", yaml.safe_dump(CHART)),
}


@pytest.mark.parametrize(
    ("system", "name", "parse"),
    [
        ("terraform-runner", "runners.tfvars.json", json.loads),
        ("terraform-runner", "runner.yaml", yaml.safe_load),
        ("cluster-autoscaler", "chart.yaml", yaml.safe_load),
        ("demo/win-test", "worker-pools.yml", yaml.safe_load),
        ("terraform-runner", "runners.tfvars", hcl2.loads),
        ("scale-set", "values.yaml", yaml.safe_load),
        ("gitlab-docker-machine", "config.toml", tomllib.loads),
        ("gitlab-docker-machine", "dotted.toml", tomllib.loads),
        ("gitlab-autoscaler", "config.toml", tomllib.loads),
        ("buildkite", "parameters.json", parameters),
    ],
)
def test_each_option_s_edit_made_by_hand_gives_what_its_patch_does(idlewise, tmp_path, system, name, parse):
    pool = ["--pool", system] if "/" in system else []
    if pool:
        shutil.copytree(idlewise.fleet, tmp_path / "fleet")
    else:
        idlewise.run("demo", tmp_path, "--system", system, "--days", 2, "--no-report")
    if name in OTHER_FORMS:
        (tmp_path / "fleet" / OTHER_FORMS[name][0]).unlink()
        (tmp_path / "fleet" / name).write_text(OTHER_FORMS[name][1])
    file, recommend = tmp_path / "fleet" / name, ["recommend", "fleet", *pool]
    # Without a file's own line for each item, there is no line to replace.
    text = file.read_text()
    if system == "buildkite":
        text = "[\n" + ",\n".join(map(json.dumps, json.loads(text))) + "\n]\n"
    file.write_text(text)
    told = idlewise.run(*recommend, "--format=markdown", cwd=tmp_path)
    edits = re.findall(r"For (\w+).*:\n\n```diff\n([^`]*)```", told) or [("balanced", told.split("```")[1][5:])]
    for option, edit in edits:
        diff = idlewise.run(*recommend, "--choose", option, "--patch", f"fleet/{name}", cwd=tmp_path)
        subprocess.run(["patch", "-p1"], input=diff, text=True, cwd=tmp_path, check=True)
        entry = system.split("/")[1] if pool else ""
        edited = flat(parse(by_hand(text, edit, entry)))
        # GitLab's edit spells out the hours that a policy has by default.
        edited = {key: value for key, value in edited.items() if value not in ("* * * * *", "UTC")}
        assert edited == flat(parse(file.read_text())) != flat(parse(text))
        file.write_text(text)
