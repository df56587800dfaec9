"""Run `propose` at each commit that holds a labelled defect, and count the exact repairs that it makes.

Needs SKILLVC_TEST_DATA. With --show it prints every distinct proposal, to be read.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import SKILLVC, clone, data_folder


def git(repo, *arguments):
    return subprocess.run(["git", *arguments], cwd=repo, check=True, capture_output=True, text=True).stdout


def is_exact(defect):
    listed_in_json = defect["kind"] == "unlisted-skill" and defect["path"].endswith(".json")
    return bool(defect.get("new")) or defect["kind"] == "invalid-yaml" or listed_in_json


def proposals_at(repo, commit):
    git(repo, "checkout", "-q", "--detach", commit)
    for ref in git(repo, "for-each-ref", "--format=%(refname)", "refs/heads/skillvc/proposals").split():
        git(repo, "update-ref", "-d", ref)
    printed = subprocess.run(
        [*SKILLVC, "propose", "--json"], cwd=repo, check=True, capture_output=True
    ).stdout
    return json.loads(printed)["proposals"]


def changed_lines(repo, proposal, path):
    """Give the lines of one file that a proposal removes and adds."""
    diff = git(repo, "show", "-U0", "--format=", proposal["commit"], "--", path).split("\n")[4:]
    return ["\n".join(line[1:] for line in diff if line.startswith(sign)) for sign in "-+"]


def repairs(repo, proposal, defect):
    removed, added = changed_lines(repo, proposal, defect["path"])
    if defect["kind"] == "unlisted-skill":
        return defect["skill"] in added
    if defect["kind"] == "invalid-yaml":
        return bool(removed) and parses(git(repo, "show", f"{proposal['commit']}:{defect['path']}"))
    return defect["old"] in removed and defect["new"] in added


def parses(manifest):
    from ruamel.yaml import YAML, YAMLError

    try:
        return "description" in YAML(typ="safe").load(manifest.split("\n---")[0])
    except YAMLError:
        return False


def touches(repo, proposal, lookalike):
    removed, added = changed_lines(repo, proposal, lookalike["path"])
    text = lookalike.get("text") or ""
    return removed.count(text) != added.count(text)


def main():
    labels = json.loads((data_folder() / "repos/findings.json").read_text())
    heads = json.loads((data_folder() / "repos/expected.json").read_text())["repos"]
    exact = [defect for defect in labels["findings"] if is_exact(defect)]
    cases = [*labels["findings"], *labels["must_not_flag"]]
    places = {(case["repo"], case["commit"]) for case in cases} | {
        (name, heads[name]["head"]) for name in heads
    }
    made, touched, distinct = set(), set(), set()
    with tempfile.TemporaryDirectory() as scratch:
        repos = {name: clone(name, Path(scratch) / name) for name in heads}
        for name, commit in sorted(places):
            repo = repos[name]
            for proposal in proposals_at(repo, commit):
                here = (name, commit)
                made |= {
                    d["id"] for d in exact if (d["repo"], d["commit"]) == here and repairs(repo, proposal, d)
                }
                touched |= {
                    each["id"]
                    for each in labels["must_not_flag"]
                    if (each["repo"], each["commit"]) == here and touches(repo, proposal, each)
                }
                if (name, proposal["title"]) not in distinct and "--show" in sys.argv:
                    shown = git(repo, "show", "-U0", "--word-diff", "--format=%s", proposal["commit"])
                    print(f"=== {name} {commit[:8]} {shown}")
                distinct.add((name, proposal["title"]))
    print(f"{len(places)} commits, {len(distinct)} distinct proposals")
    print(f"exact repairs: {len(made)} of {len(exact)}; missed: {sorted({d['id'] for d in exact} - made)}")
    print(f"look-alikes touched: {len(touched)} of {len(labels['must_not_flag'])} {sorted(touched)}")


if __name__ == "__main__":
    main()
