import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from matplotlib.figure import Figure
from PIL import Image

# Compiled robots are shared by all tests and kept between runs, but stay out of the user's own cache.
os.environ["PARETOBOT_CACHE"] = str(Path(__file__).parents[1] / ".kernel_cache")

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

DRAWN = (
    "test_report.py",
    "test_replays.py",
    "papers/",
    "cli/test_outputs",
    "cli/test_commands",
    "analysis/test_choosing",
)
"""The tests that look at figures. In all others a figure is made but not rendered, which takes most of its time."""
RENDER = Figure.savefig


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    is_drawn = any(part in item.nodeid for part in DRAWN)
    Figure.savefig = RENDER if is_drawn else lambda _, path, **options: Image.new("1", (1, 1)).save(path)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def few_playbacks(monkeypatch):
    monkeypatch.setattr("paretobot.report.page.clips.MAX_CLIPS", 3)
