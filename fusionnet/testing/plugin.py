"""The pytest plugin. pytest loads it for every project in the environment, so it imports nothing early."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from fusionnet.testing.audience import Audience


@pytest.fixture(scope="session")
def audience() -> "Audience":
    """Plays recordings and simulated visitors through DeepFusionNet."""
    from fusionnet.testing.audience import Audience

    return Audience()
