"""The manual's examples, run as a reader would.

A block that names a file after its language is saved as that file. Other Python blocks are run, and so are the
`paretobot` commands in shell blocks, in which ID stands for the last solution picked.
"""

import importlib
import os
import re
import shlex
import sys
from pathlib import Path

import dask
import pytest
from driving import cli, written
from storing import STEERING

import paretobot as pb

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = "tutorial teaching research hardware experiments studies wheeled legged engines teams-and-bodies own-code"
GUIDES += " search steering"


pytestmark = pytest.mark.usefixtures("few_playbacks")


@pytest.mark.parametrize("guide", GUIDES.split())
def test_examples_run(guide):
    run_examples(ROOT / "docs" / f"{guide}.md")


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")
def test_the_cluster_examples_run(monkeypatch):
    """The stand-in for SLURM starts the first job, and leaves the others in the queue."""
    written("bin/sbatch", '#!/bin/sh\nif mkdir job; then cp "$1" job/run; bash job/run >job/log 2>&1 & fi\necho $$')
    written("bin/scancel", "#!/bin/sh")
    for script in Path("bin").iterdir():
        script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    importlib.import_module("dask_jobqueue")
    loopback = {
        "jobqueue.slurm.scheduler-options": {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
        "jobqueue.slurm.worker-extra-args": ["--host", "127.0.0.1", "--no-dashboard"],
    }
    with dask.config.set(loopback):
        run_examples(ROOT / "docs/clusters.md")
    assert len(pb.Study("runs/maze").runs) == 20


def test_the_readmes_examples_run():
    run_examples(ROOT / "README.md", {"task.robot=my_robot.urdf": "task.robot=hexapod"})


def test_the_page_of_settings_is_what_the_code_says():
    assert (ROOT / "docs/settings.md").read_text("utf-8") == cli("list", "--markdown").out


def shortcut(words):
    """For the runs that take minutes: one generation of gaits that were evolved before, or a looser constraint."""
    if words[1] in ("steer", "runs/steer"):
        start = ["--set", "constraints=survived"] if "--from" in words else ["--from", STEERING]
        return [*start, "--set", "budget.generations=1"]
    return ["--set", "budget.generations=1", "--set", "constraints=survived"] if words[1] == "reach" else []


def run_examples(page, replaced=None):
    blocks = re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    assert blocks
    picked = None
    for language, file, text in blocks:
        if file:
            written(file, text)
        elif language == "python":
            exec(text, {"__name__": "example"})
        elif language == "sh":
            for line in re.findall("^paretobot .*", text, re.M):
                words = [({"ID": picked} | (replaced or {})).get(word, word) for word in shlex.split(line, True)[1:]]
                outcome = cli(*words, *(["--jobs", 1, *shortcut(words)] if words[0] == "run" else []))
                assert outcome.code == 0, f"{line}\n{outcome.out}{outcome.err}"
                picked = outcome.out.split()[0] if words[0] == "pick" else picked
                assert "nothing feasible" not in outcome.out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r'\]\((?!http)([^)#]+)|src="([^"]+)"', page.read_text("utf-8"))
    assert [link for link in map("".join, links) if not (page.parent / link).exists()] == []
