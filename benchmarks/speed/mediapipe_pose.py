"""MediaPipe Pose at its defaults, on JPEGs at 30 fps. It runs in an environment of its own."""

import pickle
import sys
import time
from pathlib import Path

import cv2
import mediapipe
import numpy as np

jpegs = pickle.loads(Path(sys.argv[1]).read_bytes())
cv2.setNumThreads(1)
with mediapipe.solutions.pose.Pose() as pose:

    def look(jpeg):
        pose.process(
            cv2.cvtColor(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
        )

    for jpeg in jpegs[:30]:
        look(jpeg)
    start_s, before_s = time.monotonic(), time.process_time()
    for index, jpeg in enumerate(jpegs):
        time.sleep(max(start_s + index / 30 - time.monotonic(), 0))
        look(jpeg)
    print((time.process_time() - before_s) / (len(jpegs) / 30))
