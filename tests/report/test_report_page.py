"""The report in a real browser."""

import io
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from browsing import opened
from driving import cli, run_small, written
from PIL import Image

import paretobot as pb
from paretobot.report import writing
from paretobot.report.page import clips
from paretobot.report.scenes.arena import ArenaScene
from paretobot.report.scenes.body import BodyScene
from paretobot.report.scenes.signals import SignalsScene
from paretobot.running.playback import Player

HOSTILE = "</script><img src=x onerror=alert(1)><b>&amp;'$x$"
WALKER = {"algorithm.population": 8, "budget.generations": 2, "task.steps": 60}
SCREEN = "document.querySelector('.screen canvas').toDataURL()"


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """They take most of a small report's time, and test_report.py has them."""
    for name in ("draw_study_front", "draw_front", "draw_convergence", "draw_heatmap"):
        monkeypatch.setattr(writing, name, lambda *given: [path.touch() for path in given[-2:]])
    for scene in (ArenaScene, BodyScene, SignalsScene):
        monkeypatch.setattr(scene, "draw_still", lambda *given: [path.touch() for path in given[3:]])


def click_another(page, among="playing"):
    """Click the loneliest point that is not on show, and give its id."""
    solution, x, y = page.evaluate(
        """(among) => {
            const { drawn, marked } = player.front;
            const middle = (places) => [0, 1].map((i) => (places[0][i] + (places[1] ?? places[0])[i]) / 2);
            const gap = ([point, places]) => Math.min(...drawn.playing.filter(([other]) => other !== point)
                .map(([, at]) => Math.hypot(...middle(at).map((part, i) => part - middle(places)[i]))));
            const choices = drawn[among].filter(([point]) => !marked.includes(point));
            const [point, places] = choices.sort((a, b) => gap(b) - gap(a))[0];
            return [player.front.idOf(point), ...middle(places)];
        }""",
        among,
    )
    page.click("#marks", position={"x": x, "y": y})
    page.wait_for_selector(f".panel h2:has-text('{solution}')")
    return solution


def see_it_move(page):
    page.wait_for_function(f"(before) => {SCREEN} !== before", arg=page.evaluate(SCREEN))


def see_charts(page, *holders):
    for holder in holders:
        page.locator(holder).scroll_into_view_if_needed()
        page.wait_for_selector(f"{holder} .main-svg")


def test_clicking_a_point_plays_that_robot_in_every_view(browser):
    study = run_small("looping-maze-3", seeds=2)
    front = study.front().set_index("id")
    with opened(browser, study.report()) as page:
        for view in ("3D", "Parallel", "2D"):
            page.click(f"#views >> text={view}")
            solution = click_another(page)
            see_it_move(page)
            assert float(page.inner_text(".scores dd")) == pytest.approx(front.move[solution], rel=1e-3)

        page.select_option("#trial", index=2)
        page.fill("#scrub", "1")
        assert page.inner_text("#pause") == "Play"
        place = page.evaluate("player.panels[0].trial.robots[0].poses.at(player.time / 0.1)")
        assert place[:2] == pytest.approx(study.replay(solution)["end"][2], abs=1e-4)

        page.click(".pin")
        other = click_another(page)
        assert page.locator(".panel h2").all_inner_texts() == [f"A{solution}", f"B{other}"]

        shown = "player.front.shown.map((point) => player.front.idOf(point))"
        for generation in (1, 4, 8):
            page.fill("#generation", str(generation - 1))
            assert sorted(page.evaluate(shown)) == sorted(study.front(generation=generation).id)
        page.select_option("#show", label="best across runs")
        assert sorted(page.evaluate(shown)) == sorted(study.front(merged=True).id)


def test_a_team_plays_in_a_map_and_each_solution_has_its_own_body(browser):
    Image.new("RGB", (60, 40), "white").save("plan.png")
    changes = {"task.arena": "plan.png", "task.arena_width": 1.0, "task.robots": 3, "objectives": ["move", "spread"]}
    study = run_small("looping-maze-sensors", changes)
    reaches = study.front().set_index("id")["body.reach"]
    with opened(browser, study.report()) as page:
        for _ in range(2):
            solution = click_another(page)
            see_it_move(page)
            assert page.evaluate("player.panels[0].trial.robots.length") == 3
            rays = page.evaluate("player.panels[0].clip.scene.rays")
            assert max(ray["reach"] for ray in rays) == pytest.approx(reaches[solution])


