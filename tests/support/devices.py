"""One motion as each kind of device sends it, (seconds, topic, payload), and the config that it needs."""

import json
import struct

import numpy as np

from sensors.simulator.motion import simulate_motion
from sensors.simulator.track import smoothed

G, UNIX_S = 9.80665, 1_798_898_400
NATIVE = "fusionnet/main/in/imu/a"
SCRIPT = [("away", 3), ("walk", 6), ("stay", 6), ("dance", 4), ("away", 3)]


def motion(script=SCRIPT, seed=0):
    """Within what an MPU6050 at its default ranges can report."""
    return simulate_motion(np.random.default_rng(seed), script).clip(
        *np.outer([-1, 1], [19.6] * 3 + [4.3] * 3)
    )


def split(rows):
    """Acceleration without gravity, gravity, and rotation."""
    gravity = smoothed(rows[:, :3], 50)
    return zip((rows[:, :3] - gravity).tolist(), gravity.tolist(), rows[:, 3:].tolist(), strict=True)


def osc(address, *values):
    texts = (text.encode() + bytes(4 - len(text) % 4) for text in (address, "," + "f" * len(values)))
    return b"".join(texts) + struct.pack(f">{len(values)}f", *values)


def bundle(*elements):
    return b"#bundle\0" + bytes(7) + b"\1" + b"".join(struct.pack(">i", len(one)) + one for one in elements)


def native(rows, scale=1):
    for n, row in enumerate((rows * scale).tolist()):
        yield (
            n / 100,
            NATIVE,
            json.dumps(dict(zip(["ax", "ay", "az", "gx", "gy", "gz"], row, strict=True))).encode(),
        )


def tasmota(rows, topic=NATIVE):
    keys = [f"{sensor}{axis}Axis" for sensor in ("Accel", "Gyro") for axis in "XYZ"]
    for n, row in enumerate((rows * np.repeat([16384 / G, 131 * 180 / np.pi], 3)).round().tolist()):
        fields = {"Temperature": 21.5} | dict(zip(keys, row, strict=True))
        yield (
            n / 100,
            topic,
            json.dumps({"Time": f"2027-01-02T14:00:{n // 100:02}", "MPU6050": fields}).encode(),
        )


def csv_lines(rows):
    """In g and deg/s, from a board whose millis() wraps."""
    for n, row in enumerate(rows * np.repeat([1 / G, 180 / np.pi], 3)):
        yield (
            n / 100,
            "lab/wand/raw",
            ",".join([str((10 * n - 5000) % 2**32), *(f"{v:.4f}" for v in row)]).encode() + b"\r\n",
        )


def esphome(rows):
    for n, row in enumerate(rows * np.repeat([1, 180 / np.pi], 3)):
        names = ["accel_x", "accel_y", "accel_z", "temperature", "gyro_x", "gyro_y", "gyro_z"]
        for name, value in zip(names, np.insert(row, 3, 21.5), strict=True):
            yield n / 100, f"wand/sensor/mpu6050_{name}/state", f"{value:.2f}".encode()


def counts(rows):
    for n, row in enumerate(rows * np.repeat([4096 / G, 16.4 * 180 / np.pi], 3)):
        for name, value in zip(
            [f"{sensor}/{axis}" for sensor in ("acc", "gyro") for axis in "xyz"], row, strict=True
        ):
            yield n / 100, f"boards/wand/{name}", f"{value:.0f}".encode()


def sensor_logger(rows, sensors=("accelerometer", "gravity", "gyroscope"), sign=1, phone="d", topic=NATIVE):
    entries = [
        {"name": name, "time": UNIX_S * 10**9 + n * 10**7, "values": dict(zip("xyz", values, strict=True))}
        for n, (linear, gravity, gyro) in enumerate(split(rows * np.repeat([sign, 1], 3)))
        for name, values in {
            "accelerometer": linear,
            "gravity": gravity,
            "totalacceleration": np.add(linear, gravity).tolist(),
            "gyroscope": gyro,
        }.items()
        if name in sensors
    ]
    rng, size = np.random.default_rng(0), 20 * len(sensors) + 1
    for at in range(0, len(entries), size):
        batch = [*entries[at : at + size], {"name": "microphone", "time": 0, "values": {"dBFS": -40}}]
        sent_s = batch[-2]["time"] / 1e9 - UNIX_S + 0.001
        rng.shuffle(batch)
        yield sent_s, topic, json.dumps({"messageId": at, "deviceId": phone, "payload": batch}).encode()


def zig_sim(rows):
    for n, (linear, gravity, gyro) in enumerate(split(rows * np.repeat([-1 / G, 1], 3))):
        parts = {"quaternion": [0, 0, 0, 1], "accel": linear, "gravity": gravity, "gyro": gyro}
        yield (
            n / 100,
            "$udp/9000/10.0.0.7",
            bundle(*(osc(f"/ZIGSIM/p/{name}", *v) for name, v in parts.items())),
        )


def gyrosc(rows):
    for n, (linear, gravity, gyro) in enumerate(split(rows * np.repeat([-1 / G, 1], 3))):
        for name, values in {"gyro": [3, 1.5, n], "accel": linear, "grav": gravity, "rrate": gyro}.items():
            yield n / 100, "$udp/9000/10.0.0.7", osc(f"/gyrosc/{name}", *values)


_UDP = {"udp": [{"port": 9000, "senders": ["10.0.0.7"], "preset": "osc"}]}
_CSV = {"preset": "csv", "columns": ["t", "ax", "ay", "az", "gx", "gy", "gz"], "time_unit": "ms"}
DEVICES = {
    "JSON in g": (
        lambda rows: native(rows, np.repeat([1 / G, 180 / np.pi], 3)),
        {"mqtt": [{"topic": NATIVE, "preset": "json", "accel_unit": "g", "gyro_unit": "°/s"}]},
    ),
    "Tasmota": (tasmota, {}),
    "Tasmota on its own topic": (
        lambda rows: tasmota(rows, "tele/wand/SENSOR"),
        {"mqtt": [{"preset": "tasmota"}]},
    ),
    "CSV": (csv_lines, {"mqtt": [_CSV | {"topic": "lab/+/raw", "accel_unit": "g", "gyro_unit": "deg/s"}]}),
    "ESPHome": (esphome, {"mqtt": [{"preset": "esphome"}]}),
    "raw counts": (
        counts,
        {"mqtt": [{"topic": "boards/#", "preset": "axes", "accel_unit": 4096, "gyro_unit": 16.4}]},
    ),
    "Sensor Logger on Android": (
        lambda rows: sensor_logger(rows, ("accelerometer", "totalacceleration", "gyroscope")),
        {},
    ),
    "Sensor Logger on iOS": (lambda rows: sensor_logger(rows, sign=-1), {}),
    "ZIG SIM": (zig_sim, _UDP),
    "GyrOSC": (gyrosc, _UDP),
}
