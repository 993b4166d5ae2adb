"""A stand-in for ClickHouse's HTTP server, which hands each query to a session of the real engine in this process."""

from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import chdb
from sqlglot import exp


class Relay(BaseHTTPRequestHandler):
    def do_POST(self):
        options, session = dict(parse_qsl(urlsplit(self.path).query)), self.server.session
        sql = options.get("query", "") + self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append({"sql": sql, "options": options, "authorization": self.headers["Authorization"]})
        sql, _, form = sql.partition("\n FORMAT ")
        try:
            for name in options.keys() & self.server.settings - {"readonly"}:  # That one would outlast the query.
                session.query(f"SET {name} = {exp.convert(options[name]).sql('clickhouse')}")
            status, answer = 200, session.query(sql, form.strip() or "TabSeparated").bytes()
        except RuntimeError as error:
            status, answer = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        """The requests are kept whole."""


@contextmanager
def clickhouse_server(**profile):
    """A server whose user has some settings. It sees the tables of the fixture `clickhouse`."""
    with closing(chdb.connect(":memory:")) as session, HTTPServer(("127.0.0.1", 0), Relay) as server:
        for name, value in profile.items():
            session.query(f"SET {name} = {value!r}")
        names = session.query("SELECT name FROM system.settings", "TabSeparated").bytes().decode().split()
        server.session, server.settings, server.requests = session, set(names), []
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
