"""Prints each change of state: python react.py [mqtt://HOST:PORT]"""

import sys

import fusionnet

with fusionnet.subscribe(*sys.argv[1:]) as audience:
    for reading in audience.changes():
        print(reading.state, f"{reading.confidence:.0%}", flush=True)
