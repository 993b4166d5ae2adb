"""Every code block of the manual runs, unless NOT_RUN says why it does not. tests/manual.py says how."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import date
from importlib.util import find_spec
from multiprocessing import get_context

import duckdb
import pytest
import sqlalchemy as sa

from tests.manual import PAGES, Block, blocks, follow

# By page, and how the block starts.
NOT_RUN = {
    ("docs/architecture.md", "Metric("): "tests/metrics/test_recipes.py runs it",
    ("docs/architecture.md", "mean_of_rows("): "tests/metrics/test_recipes.py runs it",
    ("docs/architecture.md", "EngineSpec("): "tests/engines/test_registry.py runs it",
    ("docs/architecture.md", "def to_badge("): "tests/outputs/test_recipes.py runs it",
    ("docs/architecture.md", "FILE_FORMATS["): "tests/outputs/test_recipes.py runs it",
    ("README.md", "make example"): "it installs the project and runs these tests",
    ("docs/history-tables.md", "SELECT r.data_until"): "tests/history/test_store.py runs it on each database",
    ("docs/warehouses.md", "make test-warehouse"): "tests/engines/test_cloud_warehouses.py runs its suite",
    ("docs/speed.md", "make bench"): "it takes an hour",
}
# The modules and programs without which a page is skipped.
NEEDS = {
    "docs/great-expectations.md": ["great_expectations"],
    "docs/schedulers.md": ["airflow", "dagster", "dbt", "mlflow"],
}

TODAY = (date.today() - date(2026, 3, 1)).days
# 1,000 orders on each day of March 2026 and of the last 40 days. Of 200 frauds 4 are missed, or 24 on 2 March.
ORDERS = f"""
CREATE SCHEMA ml;
CREATE SCHEMA risk;
CREATE TABLE ml.predictions AS
SELECT *, CASE guess WHEN 'fraud' THEN 0.9 ELSE 0.1 END AS p_fraud
FROM (
  SELECT
    1000 * day + n AS order_id,
    DATE '2026-03-01' + CAST(day AS INTEGER) + TIME '12:00' AS scored_at,
    'v7' AS model_version,
    CASE n % 2 WHEN 0 THEN 'EU' ELSE 'US' END AS region,
    CASE WHEN n < 200 THEN 'fraud' ELSE 'legit' END AS outcome,
    CASE WHEN n BETWEEN CASE day WHEN 1 THEN 24 ELSE 4 END AND 203 THEN 'fraud' ELSE 'legit' END AS guess
  FROM generate_series(0, {TODAY}) AS days (day),
    generate_series(0, 999) AS orders (n)
  WHERE day < 31 OR day > {TODAY - 40}
) AS orders;
CREATE TABLE risk.outcomes AS SELECT order_id, outcome AS chargeback FROM ml.predictions WHERE outcome = 'fraud';
"""


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    path = tmp_path_factory.mktemp("manual") / "warehouse.duckdb"
    with closing(duckdb.connect(path)) as connection:
        connection.execute(ORDERS)
    return f"duckdb:///{path}"


@pytest.fixture
def remote(postgres):
    with sa.create_engine(postgres, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        connection.execute(sa.text(ORDERS))
        yield postgres
        connection.execute(sa.text("DROP SCHEMA ml, risk CASCADE"))


@pytest.fixture
def clone(folder, examples, inbox, webhook, monkeypatch):
    """A working folder that holds the examples, and an environment that leads to no one's own servers."""
    for name, value in {
        "PIPELINE_EVAL_SMTP_URL": inbox.url,
        "SLACK_URL": webhook.url,
        "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db",
        "GITHUB_STEP_SUMMARY": "summary.md",
        "AIRFLOW_HOME": str(folder / "airflow"),
        "KEY_ID": "dummy",
        "SECRET": "dummy",
    }.items():
        monkeypatch.setenv(name, value)


def to_run(page):
    return [b for b in blocks(page) if not any(page == own and b.text.startswith(start) for own, start in NOT_RUN)]


@pytest.mark.parametrize("page", [page for page in PAGES if to_run(page)])
def test_a_page_can_be_followed(request, clone, monkeypatch, page):
    for name in NEEDS.get(page, ()):
        if not (find_spec(name) or shutil.which(name)):
            pytest.skip(f"{name} is not installed")
    monkeypatch.setenv("WAREHOUSE_URL", request.getfixturevalue("remote" if "warehouses" in page else "embedded"))
    monkeypatch.setenv("KEY_PASSWORD", "dummy-pw")
    # Airflow takes over the logging of a process that imports it.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(follow, page, to_run(page)).result()


@pytest.mark.parametrize(("page", "start"), NOT_RUN)
def test_an_exception_is_for_one_block(page, start):
    assert sum(block.text.startswith(start) for block in blocks(page)) == 1


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "import pipeline_eval as pe; pe.judge()"),
        ("pycon", ">>> 1 + 1\n3\n"),
        ("sh", "pipeline-eval chek\ntrue"),
        ("console", "$ echo PASS; echo more\nPASS\n"),
        ("yaml", "rulse: []"),
        ("yaml", "{source: examples/spam/predictions.csv, actual: label, predicted: guess, rules: accuracy > 99%}"),
        ("yaml", "# examples/spam/gate.yaml\nname: another\n"),
        ("bash", "true"),
    ],
)
def test_a_wrong_example_fails(clone, language, text):
    with pytest.raises((AssertionError, AttributeError), match="at a page, line 7"):
        follow("a page", [Block(language, text, 7)])
