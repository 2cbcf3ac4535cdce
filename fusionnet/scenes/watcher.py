"""One camera's scene label: steady while people pass, and quick to follow when the view itself changes."""

from dataclasses import dataclass, replace

import numpy as np

from fusionnet.scenes.encoder import SIZE_PX
from fusionnet.scenes.features import Embed
from fusionnet.scenes.namer import Namer, Naming
from fusionnet.scenes.words import UNSURE
from sensors.payloads.jpeg import decode_frame
from sensors.preprocessing.thumbnail import UNCHANGED, changed, thumbnail_of
from sensors.samples import Frame

_SOME, _MOST = 0.25, 0.5  # of the picture
_UNLIKE = 0.65  # the cosine between two pictures of different places
_LEAD = 2.5  # times the held label's score
# How long another label must lead: for two looks at a new view, and in an old one, longer than people stay.
_NEW_VIEW_S, _OLD_VIEW_S = 0.5, 60
_CONFIRM_S = 3  # after which a lead is not that of a new view, and need not be checked each second


@dataclass(frozen=True)
class _Look:
    t_s: float
    thumbnail: np.ndarray
    vector: np.ndarray


class SceneWatcher:
    """It expects a frame a second. A picture that has changed only in part is encoded every `interval_s`."""

    def __init__(self, embed: Embed, interval_s: float) -> None:
        self._embed, self._interval_s = embed, interval_s
        self._previous: np.ndarray | None = None
        self._look: _Look | None = None
        self._namer: Namer | None = None
        self._held: tuple[Naming, _Look] | None = None  # and the last look that agreed with it
        self._overtaken_s: float | None = None  # since when any other label has led

    def see(self, frame: Frame, t_s: float, namer: Namer) -> Naming | None:
        if namer is not self._namer:
            self._namer, self._held, self._overtaken_s = namer, None, None
        thumbnail = thumbnail_of(frame)
        if thumbnail is not None and self._is_due(thumbnail, t_s):
            self._look = _Look(t_s, thumbnail, self._embed(decode_frame(frame, SIZE_PX)))
        self._previous = thumbnail
        if self._look and (thumbnail is not None or not self._held):
            self._weigh(namer.name(self._look.vector), self._look, t_s)
        return self._held[0] if self._held else None

    def _is_due(self, thumbnail: np.ndarray, t_s: float) -> bool:
        if not self._look:
            return True
        share, has_settled = (
            changed(thumbnail, self._look.thumbnail),
            changed(thumbnail, self._previous) < UNCHANGED,
        )
        is_time = t_s - self._look.t_s >= self._interval_s or (
            self._overtaken_s is not None and t_s - self._overtaken_s < _CONFIRM_S and share > _SOME
        )
        return share > (UNCHANGED if is_time else _SOME if has_settled else _MOST)

    def _weigh(self, naming: Naming, look: _Look, t_s: float) -> None:
        if self._held and not _overtakes(naming, self._held[0].scene):
            naming = replace(naming, scene=self._held[0].scene)
        elif self._held:
            if self._overtaken_s is None:
                self._overtaken_s = t_s
            agreed = self._held[1]
            share = changed(look.thumbnail, agreed.thumbnail)
            is_new_view = share > (_SOME if look.vector @ agreed.vector < _UNLIKE else _MOST)
            if t_s - self._overtaken_s < (_NEW_VIEW_S if is_new_view else _OLD_VIEW_S):
                return
        self._held, self._overtaken_s = (naming, look), None


def _overtakes(naming: Naming, held: str) -> bool:
    if UNSURE in (naming.scene, held):
        return naming.scene != held
    return naming.scores[naming.scene] > _LEAD * naming.scores[held]
