"""What the sensors give the network, kept only while a page keeps asking for it."""

import asyncio
import base64
import time
from collections import deque
from typing import Any

import numpy as np

from daemon.service.worker import Worker
from fusionnet.inference.senses import Glance
from sensors.payloads.jpeg import decode_frame, encode_frame
from sensors.samples import Frame

LEASE_S = 2
_MOST_GLANCES = 4000
_MOST_ROWS = 200  # of sound or motion in one answer: two seconds
_SMALL_BYTES, _SMALL_PX = 100_000, 360
_FLOOR_DB, _RANGE_DB = -70, 90


class _Preview:
    """The inference thread adds to it, and the event loop copies from it."""

    def __init__(self) -> None:
        self.glances: deque[tuple[float, str, Glance]] = deque(maxlen=_MOST_GLANCES)
        self.lapse: asyncio.TimerHandle | None = None

    def add(self, device: str, glance: Glance) -> None:
        self.glances.append((now_s := time.monotonic(), device, glance))
        while self.glances[0][0] < now_s - LEASE_S:
            self.glances.popleft()


class Previews:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._open: dict[str, _Preview] = {}
        self._shrinking = asyncio.Lock()

    def is_open(self, space: str) -> bool:
        return space in self._open

    def since(self, space: str, after_s: float) -> tuple[dict[str, Any], float]:
        """By device, with the time to ask from next."""
        found: dict[str, list[Glance]] = {}
        for at_s, device, glance in self._renewed(space).glances.copy():
            if at_s > after_s:
                found.setdefault(device, []).append(glance)
                after_s = at_s
        return {device: _shown(device, glances) for device, glances in found.items()}, after_s

    async def picture(self, space: str, device: str) -> bytes | None:
        """A large one is shrunk, beside the event loop."""
        async with self._shrinking:
            glances = reversed(self._renewed(space).glances.copy())
            if not (frame := next((glance.frame for _, name, glance in glances if name == device), None)):
                return None
            is_ready = len(frame.jpeg) <= _SMALL_BYTES and not frame.quarter_turns
            return frame.jpeg if is_ready else await asyncio.to_thread(_shrunk, frame)

    def _renewed(self, space: str) -> _Preview:
        if not (preview := self._open.get(space)):
            preview = self._open[space] = _Preview()
            self._worker.show(space, preview.add)
        if preview.lapse:
            preview.lapse.cancel()
        preview.lapse = asyncio.get_running_loop().call_later(LEASE_S, self._close, space)
        return preview

    def _close(self, space: str) -> None:
        del self._open[space]
        self._worker.show(space, None)


def _shrunk(frame: Frame) -> bytes:
    return encode_frame(decode_frame(frame, _SMALL_PX), quality=70)


def _shown(device: str, glances: list[Glance]) -> dict[str, Any]:
    if device.startswith("camera/"):
        person = glances[-1].values
        return {"person": None if person is None else _bytes(person)}
    rows = np.concatenate([one.values for one in glances if one.values is not None])[-_MOST_ROWS:]
    if device.startswith("mic/"):
        return {"mel": _bytes((10 * np.log10(rows + 1e-12) - _FLOOR_DB) / _RANGE_DB)}
    return {"rows": rows.astype(float).round(2).tolist()}


def _bytes(shares: np.ndarray) -> dict[str, Any]:
    data = (shares.clip(0, 1) * 255).astype(np.uint8).tobytes()
    return {"width": shares.shape[1], "data": base64.b64encode(data).decode()}
