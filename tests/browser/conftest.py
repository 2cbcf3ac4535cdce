import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from sensors.address import LOOPBACK
from sensors.simulator.installation import simulate
from tests.support.live import HUB
from tests.support.needs import need

expect.set_options(timeout=45_000)
QUIET = [
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}, EXCLUDE {HUB}",
]


@pytest.fixture(scope="module")
def playwright():
    """Not for the session, since it holds an event loop that other tests would find running."""
    need(shutil.which("chromium"), "Chromium is not installed")
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="session")
def fake_devices(tmp_path_factory):
    """Chromium's own microphone beeps, and its camera plays this file."""
    path = tmp_path_factory.mktemp("camera") / "visit.mjpeg"
    frames = simulate(
        [("away", 1), ("walk", 3), ("dance", 3), ("walk", 3)],
        kinds=["camera"],
        size_px=(320, 180),
        frames_per_s=30,
    )
    path.write_bytes(b"".join(message.data for message in frames))
    return ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={path}"]


@pytest.fixture
def site(tmp_path):
    """Serves the test's folder from another origin."""
    with ThreadingHTTPServer((LOOPBACK, 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://{LOOPBACK}:{server.server_port}"
        server.shutdown()


@pytest.fixture
def browse(playwright, fake_devices, tmp_path):
    """Gives a page in a new Chromium. An error in any script of it fails the test."""
    browsers, errors = [], []

    def opened(url=None, under=(), allows=True, **options):
        (program := tmp_path / f"chromium-{len(browsers)}").write_text(
            f'#!/bin/sh\nexec {" ".join(under)} chromium "$@"'
        )
        program.chmod(0o700)
        answer = "--use-fake-ui-for-media-stream" + "=deny" * (not allows)
        browsers.append(
            playwright.chromium.launch(executable_path=program, args=[*QUIET, *fake_devices, answer])
        )
        page = browsers[-1].new_page(**options)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        if url:
            page.goto(url)
        return page

    yield opened
    for browser in browsers:
        browser.close()
    assert errors == []
