"""The manual's moving pictures, recorded from real reports.

python examples/record_demo.py docs/images/demo.gif
python examples/record_demo.py docs/images/steer.gif STUDY     # of `steer`
"""

import io
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

import paretobot as pb
from paretobot.report.scenes.film_files import palette_of

sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))
from browsing import chromium, opened

FRAMES, FRAME_MS = 26, 90
# Of the points that play and are not worse than `least` in the first objective, the best in one objective.
CHOOSE = """([column, least]) => {
    const { clips, points } = player.front;
    const [first, own] = [0, column].map((index) => points.columns[index].values);
    const able = [...clips.keys()].filter((point) => first[point] >= least);
    return player.choose(able.reduce((best, point) => (own[point] > own[best] ? point : best)));
}"""
# The keys that are held, and for how many frames. A click shoves the robot as the last begins.
DRIVE = [(["ArrowUp"], 20), (["ArrowUp", "ArrowLeft"], 20), (["ArrowRight"], 15), (["ArrowDown", "a"], 15), ([], 15)]


def picture(page: Any) -> Image.Image:
    return Image.open(io.BytesIO(page.locator("#explorer").screenshot())).convert("RGB")


def driven(browser: Any, study: pb.Study) -> Iterator[Image.Image]:
    with opened(browser, study.report(), width=1280) as page:
        page.click("button.drive")
        page.wait_for_selector(".pad")
        # A screenshot takes longer than a frame, so the page's own clock is stopped.
        page.evaluate("() => { player.drive.advance = () => {}; }")
        for keys, count in DRIVE:
            for key in keys:
                page.keyboard.down(key)
            if not keys:
                page.click(".screen canvas", position={"x": 60, "y": 250})
            for _ in range(count):
                page.evaluate("(ms) => Drive.prototype.advance.call(player.drive, ms / 1000)", FRAME_MS)
                yield picture(page)
            for key in keys:
                page.keyboard.up(key)


def frames(browser: Any, study: pb.Study, choices: list[tuple[int, float]], seconds: float) -> Iterator[Image.Image]:
    with opened(browser, study.report(), width=1440) as page:
        page.evaluate("player.setPaused(true)")
        for choice in choices:
            page.evaluate(CHOOSE, choice)
            for frame in range(FRAMES):
                page.evaluate("(time) => { player.time = time; player.draw(); }", seconds * frame / FRAMES)
                yield picture(page)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as found:
        if len(sys.argv) > 2:
            film = list(driven(found, pb.Study(sys.argv[2])))
        else:
            team = pb.run("looping-maze-team", out=Path(folder, "team"))
            legs = pb.run("hexapod", {"budget.evaluations": 1000}, out=Path(folder, "legs"))
            film = [*frames(found, team, [(0, 0), (1, 0.2)], 12), *frames(found, legs, [(0, 0)], 2.3)]
    size = 820, round(820 * film[0].height / film[0].width)
    film = [frame.resize(size, Image.Resampling.LANCZOS) for frame in film]
    palette = palette_of([film[10], film[-1]])
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in film)
    first.save(sys.argv[1], save_all=True, append_images=rest, duration=FRAME_MS, loop=0, optimize=True)
