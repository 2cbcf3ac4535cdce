"""Publishes many spaces' streams for next to no CPU, since it shares the cores with what it measures."""

import socket
import struct
import time
from contextlib import closing
from dataclasses import replace
from operator import itemgetter

from sensors.address import LOOPBACK

_CONNECT = b"\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00"
_PHASES = 8


def _header(topic, size):
    """Of an MQTT PUBLISH at QoS 0."""
    left, digits = 2 + len(topic) + size, []
    while left:
        left, digit = divmod(left, 128)
        digits.append(digit | 128 * bool(left))
    return bytes([0x30, *digits]) + struct.pack(">H", len(topic)) + topic.encode()


def _from(messages, share):
    """The same stream, begun part of the way through and wrapped round."""
    length_ns = -(-messages[-1].sent_ns // 10**8) * 10**8
    by_ns = round(share * length_ns / 10**8) * 10**8
    for one in messages:
        shift_ns = (length_ns if one.sent_ns < by_ns else 0) - by_ns
        yield replace(one, sent_ns=one.sent_ns + shift_ns, stamps_ns=[t + shift_ns for t in one.stamps_ns])


def play(port, messages, spaces, in_step=False):
    """Each space gets the stream from a point of its own, unless `in_step`, and with a phase of its own.

    A broker that cannot keep up slows it down, and it then leaves out what is over 0.2 s late, as a camera
    would. Returns the start, and when each frame was sent, by its space and its time in 0.1 ms.
    """
    phases = min(len(spaces), _PHASES)
    plan = []
    for phase in range(phases):
        by_ns, own = phase * 1000 // phases * 100_000, spaces[phase::phases]
        plan += [
            (one.sent_ns + by_ns, by_ns, one, own)
            for one in _from(messages, 0 if in_step else phase / phases)
        ]
    plan.sort(key=itemgetter(0))
    sent_s = {}
    with closing(socket.create_connection((LOOPBACK, port))) as broker:
        broker.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        broker.sendall(_CONNECT)
        broker.recv(4)
        start_ns = (time.time_ns() // 10**6 + 100) * 10**6
        for at_ns, by_ns, one, own in plan:
            if (early_s := (start_ns + at_ns - time.time_ns()) / 1e9) < -0.2:
                continue
            payload = one.payload(start_ns + by_ns)
            if early_s > 0:
                time.sleep(early_s)
            for space in own:
                if one.kind == "camera":
                    sent_s[space, round(at_ns / 1e5)] = time.time()
                broker.sendall(_header(f"fusionnet/{space}/in/{one.kind}/test", len(payload)) + payload)
    return start_ns / 1e9, sent_s
