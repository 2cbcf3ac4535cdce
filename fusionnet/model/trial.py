"""Tries a bundle before a running artwork is made to depend on it."""

from pathlib import Path

from fusionnet.errors import BundleError
from fusionnet.model.bundle import Bundle
from fusionnet.offline import classify
from sensors.simulator.installation import simulate


def tried(folder: Path, beside: Bundle) -> Bundle:
    """Every one of its parts must give numbers, for a moment of a simulated visit."""
    try:
        bundle = Bundle(folder, beside)
        for reading in classify(simulate([("stay", 1.5)], size_px=(160, 90), frames_per_s=4), bundle):
            reading.to_json()
    except BundleError:
        raise
    except Exception as error:  # whatever a bundle makes go wrong is its fault, and must not end the daemon
        cause = " ".join(str(error).split())[:200]
        raise BundleError(f"{folder} loads but does not work; train it again ({cause})") from error
    return bundle
