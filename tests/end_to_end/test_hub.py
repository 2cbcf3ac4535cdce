import hashlib
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fusionnet.model.hub import PLACE_WEIGHTS
from sensors.address import LOOPBACK
from tests.support.live import FUSIONNET


class Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", self.path.split("/")[-2])
        self.send_header("ETag", hashlib.sha256(b"weights").hexdigest())
        self.send_header("Content-Length", "7")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"weights")


def fetch(folder, status, **variables):
    with ThreadingHTTPServer((LOOPBACK, 0), Mirror) as mirror:
        mirror.status = status
        threading.Thread(target=mirror.serve_forever).start()
        variables |= {
            "HF_ENDPOINT": f"http://{LOOPBACK}:{mirror.server_port}",
            "HF_HUB_CACHE": folder / "hub",
        }
        try:
            command = [FUSIONNET, "models", "fetch", "--to", folder / "models"]
            return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        finally:
            mirror.shutdown()


def test_models_come_from_a_mirror_that_is_given_for_ever_to_answer(tmp_path):
    done = fetch(tmp_path, 200, HF_HUB_ETAG_TIMEOUT="1500000000")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "models" / PLACE_WEIGHTS.local_name).read_bytes() == b"weights"


def test_a_refusal_is_not_called_silence(tmp_path):
    done = fetch(tmp_path, 403)
    assert done.returncode == 1
    assert "the hub answered 403" in done.stderr
