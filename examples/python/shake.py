"""Sends three seconds of a shaken IMU to the daemon: python shake.py [mqtt://HOST:PORT]"""

import math
import sys
import time

import fusionnet

with fusionnet.Publisher(*sys.argv[1:]) as sensors:
    for _ in range(150):
        swing = math.sin(2 * math.pi * 4 * time.monotonic())
        sensors.imu([20 * swing, 0, 9.8, 0, 4 * swing, 0], device="wand")
        time.sleep(0.02)
