"""Half precision for training, on processors where it is faster."""

import torch


def quick_precision() -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
