"""OSC from the phone apps ZIG SIM and GyrOSC."""

from collections.abc import Iterator

import numpy as np
from pythonosc.osc_message import OscMessage, ParseError

from sensors.payloads.envelope import Decoded, PayloadError
from sensors.payloads.format import Format
from sensors.payloads.imu import motion, number
from sensors.payloads.rounds import Rounds
from sensors.units import GRAVITY_MPS2
from sensors.vectors import Vector

STARTS = (b"/", _BUNDLE := b"#bundle\0")
_MAX_ELEMENTS, _MAX_MESSAGE_BYTES = 256, 512
_ZIG_SIM: dict[bytes, Vector] = {b"accel": "linear", b"gravity": "gravity", b"gyro": "gyro"}
# GyrOSC's `gyro` is the phone's attitude, and no rate.
_GYROSC: dict[bytes, Vector] = {b"accel": "linear", b"grav": "gravity", b"rrate": "gyro"}
_PATIENCE = 100  # packets without acceleration


class OscReader:
    def __init__(self) -> None:
        self._rounds: Rounds[np.ndarray] = Rounds()
        self._without = 0

    def read(self, packet: bytes, form: Format) -> Decoded:
        samples = []
        self._without += 1
        for message in _messages(packet):
            levels = message.partition(b"\0")[0].split(b"/")
            if name := (_GYROSC if levels[1] == b"gyrosc" else _ZIG_SIM).get(levels[-1]):
                if name == "linear":
                    self._without = 0
                for parts in self._rounds.add(name, _vector(message)):
                    linear, gravity, gyro = (parts.get(part, np.zeros(3)) for part in _ZIG_SIM.values())
                    if "linear" in parts:
                        samples.append(motion([*linear + gravity, *gyro], form.scales(GRAVITY_MPS2)))
        if self._without > _PATIENCE:
            raise PayloadError("the OSC has no …/accel address; switch on the app's accelerometer")
        return Decoded("OSC", samples)


def _messages(packet: bytes) -> Iterator[bytes]:
    """python-osc's own reader of bundles never returns from one that has a negative length in it."""
    pending = [packet]
    for _ in range(_MAX_ELEMENTS):
        if not pending:
            return
        element = pending.pop()
        if element.startswith(b"/"):
            yield element
            continue
        size = int.from_bytes(element[16:20])
        if not element.startswith(_BUNDLE) or (len(element) != 16 and not 0 < size <= len(element) - 20):
            raise PayloadError("the OSC bundle is damaged")
        if size:  # its first element, and then the bundle without that
            pending += [element[:16] + element[20 + size :], element[20 : 20 + size]]
    raise PayloadError(f"the OSC bundle holds over {_MAX_ELEMENTS // 2 - 1} messages")


def _vector(message: bytes) -> np.ndarray:
    try:
        values = OscMessage(message[:_MAX_MESSAGE_BYTES]).params
    except (ParseError, UnicodeDecodeError) as error:
        raise PayloadError("the OSC message is damaged") from error
    if len(values) != 3:
        raise PayloadError(f"an OSC message of motion has three numbers, not {len(values)}")
    return np.array([number(value, axis) for value, axis in zip(values, "xyz", strict=True)])
