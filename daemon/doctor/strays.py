"""Recognises a sensor on a topic that nothing maps, and writes the lines that would map it."""

import json
import re

from daemon.config.inputs import PRESETS
from sensors.topics import ROOT, matched
from sensors.units import axis_named

_NUMBER = rb"\s*[-+]?[\d.]+(?:e[-+]?\d+)?\s*"
_SIGNS = {
    "jpeg": rb'(FNT1.{8})?\xff\xd8\xff|.{0,60}(base64,|")/9j/|/9j/',
    "wav": rb"(FNT1.{8})?RIFF",
    "tasmota": rb'\{.*"MPU6050"',
    "sensor-logger": rb'\{.*"deviceId"',
    "json": rb'\s*[\[{].*"ax"',
    "csv": _NUMBER + rb"([,;\t]" + _NUMBER + rb"){5}",
    "pcm": rb"(?=.{256}).*[\x00-\x08\xf8-\xff]",
}
_UNITS = [
    'accel_unit = "?"  # "m/s2", "g", or the counts in 1 g',
    'gyro_unit = "?"  # "rad/s", "deg/s", or the counts in 1 deg/s',
]
_TO_FILL_IN = {
    "csv": ['columns = ["?"]  # such as ["t", "ax", "ay", "az", "gx", "gy", "gz"]', *_UNITS],
    "axes": _UNITS,
    "pcm": ['rate_hz = "?"', 'bits = "?"  # 32 for an INMP441\'s raw words'],
}


def mapping_for(topic: str, payload: bytes) -> list[str] | None:
    """None if the message does not look like a sensor's."""
    preset = next((name for name, sign in _SIGNS.items() if re.match(sign, payload, re.DOTALL)), None)
    if re.fullmatch(_NUMBER, payload) and axis_named(topic):
        preset = "esphome" if matched(PRESETS["esphome"].topic or "", topic) else "axes"
        levels = topic.split("/")
        alone = [bool(axis_named(level)) for level in levels]
        at = alone.index(True) if any(alone) else len(levels) - 2
        topic = "/".join([*levels[:at], "+", *levels[at + 1 :]] if any(alone) else [*levels[:at], "#"])
    if not preset:
        return None
    if topic.startswith(f"{ROOT}/"):
        return [f"publish to {ROOT}/<space>/in/{PRESETS[preset].kind}/<device>"]
    quoted = json.dumps(topic, ensure_ascii=False)
    return ["[[inputs.mqtt]]", f"topic = {quoted}", f'preset = "{preset}"', *_TO_FILL_IN.get(preset, [])]
