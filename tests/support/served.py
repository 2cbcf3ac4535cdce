"""A daemon with its page, on ports of its own."""

import json
from http.client import HTTPConnection
from urllib.parse import urlencode

from sensors.address import LOOPBACK, free_port
from tests.support.live import eventually


class Served:
    def __init__(self, processes, *arguments, **options):
        self.port, self.page_port = free_port(), free_port()
        self.url, self.broker = f"http://{LOOPBACK}:{self.page_port}", f"mqtt://{LOOPBACK}:{self.port}"
        self._processes, self._options = processes, options
        self._arguments = ["--port", self.port, "--page-port", self.page_port, *arguments]
        self.start()

    def start(self):
        self.process = self._processes.daemon(*self._arguments, **self._options)
        eventually(lambda: self.get("spaces")["spaces"])

    def stop(self):
        self.process.terminate()
        assert self.process.wait(15) == 0
        assert "Traceback" not in self.process.output(), self.process.output()

    def ask(self, method, path, body=None, **headers):
        """The status, the content and the headers."""
        connection = HTTPConnection(LOOPBACK, self.page_port, timeout=30)
        try:
            connection.request(method, path, body, {name.replace("_", "-"): v for name, v in headers.items()})
            response = connection.getresponse()
            return response.status, response.read(), response.headers
        finally:
            connection.close()

    def get(self, path, space="main", **query):
        return self._json("GET", f"/api/{path}?{urlencode({'space': space, **query})}")

    def post(self, path, space="main", **body):
        return self._json("POST", f"/api/{path}?{urlencode({'space': space})}", json.dumps(body))

    def force(self, state, space="main", seconds=60):
        self.post("force", space, state=state, seconds=seconds)

    def _json(self, *request):
        status, content, _ = self.ask(*request)
        assert status == 200, content
        return json.loads(content)
