"""DeepFusionNet as a whole: the CNN, three branches, and the layers that fuse them."""

import torch
from torch import Tensor, nn

from fusionnet.lessons.describers import EMBEDDING_SIZE
from fusionnet.network.branches import Branch, ImuBranch, MicBranch
from fusionnet.network.camera_branch import CameraBranch
from fusionnet.network.cnn import STRIDE_PX, CameraCnn
from fusionnet.states import State
from sensors.preprocessing.settings import Preprocessing
from sensors.samples import KINDS, Kind


class Fusion(nn.Module):
    """Concatenation and fully connected layers. It has no memory, so it can run at any moment."""

    def __init__(self, kinds: int = len(KINDS), states: int = len(State), flags: int = 1) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(kinds * (EMBEDDING_SIZE + 1) + flags, 128),
            nn.ReLU(),
            nn.Linear(128, 64),
            nn.ReLU(),
            nn.Linear(64, states),
        )

    def forward(self, embeddings: Tensor, present: Tensor, *flags: Tensor) -> Tensor:
        """(batch, kinds, EMBEDDING_SIZE), (batch, kinds) and each flag (batch, 1) to logits (batch, states).

        The default network has one flag, which is 1 where sound may leave Idle although a camera sees nobody.
        """
        heard = (embeddings * present[..., None]).flatten(1)
        logits: Tensor = self.layers(torch.cat([heard, present, *flags], 1))
        return logits


class DeepFusionNet(nn.Module):
    """Holds the parts under the names that a bundle's weights use. Each runs at its own sensor's pace."""

    def __init__(self, settings: Preprocessing, pretrained_cnn: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self.cnn = CameraCnn(pretrained_cnn)
        self.camera = CameraBranch(settings.camera.size_px // STRIDE_PX, settings.steps_per_s)
        self.mic = MicBranch(settings)
        self.imu = ImuBranch(settings)
        self.fusion = Fusion()

    @property
    def branches(self) -> dict[Kind, Branch]:
        return {"camera": self.camera, "mic": self.mic, "imu": self.imu}
