"""The paper's pipeline written the obvious way, on one thread. Its weights are random, at no gain."""

import sys
import time
from collections import deque

import cv2
import librosa
import numpy as np
import timm
import torch
from scipy import signal
from threadpoolctl import threadpool_limits
from torch import nn

from benchmarks.speed.loads import load
from sensors.payloads.sound import PcmFormat, read_sound

RATE_HZ = 44_100
BAND = signal.butter(4, (300, 3400), "bandpass", fs=RATE_HZ, output="sos")


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.cnn = timm.create_model("mobilenetv3_large_100", num_classes=0)
        self.mel_cnn = nn.Sequential(nn.Conv1d(128, 64, 3), nn.ReLU(), nn.Conv1d(64, 64, 3), nn.ReLU())
        self.lstm, self.gru = nn.LSTM(64, 64, batch_first=True), nn.GRU(6, 64, batch_first=True)
        self.head = nn.Sequential(nn.Linear(1280 + 128, 128), nn.ReLU(), nn.Linear(128, 4))

    def forward(self, picture, mel, motion):
        heard, felt = self.lstm(self.mel_cnn(mel).transpose(1, 2))[0], self.gru(motion)[0]
        return self.head(torch.cat([self.cnn(picture), heard[:, -1], felt[:, -1]], 1)).softmax(1)


def read(network, jpeg, sound, motion):
    rgb = cv2.cvtColor(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
    pixels = cv2.resize(rgb, (224, 224), interpolation=cv2.INTER_AREA) / 255
    picture = ((pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).transpose(2, 0, 1)
    mel = librosa.power_to_db(librosa.feature.melspectrogram(y=signal.sosfilt(BAND, sound), sr=RATE_HZ))
    smooth = signal.convolve(motion, np.ones((3, 1)) / 3, "same")
    scaled = (smooth - smooth.mean(0)) / (smooth.std(0) + 1e-6)
    return network(*(torch.tensor(one, dtype=torch.float32)[None] for one in (picture, mel, scaled)))


@torch.inference_mode()
def cost(messages):
    """CPU seconds for each second of the stream."""
    network, sound = Network().eval(), np.zeros(RATE_HZ, np.float32)
    motion = deque(np.zeros((100, 6)), 100)
    read(network, messages[0].data, sound, np.array(motion))
    start_s, before_s = time.monotonic(), time.process_time()
    for one in messages:
        time.sleep(max(start_s + one.sent_ns / 1e9 - time.monotonic(), 0))
        if one.kind == "mic":
            sound = np.concatenate([sound, read_sound(one.data, PcmFormat()).samples])[-RATE_HZ:]
        elif one.kind == "imu":
            motion.extend(one.data)
        else:
            read(network, one.data, sound, np.array(motion))
    return (time.process_time() - before_s) / (messages[-1].sent_ns / 1e9)


if __name__ == "__main__":
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        print(cost(load(sys.argv[1])))
