"""The camera's CNN: MobileNetV3 with a small feature pyramid on top."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

BACKBONE = "mobilenetv3_large_100.ra_in1k"
STRIDE_PX = 8
APPEARANCE_SIZE = 24
COARSE_SIZE = 160  # features at the coarsest stride
_WIDTH = 48


def _mix(channels: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False),
        nn.Conv2d(channels, _WIDTH, 1, bias=False),
        nn.BatchNorm2d(_WIDTH),
        nn.ReLU(),
    )


class CameraCnn(nn.Module):
    """Says, for each cell of a picture, whether a person is there and what the cell looks like.

    The look is a unit vector, trained to stay put when only the light changes.
    """

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE, pretrained=pretrained, features_only=True)
        stages = list(backbone.get_submodule("blocks").children())
        stem = [backbone.get_submodule(name) for name in ("conv_stem", "bn1", "act1")]
        self.to_stride_8 = nn.Sequential(*stem, *stages[:3])
        self.to_stride_16 = nn.Sequential(*stages[3:5])
        self.to_stride_32 = stages[5]
        self.from_32 = nn.Conv2d(COARSE_SIZE, _WIDTH, 1)
        self.from_16 = _mix(112 + _WIDTH)
        self.from_8 = _mix(40 + _WIDTH)
        self.person = nn.Sequential(_mix(_WIDTH), nn.Conv2d(_WIDTH, 1, 1))
        self.appearance = nn.Sequential(_mix(40 + _WIDTH), nn.Conv2d(_WIDTH, APPEARANCE_SIZE, 1))

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Takes (batch, 3, size, size). Returns person logits (batch, grid, grid), the look
        (batch, look, grid, grid), and the backbone's own features (batch, features, grid / 4, grid / 4).
        """
        fine = self.to_stride_8(picture)
        middle = self.to_stride_16(fine)
        coarse = self.to_stride_32(middle)
        merged = self.from_32(coarse)
        for features, mix in ((middle, self.from_16), (fine, self.from_8)):
            merged = functional.interpolate(merged, scale_factor=2.0, mode="bilinear")
            merged = mix(torch.cat([features, merged], 1))
        look = self.appearance(torch.cat([fine, merged], 1))
        backbone = torch.cat([functional.avg_pool2d(middle, 2), coarse], 1)
        return self.person(merged)[:, 0], functional.normalize(look, dim=1), backbone
