import os

import pytest
from browsing import MISSING, chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as found:
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(MISSING)
        yield found
