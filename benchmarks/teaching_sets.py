"""Lays out three public sets as the files that `fusionnet import` takes."""

import io
import zipfile

import numpy as np
from scipy.io import loadmat

from benchmarks.report import each
from sensors.units import AXES, GRAVITY_MPS2
from tests.support.made import write_video

IMU_RATE_HZ = 50
HAPT_TEST_USERS = (2, 4, 9, 10, 12, 13, 18, 20, 24)


def hapt_runs(data):
    """Each run's name, its user, its samples, and its activities as (number, start, end) in seconds."""
    with zipfile.ZipFile(data / "uci-hapt.zip") as archive:

        def table(name):
            member = next(n for n in archive.namelist() if n.endswith(f"/{name}"))
            return np.loadtxt(io.BytesIO(archive.read(member)))

        labels = table("labels.txt").astype(int)
        for run, user in sorted({(run, user) for run, user in labels[:, :2]}):
            name = f"exp{run:02}_user{user:02}"
            rows = np.hstack([table(f"acc_{name}.txt") * GRAVITY_MPS2, table(f"gyro_{name}.txt")])
            own = labels[labels[:, 0] == run, 2:].tolist()
            yield (
                name,
                user,
                rows,
                [(n, (first - 1) / IMU_RATE_HZ, last / IMU_RATE_HZ) for n, first, last in own],
            )


def utd_motion(path):
    return loadmat(path)["d_iner"] * np.repeat([GRAVITY_MPS2, np.pi / 180], 3)


def _write_imu(path, rows):
    table = np.column_stack([np.arange(len(rows)) / IMU_RATE_HZ, rows])
    np.savetxt(path, table, "%.5f", ",", header=",".join(["t", *AXES]), comments="")


def import_hapt(data, folder):
    with zipfile.ZipFile(data / "uci-hapt.zip") as archive:
        names = archive.read("activity_labels.txt").decode().split()[1::2]
    for name, user, rows, activities in hapt_runs(data):
        (part := folder / ("test" if user in HAPT_TEST_USERS else "train")).mkdir(parents=True, exist_ok=True)
        _write_imu(part / f"{name}.csv", rows)
        spans = "".join(f"{start}\t{end}\t{names[number - 1]}\n" for number, start, end in activities)
        (part / f"{name}.txt").write_text(spans)
    each(
        ["import", "--imu", f, "--labels", f.with_suffix(".txt"), "--out", f.with_suffix(".mcap")]
        for f in folder.glob("*/*.csv")
    )


def lay_out_esc(data, folder):
    for clip in (data / "esc-10").glob("*/*.ogg"):
        (label := folder / f"fold{clip.name[0]}" / clip.parent.name[6:]).mkdir(parents=True, exist_ok=True)
        (label / clip.name).symlink_to(clip.resolve())


def lay_out_utd(data, folder):
    """Depth becomes grey, brighter when nearer, at the whole frame rate that best fills the IMU's span."""
    for path in sorted((data / "utd-mhad").glob("*_inertial.mat")):
        action, person, trial, _ = path.stem.split("_")
        (label := folder / person / f"action {int(action[1:]):02}").mkdir(parents=True, exist_ok=True)
        _write_imu(label / f"{trial}.csv", rows := utd_motion(path))
        depth_mm = loadmat(str(path).replace("inertial", "depth"))["d_depth"].transpose(2, 0, 1)
        nearness = 150 + (np.median(depth_mm[0][depth_mm[0] > 0]) - depth_mm.astype(np.float32)) / 6
        grey = np.where(depth_mm > 0, nearness.clip(80, 255), 50).astype(np.uint8)
        frames_per_s = round(len(grey) * IMU_RATE_HZ / len(rows))
        write_video(label / f"{trial}.mp4", np.repeat(grey[..., None], 3, -1), frames_per_s)
