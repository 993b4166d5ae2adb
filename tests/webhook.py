"""A web server on loopback that stands where a chat's or a pager's would."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

TOKEN = "xoxb7Hs3cr3tT0ken"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests += 1
        if self.server.status == 200:
            self.server.messages.append(payload)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(b"ok" if self.server.status == 200 else f"There is no {self.path}".encode())

    def log_message(self, *_):
        pass


class Webhook(ThreadingHTTPServer):
    """Keeps the JSON that it is sent while its `status` is 200. Otherwise its answer quotes the path, token and all."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.requests, self.messages = 200, 0, []
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.address}/hooks/{TOKEN}"

    @property
    def verdicts(self):
        return [message["title"].split()[0].lower() for message in self.messages]


@pytest.fixture
def webhooks(monkeypatch):
    """Starts a webhook at each call."""
    pytest.importorskip("apprise")
    monkeypatch.setattr("pipeline_eval.notify.PAUSE", 0.0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    started = []

    def start():
        started.append(server := Webhook())
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    yield start
    for server in started:
        server.shutdown()
        server.server_close()


@pytest.fixture
def webhook(webhooks):
    return webhooks()
