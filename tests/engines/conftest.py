import time

import pyarrow as pa
import pytest

from pipeline_eval.counting.run import CountRun
from pipeline_eval.engines import errors


@pytest.fixture
def load(engine, tmp_path, request):
    """Puts columns into the engine that the test runs on, and gives them as a source."""
    own = request.config.pluginmanager.has_plugin("tests.engines.own_warehouse")

    def server(name):
        return request.getfixturevalue("own_warehouse" if own else name)

    return lambda columns: engine(pa.table(columns), tmp_path, server)


@pytest.fixture
def far_host(monkeypatch):
    """The host is far from UTC."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Auckland")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between attempts to connect, which take no time."""
    taken = []
    monkeypatch.setattr(errors, "sleep", taken.append)
    return taken


@pytest.fixture
def before_counting(monkeypatch):
    """Has something happen after the sources are opened and before their rows are counted."""
    count = CountRun.count

    def arrange(event):
        def count_after_event(*args, **keys):
            event()
            return count(*args, **keys)

        monkeypatch.setattr(CountRun, "count", count_after_event)

    return arrange
