"""DeepFusionNet in PyTorch. Needs the `train` extra; serving uses its ONNX export."""
