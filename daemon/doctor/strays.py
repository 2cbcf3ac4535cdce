"""Recognises a sensor on a topic that nothing maps, and writes the lines that would map it."""

import json
import re

from daemon.config.inputs import PRESETS
from sensors.routes import topic_axis
from sensors.topics import ROOT, matched

_NUMBER = rb"\s*[-+]?[\d.]+(?:e[-+]?\d+)?\s*"
_SIGNS = {
    "jpeg": rb'(FNT1.{8})?\xff\xd8\xff|.{0,60}(base64,|")/9j/|/9j/',
    "wav": rb"(FNT1.{8})?RIFF",
    "tasmota": rb'\{.*"MPU6050"',
    "sensor-logger": rb'\{.*"deviceId"',
    "json": rb'\s*[\[{].*"ax"',
    "csv": rb"\s*[-+]?[\d.]+([,; \t]+[-+]?[\d.]+){2}",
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
    if re.fullmatch(_NUMBER, payload) and (found := topic_axis(topic)):
        preset = "esphome" if matched(PRESETS["esphome"].topic or "", topic) else "axes"
        before, _, after = found
        levels = 1 + topic[len(before) : len(topic) - len(after)].count("/")
        topic = "/".join([*before.split("/")[:-1], *"+" * levels]) + after
    if not preset:
        return None
    if topic.startswith(f"{ROOT}/"):
        return [f"publish to {ROOT}/<space>/in/{PRESETS[preset].kind}/<device>"]
    quoted = json.dumps(topic, ensure_ascii=False)
    return ["[[inputs.mqtt]]", f"topic = {quoted}", f'preset = "{preset}"', *_TO_FILL_IN.get(preset, [])]
