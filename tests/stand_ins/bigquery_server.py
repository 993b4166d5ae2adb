"""A stand-in for BigQuery that its real driver can reach: the few calls that a query needs, in front of ZetaSQL.

It also gives a token to any service account. Run it with a port. It prints each request.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import uuid4

from zeta import Dataset


def with_values(sql, parameters):
    """The statement with each parameter's value in its place, in the type that the driver gave it."""
    values = {each["name"]: _literal(each["parameterValue"], each["parameterType"]) for each in parameters}
    return re.sub(r"@`?(\w+)`?", lambda found: values[found[1]], sql) if values else sql


def _literal(value, kind):
    if kind["type"] == "ARRAY":
        return f"[{', '.join(_literal(item, kind['arrayType']) for item in value['arrayValues'])}]"
    if kind["type"] == "INT64":  # LIMIT takes no cast.
        return str(value["value"])
    return f"CAST({json.dumps(value['value'], ensure_ascii=False)} AS {kind['type']})"


class Api(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/token":
            return self.answer(200, {"access_token": "dummy-token", "expires_in": 3600})
        request = json.loads(body)
        print(json.dumps(request | {"authorization": self.headers["Authorization"]}), flush=True)
        try:
            fields, rows = self.server.dataset.run(with_values(request["query"], request.get("queryParameters", [])))
        except Exception as error:  # After any other status, the driver would try again for minutes.
            return self.answer(400, {"error": {"code": 400, "message": str(error), "errors": []}})
        job = {"jobComplete": True, "jobReference": {"projectId": "dummy", "jobId": uuid4().hex}}
        return self.answer(200, job | {"schema": {"fields": fields}, "rows": rows, "totalRows": str(len(rows))})

    def do_GET(self):
        """Whether a table exists."""
        name = self.path.partition("?")[0].rpartition("/")[2]
        if name not in self.server.dataset.tables:
            return self.answer(404, {"error": {"code": 404, "message": "Not found", "errors": []}})
        return self.answer(200, {"tableReference": {"projectId": "dummy", "datasetId": "gate", "tableId": name}})

    def answer(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """The requests are printed whole."""


if __name__ == "__main__":
    with HTTPServer(("127.0.0.1", int(sys.argv[1])), Api) as server:
        server.dataset = Dataset()
        print("Listening", flush=True)
        server.serve_forever()
