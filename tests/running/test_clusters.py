import importlib
import multiprocessing
import shutil
import signal
import socket
import sys
import threading
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pybullet_data
import pytest
from clustering import cluster
from distributed import Client
from driving import cli, csv_of, evaluations, run_small, sets, start, wait_until, written

import paretobot as pb
from paretobot.running import slices
from paretobot.running.workers import clusters
from paretobot.running.workers import transfer as parcels
from paretobot.store.installation import processor

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses process groups")
LONG = {"budget.generations": 1300}
GOAL = """
import paretobot as pb
from helper import turned

@pb.objective(maximise=False)
def fidgeting(trace):
    return turned(trace["action"])
"""


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return csv_of(pb.run("looping-maze", LONG, seeds=7, jobs=1, quiet=True, out=tmp_path_factory.mktemp("one")).folder)


def on(where):
    return start("run", "looping-maze", "--seeds", 7, "--out", "study", "--scheduler", where, *sets(LONG))


def test_a_killed_worker_and_a_lost_scheduler_change_nothing(expected):
    with cluster(2) as first:
        process = on(first.folder / "scheduler.json")
        wait_until(lambda: evaluations("study"))
        first.workers[0].kill()
        seen = evaluations("study")
        wait_until(lambda: evaluations("study") > seen)
        first.scheduler.kill()
        _, err = process.communicate(timeout=90)
    assert process.returncode == 1
    assert "Lost the connection" in err
    assert "Traceback" not in err, err
    with cluster(0) as second:
        process = on(second.address)
        assert any("Waiting for workers" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert f"paretobot run study --scheduler {second.address}" in process.communicate(timeout=60)[1]
        process = on(second.address)
        second.add_workers(1)
        assert process.wait(timeout=120) == 0
    assert csv_of("study") == expected
    assert pb.Study("study").runs[0].processors == [processor()]


def test_meshes_users_code_and_its_data_travel_and_other_versions_are_refused(monkeypatch):
    shutil.copytree(Path(pybullet_data.getDataPath(), "mini_cheetah"), "own/robot")
    written("own/goal.py", GOAL)
    reads = "import numpy, pathlib\nW = numpy.loadtxt(pathlib.Path(__file__).with_name('w.txt'))\n"
    written("own/helper.py", reads + "def turned(action):\n    return W * abs(action).sum(axis=-1)")
    written("own/w.txt", "2")
    monkeypatch.syspath_prepend("own")
    changes = {
        "task.robot": "own/robot/mini_cheetah.urdf",
        "constraints": [],
        "task.steps": 20,
        "budget.generations": 2,
    }
    by_name = changes | {"objectives": ["distance", "own/goal.py:fidgeting"]}
    by_object = {"objectives": ["move", importlib.import_module("goal").fidgeting], "task.arena": "cluttered"}
    run_small("blind-walker", by_name, seeds=3, out="local")
    run_small(overrides=by_object, seeds=3, out="local objects")
    experiment = pb.Experiment.load("blind-walker", by_name | {"algorithm.population": 20})
    shutil.rmtree("own")
    with cluster(2) as there, Client(there.address, set_as_default=False) as client:
        pb.run(experiment, seeds=3, out="remote", executor=client, quiet=True)
        run_small(overrides=by_object, seeds=3, out="remote objects", executor=client, jobs=None)
        assert (csv_of("remote"), csv_of("remote objects")) == (csv_of("local"), csv_of("local objects"))

        other = shutil.copytree(Path(pb.__file__).parent, "other/paretobot", ignore=shutil.ignore_patterns("__*__"))
        Path(other, "patch.py").write_text("# One commit later.")
        there.add_workers(1, PYTHONPATH=str(Path("other").absolute()))
        assert "A worker has paretobot's code" in cli("run", "quadruped", "--scheduler", there.address).err
    assert not Path("runs").exists()


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_any_executor_gives_the_local_front(kind):
    spawning = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(3) if kind == "threads" else ProcessPoolExecutor(1, spawning) as executor:
        run_small("looping-maze-team", seeds=4, out="external", executor=executor, jobs=3)
        assert executor.submit(abs, -1).result() == 1
    assert csv_of("external") == csv_of(run_small("looping-maze-team", seeds=4).folder)


class Inline:
    """Runs each call at once, after `meddle` has had its arguments."""

    def __init__(self, meddle):
        self.meddle = meddle

    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*self.meddle(*arguments)))
        return future


def test_large_files_go_only_to_a_worker_that_lacks_them(monkeypatch):
    monkeypatch.setattr(slices, "SLICE_SECONDS", 0)
    monkeypatch.setattr(parcels, "_ALWAYS_SENT_BYTES", 0)
    enclosed = []

    def replace_the_worker_once(*arguments):
        enclosed.append(arguments[-1] is not None)
        if len(enclosed) == 4:
            parcels._kept.clear()
        return arguments

    study = run_small("quadruped", {"budget.generations": 5}, executor=Inline(replace_the_worker_once))
    assert enclosed == [True, False, False, False, True, False]
    assert study.runs[0].progress.generations == 5


def test_a_worker_with_other_software_is_refused_whenever_it_joins():
    with pytest.raises(pb.ParetobotError, match=r"A worker has numpy 1\.0, and this process has 2"):
        parcels.SliceSender({}, checks=True).receive(parcels.software() | {"numpy": "1.0"})
    assert parcels.serve({"numpy": "1.0"}, "", b"not a job", None) == parcels.software()


def test_runs_record_their_processors(monkeypatch):
    run_small()
    monkeypatch.setattr(slices, "processor", lambda: "aarch64 apple-m9")
    study = run_small(overrides={"budget.generations": 9}, seeds=2)
    assert [len(run.processors) for run in study.runs] == [2, 1]
    assert f"It ran on aarch64 apple-m9 and {processor()}" in study.summary()


def test_what_cannot_work_is_named(monkeypatch):
    monkeypatch.setattr(clusters, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert "Cannot reach a Dask scheduler at" in cli("run", "looping-maze", "--scheduler", address).err
    with pytest.raises(pb.ParetobotError, match="executor must be"):
        run_small(executor=4)
    assert not Path("runs").exists()
    closed, lock = ThreadPoolExecutor(), threading.Lock()
    closed.shutdown()
    with pytest.raises(pb.ParetobotError, match="cannot schedule new futures"):
        run_small(executor=closed)
    with pytest.raises(pb.ParetobotError, match="cannot be sent to another process"):
        run_small(overrides={"measures": [lambda trace: trace["length"] + lock.locked()]}, executor=closed)
