"""Network cameras on loopback: MJPEG over HTTP, and H.264 over RTSP."""

import re
import socketserver
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import numpy as np

from sensors.address import LOOPBACK
from sensors.payloads.jpeg import encode_frame

FRAMES_PER_S = 10
SDP = "v=0\r\ns=test\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"


def _frames(count):
    """In real time, after which the camera hangs up. Each is a flat grey that tells when it was taken."""
    start_s = time.monotonic()
    for n in range(count):
        time.sleep(max(start_s + n / FRAMES_PER_S - time.monotonic(), 0))
        yield n, np.full((720, 1280, 3), 28 + int(time.time() % 2 * 100), np.uint8)


def taken_s(picture):
    """The Unix time of a frame from one of these cameras, modulo 2."""
    return (picture.mean() - 28) / 100


class Mjpeg(socketserver.StreamRequestHandler):
    url = "http://me:secret@{}:{}/stream"

    def handle(self):
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=next\r\n\r\n")
        with suppress(OSError):
            for _, picture in _frames(self.server.frames):
                data = encode_frame(picture)
                head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(data)
                self.wfile.write(head + data + b"\r\n")


class Rtsp(socketserver.StreamRequestHandler):
    url = "rtsp://me:secret@{}:{}/stream"

    def handle(self):
        method = None
        while method != "PLAY":
            request = b"".join(iter(lambda: self.rfile.readline().strip(b"\r\n"), b"")).decode()
            if not request:
                return
            method, number = request.split()[0], re.search(r"CSeq: (\d+)", request)[1]
            rest = {
                "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(SDP)}\r\n\r\n{SDP}",
                "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
            }.get(method, "\r\n")
            self.wfile.write(f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\n{rest}".encode())
        with suppress(OSError):
            self._play()

    def _play(self):
        encoder, sequence = av.CodecContext.create("libx264", "w"), 0
        encoder.width, encoder.height, encoder.pix_fmt = 1280, 720, "yuv420p"
        encoder.time_base = Fraction(1, FRAMES_PER_S)
        encoder.options = {"tune": "zerolatency", "preset": "ultrafast", "qp": "10", "g": "5"}
        for n, picture in _frames(self.server.frames):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24").reformat(format="yuv420p")
            frame.pts = n
            units = re.split(rb"\0?\0\0\x01", b"".join(map(bytes, encoder.encode(frame))))[1:]
            for unit in units:
                marker, sequence = 128 * (unit is units[-1]), sequence + 1
                rtp = struct.pack(">BBHII", 0x80, 96 + marker, sequence, n * 90_000 // FRAMES_PER_S, 1) + unit
                self.wfile.write(b"$\0" + struct.pack(">H", len(rtp)) + rtp)


@contextmanager
def camera(handler, frames, tls=None):
    with socketserver.ThreadingTCPServer((LOOPBACK, 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.frames, server.daemon_threads = frames, True
        threading.Thread(target=server.serve_forever).start()
        try:
            yield handler.url.format(*server.server_address)
        finally:
            server.shutdown()
