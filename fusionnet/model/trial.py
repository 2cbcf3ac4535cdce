"""Tries a bundle before a running artwork is made to depend on it."""

from fusionnet.errors import BundleError
from fusionnet.model.bundle import DAMAGE, Bundle
from fusionnet.offline import classify
from sensors.simulator.installation import simulate


def check_runs(bundle: Bundle) -> None:
    """Every one of its parts must give numbers, for a moment of a simulated visit."""
    try:
        for reading in classify(simulate([("stay", 1.5)], size_px=(160, 90), frames_per_s=4), bundle):
            reading.to_json()
    except (*DAMAGE, ValueError, IndexError) as error:
        cause = " ".join(str(error).split())[:200]
        raise BundleError(f"{bundle.folder} loads but does not work; train it again ({cause})") from error
