"""Up to three files, played together from their starts."""

from collections.abc import Iterator
from pathlib import Path

from sensors.feed import CHUNK_SAMPLES, SOUND_RATE_HZ, Message, camera_feed, imu_feed, merged, mic_feed
from sensors.files.audio import read_sounds
from sensors.files.imu import read_imu
from sensors.files.video import read_pictures


def read_files(
    video: Path | None = None, audio: Path | None = None, imu: Path | None = None, least_px: int | None = None
) -> Iterator[Message]:
    """With `least_px`, pictures are no larger than a network of that size can use."""
    return merged(
        [
            camera_feed(read_pictures(video, least_px)) if video else (),
            mic_feed(read_sounds(audio, SOUND_RATE_HZ, CHUNK_SAMPLES)) if audio else (),
            imu_feed(read_imu(imu)) if imu else (),
        ]
    )
