"""Workers, signals and kills, with real processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from driving import csv_of, evaluations, sets, start, wait_until
from killing import members

import paretobot as pb

LONG = {"budget.generations": 2000}
RUN = ["run", "looping-maze", "--seeds", 3, "--jobs", 2, "--out", "study", *sets(LONG)]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return csv_of(pb.run("looping-maze", LONG, seeds=3, jobs=1, quiet=True, out=tmp_path_factory.mktemp("one")).folder)


def finishes(process):
    _, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return err


def test_two_jobs_give_what_one_does(expected):
    finishes(start(*RUN))
    assert csv_of("study") == expected


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_stops(expected, number):
    process = start(*RUN)
    wait_until(lambda: evaluations("study"))
    seen = evaluations("study")
    os.killpg(process.pid, number)
    _, err = process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert err.splitlines()[-1] == "Stopped and saved in study. To go on: paretobot run study"
    assert "Traceback" not in err
    assert seen < evaluations("study") < 600_000
    assert "Resuming" in finishes(start("run", "study"))
    assert csv_of("study") == expected


def test_a_kill_loses_nothing_saved_and_leaves_no_process(expected):
    process = start(*RUN)
    wait_until(lambda: evaluations("study"))
    seen = evaluations("study")
    process.kill()
    process.communicate(timeout=60)
    wait_until(lambda: not members(process.pid))
    assert seen <= evaluations("study") < 600_000
    finishes(start(*RUN))
    assert csv_of("study") == expected


def test_a_dead_worker_costs_only_its_slice(expected):
    process = start(*RUN)
    wait_until(lambda: evaluations("study"))
    (worker,) = [pid for pid, line in members(process.pid).items() if "popen_loky" in line]
    os.kill(worker, signal.SIGKILL)
    finishes(process)
    assert csv_of("study") == expected


def test_a_script_needs_no_main_guard(expected):
    Path("script.py").write_text(
        "import multiprocessing\n"
        "import paretobot as pb\n"
        "multiprocessing.set_start_method('spawn')\n"
        "open('starts', 'a').write('x')\n"
        f"pb.run('looping-maze', {LONG}, seeds=3, jobs=2, out='study')\n"
    )
    subprocess.run([sys.executable, "script.py"], check=True, timeout=120)
    assert Path("starts").read_text() == "x"
    assert csv_of("study") == expected


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], ["numpy", "pydantic"]),
        (["run", "looping-maze", "--set", "budget.generations=2"], ["mujoco", "pandas"]),
    ],
)
def test_commands_load_only_what_they_need(words, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "paretobot", *words]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {line.rpartition("|")[2].strip() for line in imports.splitlines()} & set(unwanted)


def test_an_error_is_a_line_with_no_traceback():
    process = start("run", "walkr")
    assert process.communicate() == (
        "",
        "Error: Unknown experiment 'walkr'. Did you mean walker or walker2d?\n",
    )
    assert process.returncode == 1