def test_a_body_walks_and_names_stay_text_on_a_phone(browser):
    robot = Path(pb.__file__).parent / "tasks/mujoco/robots/teo-quadruped.xml"
    Path("robot.xml").write_text(robot.read_text().replace('"UBL"', '"&lt;/script&gt;&lt;b&gt;"'))
    sweep = [{"label": HOSTILE, "algorithm.mutation_rate": 0.1}, {"label": "<!--", "algorithm.mutation_rate": 0.3}]
    folder = "-it's <b>a $(study)"
    pb.init("quadruped", "<b>walk.toml")
    study = run_small("<b>walk.toml", WALKER | {"task.robot": "robot.xml", "sweep.<b>rate": sweep}, out=folder)
    with opened(browser, study.report(), width=375) as page:
        solution = click_another(page)
        see_it_move(page)
        page.click("#pause")
        before = page.evaluate(SCREEN)
        page.drag_and_drop(".screen canvas", ".screen canvas", target_position={"x": 20, "y": 20})
        assert page.evaluate(SCREEN) != before

        see_charts(page, "#convergence", "#heatmaps")
        assert page.locator("main b, header b, main img:not(.retest > img)").count() == 0
        assert page.inner_text("h1") == "<b>walk"
        assert "</script><b>" in page.inner_text("#details")
        assert all(HOSTILE in page.text_content(part) for part in ("#legend", "#convergence", "#heatmaps"))
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        commands = page.locator("pre").all_inner_texts()
    assert cli(*shlex.split(commands[0])[1:]).code == 0
    assert Path(folder, "replays", f"{solution}.png").exists()
    names = {}
    exec(commands[-1], names)
    assert names["act"](np.zeros(12)).tolist() == study.controller(solution)(np.zeros(12)).tolist()


def test_a_point_without_a_playback_offers_the_nearest(browser, monkeypatch):
    monkeypatch.setattr(clips, "MAX_CLIPS", 2)
    with opened(browser, run_small("looping-maze-3").report()) as page:
        solution = click_another(page, "others")
        assert solution in page.inner_text("pre")
        page.click("text=Play the nearest")
        page.wait_for_selector(".screen canvas")
        see_it_move(page)


def test_one_objective_with_no_scene_and_no_network(browser, monkeypatch):
    play = Player.play
    monkeypatch.setattr(Player, "play", lambda *given: replace(play(*given), scene={"kind": "none"}, structure=None))
    with opened(browser, run_small(overrides={"objectives": ["avoid"]}, seeds=2).report()) as page:
        click_another(page)
        see_it_move(page)
        assert ".gif" not in page.inner_text("#details")


def test_sixteen_objectives_a_missing_measure_and_nothing_playable(browser, monkeypatch):
    monkeypatch.setattr(Player, "playable", lambda _, run, solutions: [False] * solutions.size)
    study = run_small(overrides={"budget.generations": 1})
    run, column = study.runs[0], study.experiment.objectives[0]
    objectives = [replace(column, name=f"goal {index}") for index in range(16)]
    study.experiment = replace(study.experiment, objectives=objectives, measures=[replace(column, name="lost")])
    scores = np.random.default_rng(0).random((run.front.size, 16))
    front, evaluations = (
        run.front._replace(scores=scores, measures=np.full((len(scores), 1), np.nan)),
        run.evaluations_by_generation,
    )
    variant = replace(run.variant, settings=run.variant.settings | {"objectives": [o.name for o in objectives]})
    study.experiment, run = (
        replace(study.experiment, variants=[variant]),
        replace(run, signs=-np.ones(16), variant=variant),
    )
    vars(run).update(archive=front, ever_on_front=front, evaluations_by_generation=evaluations)
    study.runs, study.signs = [run], -np.ones(16)
    with opened(browser, study.report()) as page:
        assert page.get_attribute("#views >> text=Parallel", "aria-pressed") == "true"
        page.select_option("#colour", label="lost")
        assert "lost\n–" in page.inner_text(".scores")
        assert "no playback" in page.inner_text(".screen")
        see_charts(page, "#convergence")
        assert "hypervolume (estimated)" in page.text_content("#convergence")


@pytest.mark.parametrize("constraints", [[], ["move_forward >= 0.33"]], ids=["unequal populations", "infeasible runs"])
def test_the_best_cell_is_the_group_that_compare_ranks_first(browser, constraints):
    changes = {"sweep.algorithm.population": [6, 60], "budget.generations": 30, "constraints": constraints}
    study = pb.run("looping-maze", changes | {"task.steps": 100}, seeds=5, jobs=1, quiet=True)
    groups = pb.compare(study).groups.set_index("group")
    assert groups.nothing_feasible.any() == bool(constraints)
    with opened(browser, study.report()) as page:
        see_charts(page, "#heatmaps")
        chart = "document.querySelector('#heatmaps > div')"
        ((values,), (labels,)), outline = page.evaluate(
            f"[[{chart}.data[0].z, {chart}.data[0].text], {chart}.layout.shapes[0]]"
        )
    cells = groups.loc[["population=6", "population=60"]]
    assert values == pytest.approx(cells.hypervolume.tolist())
    assert cells.index[round(outline["x0"] + 0.5)] == groups.index[0]
    assert [label.partition("<br>")[2] for label in labels] == [
        f"{n} of 5 failed" if n else "" for n in cells.nothing_feasible
    ]


