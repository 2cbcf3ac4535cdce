"""Classifies a video or a webcam, with no daemon and no broker: python in_process.py [FILE]"""

import sys

import cv2

import fusionnet

file = sys.argv[1] if sys.argv[1:] else None
video, classifier, state = cv2.VideoCapture(file or 0), fusionnet.Classifier(), None
while (picture := video.read()[1]) is not None:
    t = video.get(cv2.CAP_PROP_POS_MSEC) / 1000 if file else None
    for reading in classifier.camera(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), t):
        if reading.state != state:
            print(state := reading.state, f"{reading.t:.1f}")
