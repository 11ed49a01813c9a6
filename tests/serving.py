"""The server of `imgcluster ui`, on a free loopback port of its own."""

import http.client
import json
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

from imgcluster.ui.server import Server


class Client:
    def __init__(self, address):
        self.address, parts = address, urlsplit(address)
        self.port, self.prefix = parts.port, parts.path

    def raw(self, method, target, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def ask(self, method, path, body=None):
        """Return the status, and the answer as JSON."""
        data = body if isinstance(body, bytes | None) else json.dumps(body)
        status, answer = self.raw(
            method, self.prefix + path, data, {"Content-Type": "application/json"}
        )
        return status, json.loads(answer)

    def file(self, path):
        status, data = self.raw("GET", self.prefix + path)
        assert status == 200, data
        return data

    def save(self, settings):
        _, progress = self.ask("POST", "saving", settings)
        while progress["state"] == "running":
            time.sleep(0.02)
            _, progress = self.ask("GET", "saving")
        return progress


@contextmanager
def served(*inputs, output="out"):
    server = Server(list(map(str, inputs)), output)
    thread = threading.Thread(target=server.serve)
    thread.start()
    try:
        yield Client(server.address)
    finally:
        server.stop()
        thread.join()