def test_keys_clicks_and_the_search_box_go_by_what_is_shown(browser, monkeypatch):
    monkeypatch.setattr(clips, "MAX_CLIPS", 25)
    study = run_small(overrides={"task.steps": 200, "budget.generations": 30}, seeds=4)
    merged, chosen = set(study.front(merged=True).id), ".panel h2"
    with opened(browser, study.report()) as page:

        def visit(count):
            found = []
            for _ in range(count):
                page.press("#marks", "ArrowRight")
                page.wait_for_function("player.chosen.point === player.wanted")
                found.append(page.inner_text(chosen))
            return set(found)

        page.select_option("#show", label="best across runs")
        assert merged >= visit(12) != set()
        page.fill("#generation", "0")
        assert visit(4) <= set(study.front(generation=1).id)

        hidden = min(set(study.front().id) - merged - set(study.front(generation=1).id))
        page.fill("#find", f" {hidden.upper()} ")
        page.wait_for_selector(f"{chosen}:has-text('{hidden}')")
        assert page.evaluate("player.front.shown.includes(player.wanted)")
        page.fill("#find", "bbbbbbbbbb")
        assert page.inner_text("#found") == "No such id here."

        pale, x, y = page.evaluate("""() => {
            const { playing, others } = player.front.drawn;
            const gap = ([, [at]]) => Math.min(...playing.map(([, [to]]) => Math.hypot(at[0] - to[0], at[1] - to[1])));
            const [point, [place]] = others.find((mark) => gap(mark) > 4 && gap(mark) < 8);
            return [player.front.idOf(point), ...place];
        }""")
        page.click("#marks", position={"x": x, "y": y})
        page.wait_for_selector(f"{chosen}:has-text('{pale}')")

        box = page.locator("#marks").bounding_box()
        page.mouse.move(box["x"] + 70, box["y"] + 15)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
        page.mouse.up()
        in_view = page.evaluate(
            "player.front.shown.filter((p) => player.front.placesOf(p).length).map((p) => player.front.idOf(p))"
        )
        assert visit(8) <= set(in_view) < set(study.front().id)


def test_every_retested_solution_can_be_reached(browser, monkeypatch):
    monkeypatch.setattr(clips, "MAX_CLIPS", 1)
    study = pb.run("looping-maze-3", {"budget.generations": 25}, seeds=2, jobs=1, quiet=True)
    table = study.retest(quiet=True)
    assert len(table) > 200
    with opened(browser, study.report()) as page:
        page.click(".retest .more")
        ids = page.locator(".retest td:first-child").all_text_contents()
        assert sorted(ids) == sorted(table.id)
        page.click(f".retest >> text={ids[-1]}")
        page.wait_for_selector(f".panel h2:has-text('{ids[-1]}')")


def test_footfalls_pinches_and_going_back(browser, monkeypatch):
    monkeypatch.setattr(clips, "MAX_CLIPS", 1)
    study = run_small("quadruped", WALKER | {"task.steps": 500})
    touching = study.replay(study.pick().id)["contacts"][0]
    with opened(browser, study.report(), has_touch=True) as page:
        landings = page.evaluate("player.panels[0].trial.gait.footfalls.map((times) => times.length / 2)")
        assert landings == (np.diff(touching, axis=0, prepend=0) > 0).sum(axis=0).tolist()
        assert sum(landings) > 20

        box, touch = page.locator(".screen canvas").bounding_box(), page.context.new_cdp_session(page)
        before = page.evaluate("player.orbit")
        for kind, gap in [("touchStart", 30), ("touchMove", 45), ("touchMove", 60), ("touchEnd", None)]:
            fingers = [{"x": box["x"] + 200 + side * gap, "y": box["y"] + 100} for side in (-1, 1) if gap]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        assert page.evaluate("player.orbit") == before | {"zoom": pytest.approx(2)}

        page.goto(Path(written("elsewhere.html", "<p>away")).absolute().as_uri())
        page.go_back()
        page.wait_for_selector("body[data-ready]")
        assert page.input_value("#speed") == "1"


def test_walls_show_in_the_dark(browser, monkeypatch):
    monkeypatch.setattr(clips, "MAX_CLIPS", 1)
    with opened(browser, run_small().report()) as page:
        darkenings = [
            lambda: page.emulate_media(color_scheme="dark"),
            lambda: page.emulate_media(color_scheme="dark", forced_colors="active"),
            lambda: page.context.new_cdp_session(page).send("Emulation.setAutoDarkModeOverride", {"enabled": True}),
        ]
        for darken in darkenings:
            page.emulate_media(color_scheme="light", forced_colors="none")
            darken()
            page.reload()
            page.wait_for_selector("body[data-ready]")
            grey = np.asarray(Image.open(io.BytesIO(page.locator(".screen").screenshot())).convert("L"))
            assert np.median(grey) < 60
            assert (grey > 200).sum(axis=1).max() > 200
