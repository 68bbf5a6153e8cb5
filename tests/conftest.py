import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
