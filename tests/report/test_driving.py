"""Steering a robot in the report, in a real browser."""

import shutil

import numpy as np
import pytest
from browsing import opened
from PIL import Image
from storing import STEERING

import paretobot as pb
from paretobot.report.page import clips
from paretobot.tasks.mujoco.placing import heights_at

STATE = """() => {
    const { robot, scene } = player.drive;
    return { step: robot.numbers("step")[0], heading: player.drive.heading(), place: robot.poses[scene.base].position };
}"""


def report_of(study):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clips, "MAX_CLIPS", 2)
        return study.report()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return report_of(pb.Study(shutil.copytree(STEERING, tmp_path_factory.mktemp("driving") / "study")))


def drive(page):
    page.click("button.drive")
    page.wait_for_selector(".pad")


def after(page, steps):
    """How the robot has moved in so many more control steps: its turn, and its way in the frame that it had."""
    before = page.evaluate(STATE)
    page.wait_for_function(f"player.drive.robot.numbers('step')[0] >= {before['step'] + steps}")
    now = page.evaluate(STATE)
    way = complex(*np.subtract(now["place"], before["place"])[:2]) * np.exp(-1j * before["heading"])
    seconds = (now["step"] - before["step"]) * 0.02
    return np.angle(np.exp(1j * (now["heading"] - before["heading"]))) / seconds, way / seconds


def test_keys_turn_the_robot_and_walk_it(browser, report):
    with opened(browser, report) as page:
        drive(page)
        page.focus("#marks")
        for key, turning, speed in [("ArrowLeft", 1, 0), ("ArrowRight", -1, 0), ("ArrowUp", 0, 0.2), ("a", 0, 0.08j)]:
            page.keyboard.down(key)
            after(page, 10)
            turn, way = after(page, 40)
            page.keyboard.up(key)
            assert turn == pytest.approx(turning, abs=0.35), key
            assert way == pytest.approx(speed, abs=0.06), key
        assert page.evaluate("scrollY") == 0
        page.keyboard.press("Escape")
        page.wait_for_selector("#transport")


def test_a_thumb_steers_and_a_click_shoves(browser, report):
    with opened(browser, report, width=390) as page:
        drive(page)
        page.hover(".pad", position={"x": 55, "y": 2})
        page.mouse.down()
        after(page, 10)
        assert after(page, 30)[1].real > 0.12
        page.mouse.up()
        assert page.evaluate("player.drive.command") == [0, 0, 0]

        page.click(".screen canvas", position={"x": 10, "y": 150})
        away, right = page.evaluate(
            """() => {
                const { robot, bearing, orbit } = player.drive;
                return [[...robot.numbers("push", 3).subarray(1)], new Orbit(bearing + orbit.azimuth, 0).axes()[0]];
            }"""
        )
        assert np.dot(away, right[:2]) > 0.9 * np.linalg.norm(away) > 0
        calm, shoved = page.evaluate(
            """() => [0, 1].map((force) => {
                const { robot } = player.drive;
                robot.restart();
                for (let step = 0; step <= 30; step++) {
                    if (step === 30) robot.shove([force, 0]);
                    robot.step([0, 0, 0]);
                }
                robot.step([0, 0, 0]);
                return robot.numbers("velocity")[0];
            })"""
        )
        assert 0.01 < shoved - calm < 0.1


def test_the_pages_physics_is_the_products_for_a_second_on_terrain_that_is_drawn(browser):
    changes = {"task.terrain": {"bumps": 0.002, "slope": 10}, "task.pushes": None, "task.noise.sensors": 0}
    changes |= {"budget.generations": 1, "constraints": [], "task.commands.period": 0.6, "task.noise.episodes": 2}
    study = pb.run("steer", changes | {"task.steps": 51}, start_from=STEERING, jobs=1, quiet=True)
    with opened(browser, report_of(study)) as page:
        drive(page)
        solution = page.inner_text(".panel h2")
        trace = study.replay(solution, out="film.gif", steps=51)
        poses = page.evaluate(
            """(commands) => {
                const { robot } = player.drive;
                robot.restart();
                return commands.map((command) => {
                    robot.step(command);
                    return robot.poses.flatMap(({ position, w, axis }) => [...position, w, ...axis]);
                });
            }""",
            trace["command"][0].tolist(),
        )
        drawn = page.evaluate(
            "(places) => places.map((at) => under(player.drive.scene, at)[2])", [[-3.21, 1.07], [0, 0]]
        )
    assert trace["length"][0] == 51
    assert np.linalg.norm(trace["end"][0] - trace["start"][0]) > 0.03
    assert np.array(poses) == pytest.approx(trace["poses"][0], abs=1e-3)

    surface = study.experiment.problem().task.rig.surface
    assert drawn == pytest.approx(heights_at(surface, np.array([[-3.21, 1.07], [0, 0]])), abs=1e-3)
    assert drawn[0] > 0.01
    film = np.array(Image.open("film.gif").convert("RGB"), int)
    assert (np.abs(film - [0, 158, 115]).sum(axis=2) < 60).sum() > 20, "the command is drawn"
