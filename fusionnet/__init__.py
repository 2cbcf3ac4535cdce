"""From sensor samples to readings: the network, its bundle, inference, scenes and training."""

import os

# onnxruntime and the hub client read these once, when they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
