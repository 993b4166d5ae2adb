"""Run the shared engine suite on a warehouse of one's own, in a scratch schema: `make test-warehouse`.

WAREHOUSE_URL names it, and WAREHOUSE_CONNECT_ARGS may hold its `connect_args` as JSON.
"""

import json
import os
from uuid import uuid4

import pytest

from pipeline_eval.engines.registry import engines_by_any_name
from tests.engines import loading

LOADERS = {loader.__name__: loader for loader in (*loading.STAND_INS, loading.postgres, loading.mysql, loading.trino)}


def _loader():
    spec = engines_by_any_name().get(os.environ.get("WAREHOUSE_URL", "").partition("://")[0].partition("+")[0])
    if not (spec and spec.dialect.name in LOADERS):
        raise pytest.UsageError(f"Set WAREHOUSE_URL to the URL of one of these: {', '.join(LOADERS)}.")
    return LOADERS[spec.dialect.name]


def pytest_configure():
    _loader()


def pytest_collection_modifyitems(items):
    """Only tests for every engine are kept. They reach it through `load`, and need no server of their own."""
    loader = _loader()
    items[:] = [item for item in items if _engines_of(item) >= set(loading.ENGINES) and _engine_of(item) is loader]


def _engines_of(item):
    marks = (mark for mark in item.iter_markers("parametrize") if mark.args[0] == "engine")
    return {parameter.values[0] for mark in marks for parameter in mark.args[1]}


def _engine_of(item):
    return item.callspec.params["engine"]


@pytest.fixture(scope="session")
def own_warehouse():
    """The warehouse, with a new schema that is dropped afterwards."""
    arguments = json.loads(os.environ.get("WAREHOUSE_CONNECT_ARGS", "{}"))
    place = {"url": os.environ["WAREHOUSE_URL"], "connect_args": arguments}
    schema = f"pipeline_eval_test_{uuid4().hex[:8]}"
    loading.execute(place, f"CREATE SCHEMA {schema}")
    yield place | {"schema": schema}
    loading.execute(place, f"DROP SCHEMA {schema}" + ("" if _loader() is loading.mysql else " CASCADE"))
