"""A stand-in for Redshift that its real driver can reach: a relay to PostgreSQL, from which Redshift descends.

Run it with its own port and PostgreSQL's. It prints each statement.
"""

import json
import re
import socket
import sys
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

# Redshift's words, and what PostgreSQL is sent in their place. The database must have run SETUP.
WORDS = {
    b"COLLATE(": b"redshift_collate(",
    b"REGEXP_SUBSTR(": b"redshift_substr(",
    b"LOWER(": b"redshift_lower(",
    b"VARCHAR(MAX)": b"TEXT",
    b"SHOW query_group": b"SELECT COALESCE(current_setting('redshift.query_group', true), 'default')",
    b"SET query_group": b"SET redshift.query_group",
}
# The dialect looks for a table in catalogues that only Redshift has.
_TABLE_LOOKUP = re.compile(rb"SELECT\s+c\.relkind[^\0]*svv_external_tables[^\0]*relname = ('\w+')[^\0]*")
SETUP = [
    # In Redshift's strings a backslash is an escape.
    "ALTER DATABASE redshift SET standard_conforming_strings = off",
    "ALTER DATABASE redshift SET escape_string_warning = off",
    "CREATE FUNCTION redshift_collate(value TEXT, name TEXT) RETURNS TEXT IMMUTABLE RETURN value",
    # It knows É, though text sorts by its bytes.
    'CREATE FUNCTION redshift_lower(value TEXT) RETURNS TEXT IMMUTABLE RETURN LOWER(value COLLATE "und-x-icu")',
    "CREATE FUNCTION strtol(digits TEXT, base INT) RETURNS BIGINT IMMUTABLE"
    " RETURN CASE base WHEN 16 THEN ('x' || LPAD(digits, 16, '0'))::BIT(64)::BIGINT END",
    "CREATE FUNCTION redshift_substr(value TEXT, pattern TEXT, start INT, nth INT, flags TEXT) RETURNS TEXT IMMUTABLE"
    " RETURN COALESCE(SUBSTRING(value FROM pattern), '')",
]


def framed(body):
    return (len(body) + 4).to_bytes(4) + body


def read_body(stream):
    return stream.read(int.from_bytes(stream.read(4)) - 4)


def forward(stream, target, rewrite):
    """Pass messages on until either side hangs up."""
    with suppress(OSError, ValueError):
        while kind := stream.read(1):
            target.sendall(kind + framed(rewrite(kind, read_body(stream))))
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def to_server(kind, body):
    if kind in b"PQ":
        print(json.dumps({"sql": body.split(b"\0")[kind == b"P"].decode()}), flush=True)
        body = _TABLE_LOOKUP.sub(rb"SELECT relname, 'public' AS schema FROM pg_class WHERE relname = \1", body)
        for theirs, ours in WORDS.items():
            body = body.replace(theirs, ours)
    return body


def to_client(kind, body):
    return b"server_version\x008.0.2\0" if kind == b"S" and body.startswith(b"server_version\0") else body


class Relay(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        start = read_body(self.rfile)
        words = start[4:].split(b"\0")
        options = dict(zip(words[::2], words[1::2], strict=False))
        known = b"".join(b"%s\0%s\0" % (name, options[name]) for name in (b"user", b"database"))
        with socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as postgres, postgres.makefile("rb") as answers:
            postgres.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            postgres.sendall(framed(start[:4] + known + b"\0"))
            Thread(target=forward, args=(answers, self.connection, to_client), daemon=True).start()
            forward(self.rfile, postgres, to_server)


if __name__ == "__main__":
    with ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Relay) as server:
        print("Listening", flush=True)
        server.serve_forever()
