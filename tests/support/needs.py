import os

import pytest


def need(available, reason):
    """Skips a test that lacks something, except in CI, where nothing may skip."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
