"""From sensor samples to readings. The names in `__all__` are the Python API."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# onnxruntime and the hub client read these once, when they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Behind a mirror this may be set to years, and the hub client overflows on more than 24 days.
if (_wait_s := os.environ.get("HF_HUB_ETAG_TIMEOUT", "")).isdecimal():
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(_wait_s), 86_400))

__all__ = ["BundleError", "Classifier", "Publisher", "Reading", "Subscription", "subscribe"]

if TYPE_CHECKING:
    from fusionnet.api.classifier import Classifier
    from fusionnet.api.publisher import Publisher
    from fusionnet.api.subscription import Subscription, subscribe
    from fusionnet.errors import BundleError
    from fusionnet.inference.reading import Reading
else:
    _MODULES = {
        "BundleError": "errors",
        "Classifier": "api.classifier",
        "Publisher": "api.publisher",
        "Reading": "inference.reading",
        "Subscription": "api.subscription",
        "subscribe": "api.subscription",
    }

    def __getattr__(name: str) -> object:
        """Each is imported on first use, so that a subscriber never waits for the network's libraries."""
        if name not in _MODULES:
            raise AttributeError(f"module 'fusionnet' has no attribute {name!r}")
        return getattr(import_module(f"fusionnet.{_MODULES[name]}"), name)
