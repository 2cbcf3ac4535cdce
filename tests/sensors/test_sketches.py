"""The ESP32 sketches' packing code, compiled for this computer, against our decoder."""

import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from sensors.payloads.decoder import Decoder
from sensors.payloads.format import NATIVE
from sensors.payloads.sound import PcmFormat
from tests.support.made import jpeg
from tests.support.needs import need

LIBRARY = Path(__file__).parents[2] / "examples/esp32/src"
TIME_US = 1_798_898_400_000_123
PACKER = """
#include <iostream>
#include <iterator>
#include <string>
#include <vector>
#include "FusionNetPayloads.h"
using namespace fusionnet;

int main(int, char** arguments) {
  std::string kind = arguments[1];
  uint64_t timeUs = std::stoull(arguments[2]);
  std::vector<char> in(std::istreambuf_iterator<char>(std::cin), {}), out;
  size_t size;
  if (kind == "camera") {
    out.resize(kStampBytes);
    packStamp((uint8_t*)out.data(), timeUs);
    out.insert(out.end(), in.begin(), in.end());
    size = out.size();
  } else if (kind == "mic") {
    out.resize(kStampBytes + kWavHeaderBytes + in.size() / 2);
    size = packSound((uint8_t*)out.data(), timeUs, 16000, (int32_t*)in.data(), in.size() / 4);
  } else {
    std::vector<Motion> batch(in.size() / 14);
    for (size_t i = 0; i < batch.size(); i++) {
      batch[i].timeUs = timeUs + 10000 * i;
      memcpy(batch[i].registers, &in[14 * i], 14);
    }
    out.resize(2 + kMostMotionBytes * batch.size());
    size = packMotion(out.data(), batch.data(), batch.size());
  }
  std::cout.write(out.data(), size);
}
"""


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    need(shutil.which("g++"), "g++ is not installed")
    program = tmp_path_factory.mktemp("sketches") / "pack"
    flags = ["-std=c++11", "-Wall", "-Wextra", "-Werror", "-fsanitize=undefined", "-fno-sanitize-recover"]
    subprocess.run(
        ["g++", *flags, "-I", LIBRARY, "-x", "c++", "-", "-o", program], input=PACKER.encode(), check=True
    )

    def pack(kind, data, time_us=TIME_US):
        payload = subprocess.check_output([program, kind, str(time_us)], input=data)
        return Decoder(kind, PcmFormat()).decode(payload, NATIVE)

    return pack


@pytest.mark.parametrize("time_us", [TIME_US, 5_000_042], ids=["NTP", "uptime"])
def test_a_frame_keeps_its_time(packed, time_us):
    decoded = packed("camera", jpeg(), time_us)
    assert (decoded.stamps_ns, decoded.samples[0].jpeg) == ([1000 * time_us], jpeg())


def test_sound_is_amplified_and_clips_instead_of_wrapping(packed):
    levels = np.array([0, 0.001, -0.1, 0.2, 0.9, -1])
    decoded = packed("mic", (levels * 2**31).astype("<i4").tobytes())
    assert (decoded.stamps_ns, decoded.samples[0].rate_hz) == ([1000 * TIME_US], 16_000)
    assert decoded.samples[0].samples == pytest.approx((4 * levels).clip(-1, 1), abs=1e-4)


def test_registers_become_si_units_and_the_longest_numbers_fit(packed):
    decoded = packed("imu", struct.pack(">14h", 0, -2048, 4096, 999, 1640, 0, -164, *[-32768] * 7))
    assert decoded.stamps_ns == [1000 * TIME_US, 1000 * (TIME_US + 10_000)]
    assert decoded.samples[0].axes == pytest.approx([0, -4.903, 9.807, *np.radians([100, 0, -10])], abs=1e-3)
    assert decoded.samples[1].axes == pytest.approx([-78.45] * 3 + [-34.87] * 3, abs=0.01)
