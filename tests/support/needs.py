import os

import pytest


def need(available, reason):
    """Skips a test that lacks something, except in CI, where nothing may skip."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def known_failure(reason):
    """For a test that the shipped weights fail, as the model card says. It fails the run once it passes."""
    return pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)
