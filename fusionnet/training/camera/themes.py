"""The kinds of scene that the camera branch learns from, and how often each occurs."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fusionnet.training.camera.light import DIM_ODDS
from fusionnet.training.camera.visits import Mood

Walk = Mood | Literal["borrowed", "pacing", "corridor", "lingering"]


@dataclass(frozen=True)
class Theme:
    share: float
    walks: dict[Walk, float] = field(default_factory=lambda: {"any": 1})
    visitors: tuple[float, ...] = (0, 1)  # the odds of none, one, and so on
    within_m: float = 5
    drawn_share: float = 0.45  # of the visitors; the rest are photos
    mural_odds: float = 0
    drama: float = 1  # scales the odds of changing light
    dim_odds: float = DIM_ODDS
    clip: Literal["calm", "lively"] | None = None  # a real clip, in place of a composed scene


THEMES = {
    "anything": Theme(
        0.34,
        {"any": 0.78, "borrowed": 0.1, "pacing": 0.12},
        visitors=(0.17, 0.56, 0.17, 0.07, 0.03),
        within_m=np.inf,
    ),
    "portraits": Theme(0.08, visitors=(0.7, 0.3), mural_odds=0.4, drama=2.5),
    "lingering": Theme(0.09, {"lingering": 1}, (0.3, 0.7), drawn_share=0.2, mural_odds=0.15, drama=0.2),
    "staying": Theme(0.06, {"staying": 1}, (0, 0.7, 0.3), 9, drawn_share=0.25, drama=0.4, dim_odds=0.5),
    "passing": Theme(0.04, {"calm": 1}, (0, 0.3, 0.4, 0.3), np.inf, drawn_share=0.25, drama=0.2),
    "dancing": Theme(0.1, {"dancing": 1}, (0, 0.85, 0.15), 4, drawn_share=0.65, drama=0.5),
    "bending": Theme(0.04, {"bending": 1}, drawn_share=0.65),
    "pacing": Theme(0.03, {"pacing": 1}),
    "corridor": Theme(0.08, {"corridor": 1}, (0, 0.65, 0.35), np.inf, drawn_share=0.65),
    "real": Theme(0.1, drama=0.6, clip="calm"),
    "real, sped up": Theme(0.04, drama=0.6, clip="lively"),
}


def random_theme(rng: np.random.Generator) -> Theme:
    themes = list(THEMES.values())
    return themes[rng.choice(len(themes), p=[theme.share for theme in themes])]
