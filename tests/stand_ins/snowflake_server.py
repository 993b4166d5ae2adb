"""A stand-in for Snowflake that its real connector can reach: fakesnow, which translates to DuckDB, and what it lacks.

It shows how the gate uses the connector, and little of Snowflake's own SQL. Run it with a port. It prints each request.
"""

import gzip
import json
import re
import sys
from collections import defaultdict

import pyarrow as pa
import uvicorn
from fakesnow import arrow
from fakesnow.server import login_request, query_request, routes, sessions, to_token
from sqlglot import exp, parse_one
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

# By the session's token. As an account may, it cuts off an answer of counts after two rows.
PARAMETERS = defaultdict(lambda: {"TIMEZONE": "America/Los_Angeles", "QUERY_TAG": "", "ROWS_PER_RESULTSET": "2"})
_as_struct = arrow.timestamp_to_sf_struct


def timestamps_with_nulls(times):
    """fakesnow cannot send a timestamp that is NULL."""
    times = times.combine_chunks()
    parts = _as_struct(times.fill_null(pa.scalar(0, times.type)))
    return pa.StructArray.from_arrays(parts.flatten(), fields=list(parts.type), mask=times.is_null())


async def body_of(request):
    body = await request.body()
    return json.loads(gzip.decompress(body) if request.headers.get("Content-Encoding") == "gzip" else body)


def with_body(request, body):
    async def receive():
        return {"type": "http.request", "body": json.dumps(body).encode()}

    headers = [header for header in request.scope["headers"] if header[0] != b"content-encoding"]
    return Request(request.scope | {"headers": headers}, receive)


async def login(request):
    body = await body_of(request)
    print(json.dumps({"login": body["data"]}), flush=True)
    body["data"].setdefault("SESSION_PARAMETERS", {})
    reply = json.loads((await login_request(with_body(request, body))).body)
    reply["data"] |= {"masterToken": "dummy", "sessionId": 1, "validityInSeconds": 3600}
    reply["data"] |= {"masterValidityInSeconds": 14400}
    reply["data"]["parameters"].append({"name": "CLIENT_TELEMETRY_ENABLED", "value": False})
    return JSONResponse(reply)


async def query(request):
    body, token = await body_of(request), to_token(request)
    print(json.dumps({"sql": body["sqlText"], "parameters": PARAMETERS[token]}), flush=True)
    return await query_request(with_body(request, body | {"sqlText": for_fakesnow(body["sqlText"], token)}))


def for_fakesnow(sql, token):
    parameters = PARAMETERS[token]
    if shown := re.fullmatch(r"SHOW PARAMETERS LIKE '(\w+)'", sql):
        return f"SELECT '{shown[1]}' AS key, {exp.convert(parameters[shown[1]]).sql('snowflake')} AS value"
    if changed := re.fullmatch(r"ALTER SESSION SET (\w+) = (.*)", sql, re.DOTALL):
        parameters[changed[1]] = parse_one(changed[2], "snowflake").name
        sessions[token]._duck_conn.execute("SET TimeZone = ?", [parameters["TIMEZONE"]])
        return "SELECT 'Statement executed successfully.' AS status"
    if sql == "SELECT CURRENT_SESSION()":
        return "SELECT '1' AS id"
    if sql.startswith("WITH pe_rows") and (cap := int(parameters["ROWS_PER_RESULTSET"])):
        sql = re.sub(r"LIMIT \d+\s*$", f"LIMIT {cap}", sql)
    if not re.search("COLLATE|EPOCH_SECOND|XXXXXXX", sql):
        return sql
    # fakesnow would round the seconds.
    sql = re.sub(r"DATE_PART\(EPOCH_SECOND, ([^()]+)\)", r"DATE_PART(EPOCH_SECOND, DATE_TRUNC(SECOND, \1))", sql)
    statement = parse_one(sql, "snowflake")
    for node in reversed(list(statement.find_all(exp.Collate, exp.CollateColumnConstraint, exp.ToNumber))):
        if isinstance(node, exp.CollateColumnConstraint):
            node.parent.pop()
        elif isinstance(node, exp.ToNumber):  # Of hexadecimal digits.
            node.replace(exp.cast(exp.DPipe(this=exp.convert("0x"), expression=node.this), "BIGINT"))
        elif node.expression.name == "en":  # Of the gate's collations, only this makes different texts equal.
            node.replace(exp.Anonymous(this="NFC_NORMALIZE", expressions=[node.this]))
        else:
            node.replace(node.this)
    return statement.sql("snowflake")


if __name__ == "__main__":
    arrow.timestamp_to_sf_struct = timestamps_with_nulls
    ours = [
        Route("/session/v1/login-request", login, methods=["POST"]),
        Route("/queries/v1/query-request", query, methods=["POST"]),
    ]
    uvicorn.run(Starlette(routes=ours + routes), host="127.0.0.1", port=int(sys.argv[1]), access_log=False)
