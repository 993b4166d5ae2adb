from pathlib import Path

import pytest

from pipeline_eval.history.tables import METADATA
from tests.history.runs import GATE, Database, write_days


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def db(request, folder):
    """An empty database, and gate.yaml with that as its history."""
    url = f"sqlite:///{folder}/runs.db" if request.param == "sqlite" else request.getfixturevalue(request.param)
    Path("gate.yaml").write_text(GATE.format(url))
    write_days({1: 1})
    yield (database := Database(url))
    METADATA.drop_all(database.engine)


@pytest.fixture
def local(folder):
    Path("gate.yaml").write_text(GATE.format("runs.db"))
    write_days({1: 1})
