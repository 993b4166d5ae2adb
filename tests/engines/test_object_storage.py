"""Outputs, baselines and stored results in object storage, and folders on Azure."""

import json
import socket
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pyarrow as pa
import pytest

import pipeline_eval as pe
from pipeline_eval.errors import DataError, SourceError
from tests.engines import loading
from tests.engines.delta_tables import HandWrittenTable

pytestmark = pytest.mark.xdist_group("s3")
KEYS = {"actual": "a", "predicted": "p", "rules": ["accuracy >= 50%"]}
GATE = ["--actual=a", "--predicted=p", "--rule=accuracy >= 50%"]
GOOD, WORSE = b"a,p\n1,1\n0,0\n1,1\n0,0\n", b"a,p\n1,1\n0,0\n1,1\n0,1\n"


@pytest.fixture
def on_s3(aws, folder):
    """A new folder on S3, with the cloud's own client to look into it, and a local p.csv."""
    name, client = loading.new_name(), aws.client
    Path("p.csv").write_bytes(GOOD)

    def names():
        listed = client.list_objects_v2(Bucket="lake", Prefix=f"{name}/").get("Contents", ())
        return {item["Key"].removeprefix(f"{name}/") for item in listed}

    return SimpleNamespace(
        url=f"s3://lake/{name}",
        put=lambda key, body: client.put_object(Bucket="lake", Key=f"{name}/{key}", Body=body),
        get=lambda key: client.get_object(Bucket="lake", Key=f"{name}/{key}")["Body"].read(),
        kind=lambda key: client.head_object(Bucket="lake", Key=f"{name}/{key}")["ContentType"],
        names=names,
    )


@pytest.fixture
def on_azure(azure, folder, monkeypatch):
    """The same on Azure."""
    name, client = loading.new_name(), azure.client
    Path("p.csv").write_bytes(GOOD)
    for option, value in azure.storage.items():
        monkeypatch.setenv(f"AZURE_STORAGE_{option.upper()}", value)
    return SimpleNamespace(
        url=f"az://lake/{name}",
        put=lambda key, body: client.upload_blob(f"{name}/{key}".rstrip("/"), body, overwrite=True),
        get=lambda key: client.download_blob(f"{name}/{key}").readall(),
        kind=lambda key: client.get_blob_client(f"{name}/{key}").get_blob_properties().content_settings.content_type,
        names=lambda: {key.removeprefix(f"{name}/") for key in client.list_blob_names(name_starts_with=f"{name}/")},
    )


@pytest.fixture(params=["on_s3", "on_azure"])
def store(request):
    return request.getfixturevalue(request.param)


def verdict(store, key="r.json"):
    return json.loads(store.get(key))["verdict"]


def parquet(**columns):
    pl.DataFrame(columns).write_parquet("part")
    return Path("part").read_bytes()


def test_outputs_are_written(command, store):
    done = command("check", "p.csv", *GATE, f"--json={store.url}/r.json", f"--html={store.url}/Zürich 1%/r.html")
    assert (done.code, verdict(store), store.names()) == (0, "pass", {"r.json", "Zürich 1%/r.html"})
    assert store.kind("Zürich 1%/r.html") == "text/html; charset=utf-8"


@pytest.mark.parametrize("name", ["wrong.csv", "wrong.parquet"])
def test_wrong_rows_replace_only_earlier_ones(on_s3, name):
    for _ in range(2):
        assert pe.check("p.csv", errors=f"{on_s3.url}/{name}", **KEYS).exit_code == 0
    on_s3.put(name, GOOD)
    with pytest.raises(pe.GateError, match="looks like an input"):
        pe.check("p.csv", errors=f"{on_s3.url}/{name}", **KEYS)


def test_an_earlier_pass_is_gone_before_the_source_is_read(store, monkeypatch):
    assert pe.check("p.csv", json=f"{store.url}/r.json", **KEYS)
    seen = []
    monkeypatch.setattr("pipeline_eval.api.run.evaluate", lambda *_, **__: seen.append(store.names()) or 1 / 0)
    with pytest.raises(pe.PipelineEvalError):
        pe.check("p.csv", json=f"{store.url}/r.json", **KEYS)
    assert (seen, verdict(store)) == ([set()], "error")


@pytest.mark.parametrize("words", [["p.csv", *GATE, "--no-such-flag"], GATE, ["gone.yaml"]], ids=str)
def test_a_mistake_replaces_an_earlier_pass(command, on_s3, words):
    assert command("check", "p.csv", *GATE, f"--json={on_s3.url}/r.json").code == 0
    assert (command("check", *words, f"--json={on_s3.url}/r.json").code, verdict(on_s3)) == (2, "error")


def test_an_object_that_may_not_be_removed_is_emptied(aws, on_s3, monkeypatch):
    assert pe.check("p.csv", json=f"{on_s3.url}/r.json", **KEYS)
    aws.refused, seen = ("DELETE", "POST"), []
    monkeypatch.setattr("pipeline_eval.api.run.evaluate", lambda *_, **__: seen.append(on_s3.get("r.json")) or 1 / 0)
    with pytest.raises(pe.PipelineEvalError):
        pe.check("p.csv", json=f"{on_s3.url}/r.json", **KEYS)
    assert seen == [b""]


def test_a_refused_output_is_reported_without_secrets(command, aws, on_s3):
    aws.refused = ("DELETE", "POST", "PUT")
    done = command("check", "p.csv", *GATE, f"--json={on_s3.url}/r.json", "--html=r.html")
    assert (done.code, Path("r.html").exists()) == (4, True)
    assert "403 Forbidden (AccessDenied). Any object that is there is from an earlier run." in done.err
    assert "of-environment" not in done.text


def test_a_missing_bucket_is_reported(command, on_s3):
    done = command("check", "p.csv", *GATE, "--json=s3://no-such-bucket/r.json")
    assert (done.code, "NoSuchBucket" in done.err) == (4, True)


@pytest.mark.parametrize("flag", ["--json", "--baseline", "--counts"])
@pytest.mark.parametrize(
    "url", ["s3://lake/r.json?sig=S3cr3t", "s3://id:S3cr3t@lake/r.json", "s3://lake", "s3://lake/r/"]
)
def test_a_url_with_a_secret_or_without_a_name_is_refused(command, aws, on_s3, flag, url):
    done = command("check", "p.csv", *GATE, flag, url)
    assert (done.code, "s3://bucket/folder/name" in done.err, "S3cr3t" in done.text) == (2, True, False)
    assert not aws.signers


@pytest.mark.parametrize(
    "words",
    [
        ["{}/in/p.json", "--json={}/in/p.json"],
        ["{}/in", "--json={}/in/new.json"],
        ["{}/i*/", "--json={}/in/new.json"],
        ["{}/**/*.json", "--json={}/new.json"],
        ["p.csv", "--truth={}/in", "--truth-key=a", "--json={}/in/p.json"],
        ["p.csv", "--baseline={}/in/p.json", "--json={}/in/p.json"],
        ["--counts={}/in/p.json", "--json={}/in/p.json"],
        ["--counts={}/in/*.json", "--json={}/in/new.json"],
        ["p.csv", "--html={}/other.csv"],
        ["--json={}/in/p.json"],
    ],
    ids=" ".join,
)
def test_an_output_never_replaces_an_input(command, on_s3, words):
    objects = {"in/p.json": b'[{"a": 1, "p": 1}]', "other.csv": GOOD}
    for key, body in objects.items():
        on_s3.put(key, body)
    *inputs, output = (word.format(on_s3.url) for word in words)
    done = command("check", *inputs, output.replace("s3:", "s3a:"), *GATE)
    assert (done.code, "which the gate reads" in done.err or "looks like an input" in done.err) == (2, True)
    assert {key: on_s3.get(key) for key in on_s3.names()} == objects


def test_two_outputs_cannot_share_an_object(command, on_s3):
    done = command("check", "p.csv", *GATE, f"--json={on_s3.url}/r", f"--html={on_s3.url}/r")
    assert (done.code, "are both written to" in done.err) == (2, True)


def test_a_page_may_lie_beside_the_data(store):
    store.put("p.csv", GOOD)
    assert all(pe.check(store.url, html=f"{store.url}/r.html", **KEYS) for _ in range(2))


def test_a_baseline_is_accepted_and_compared_with(store):
    keys = KEYS | {"rules": ["accuracy >= baseline"], "baseline": f"{store.url}/base.json"}
    assert pe.check("p.csv", accept=True, **keys).verdict == "inconclusive"
    accepted = store.get("base.json")
    assert pe.check("p.csv", **keys).verdict == "pass"
    Path("p.csv").write_bytes(WORSE)
    assert (pe.check("p.csv", accept=True, **keys).verdict, store.get("base.json")) == ("fail", accepted)


def test_a_baseline_that_cannot_be_read_is_not_taken_for_none(aws, on_s3):
    keys = KEYS | {"rules": ["accuracy >= baseline"], "baseline": f"{on_s3.url}/base.json"}
    pe.check("p.csv", accept=True, **keys)
    accepted, aws.refused = on_s3.get("base.json"), ("HEAD", "GET")
    Path("p.csv").write_bytes(WORSE)
    with pytest.raises(SourceError, match=r"base\.json could not be read: The store answered 403"):
        pe.check("p.csv", accept=True, **keys)
    assert on_s3.get("base.json") == accepted


def test_stored_results_are_added_up(store):
    for day in (1, 2):
        rows = {"a": [1] * day, "p": [1] * day, "day": [f"2026-03-0{day}"] * day}
        window = {"time": "day", "start": f"2026-03-0{day}", "end": f"2026-03-0{day + 1}"}
        pe.check(rows, json=f"{store.url}/{day}.json", **window, **KEYS)
    store.put("old/1.json", b"no result")
    assert pe.check(counts=f"{store.url}/2.json", time="day", **KEYS).rows.total == 2
    assert pe.check(counts=f"{store.url}/*.json", time="day", **KEYS).rows.total == 3
    for name, message in [("3.json", "could not be read: The store answered 404"), ("3*", "No object matches")]:
        with pytest.raises(SourceError, match=message):
            pe.check(counts=[f"{store.url}/1.json", f"{store.url}/{name}"], time="day", **KEYS)


@pytest.mark.parametrize("ending", ["", "/", "/*", "/**/*.parquet"])
def test_a_folder_as_databricks_writes_it(store, ending):
    part = "part-00000-tid-71-ab-1-c000.snappy.parquet"
    markers = {"_SUCCESS": b"", "_started_71": b"", "_committed_71": json.dumps({"added": [part], "removed": []})}
    for key in ("", "month=03/", "month=04/"):  # The markers of folders.
        store.put(key, b"")
    for key, body in {**markers, part: parquet(a=[1, 0], p=[1, 1])}.items():
        store.put(f"month=03/{key}", body)
        store.put(f"month=04/{key}", body)
    store.put("k=a%3Ab c/month=05/p.parquet", parquet(a=[1], p=[1]))
    result = pe.check(store.url + ending, slices=["month"], **KEYS)
    assert {figures.slice["month"]: figures.rows for figures in result.slices} == {"03": 2, "04": 2, "05": 1}


def test_parquet_under_an_escaped_folder_is_streamed(store):
    store.put("k=a%3Ab c/p.parquet", parquet(a=[1], p=[1]))
    assert [figures.slice for figures in pe.check(store.url, slices=["k"], **KEYS).slices] == [{"k": "a:b c"}]


def test_the_marker_of_an_empty_folder_is_no_file_but_an_empty_file_is_an_error(on_s3):
    on_s3.put("empty/", b"")
    on_s3.put("1.csv", GOOD)
    assert pe.check(on_s3.url, **KEYS).rows.total == 4
    with pytest.raises(SourceError, match="There is no file"):
        pe.check(f"{on_s3.url}/empty", **KEYS)
    on_s3.put("2.csv", b"")
    for path in (on_s3.url, f"{on_s3.url}/2.csv"):
        with pytest.raises(DataError, match="empty"):
            pe.check(path, **KEYS)


@pytest.mark.parametrize(
    ("markers", "state"),
    [
        ({"_started_1": ""}, "was never committed"),
        ({"_committed_1": '{"added": ["part-0-tid-1-b.csv"], "removed": []}'}, "was never committed"),
        ({"_committed_2": '{"added": [], "removed": ["part-0-tid-1-a.csv"]}'}, "has been replaced"),
    ],
)
def test_a_file_that_databricks_would_not_read_is_refused(on_s3, markers, state):
    Path("out").mkdir()
    for name, text in {**markers, "part-0-tid-1-a.csv": GOOD.decode()}.items():
        on_s3.put(name, text)
        Path("out", name).write_text(text)
    for path in (on_s3.url, "out"):
        with pytest.raises(DataError, match=rf"part-0-tid-1-a\.csv {state}"):
            pe.check(path, **KEYS)


@pytest.mark.parametrize("kind", ["csv", "parquet", "delta", "mapped delta"])
def test_azure_with_its_options_in_the_gate(azure, on_azure, monkeypatch, kind):
    for option in azure.storage:
        monkeypatch.delenv(f"AZURE_STORAGE_{option.upper()}")
    rows = pa.table({"a": [1, 0], "p": [1, 1]})
    if "delta" in kind:
        table = HandWrittenTable("t", rows.schema, ["deletionVectors"], "name" if "mapped" in kind else None)
        table.delete(table.append(pa.concat_tables([rows, rows])), [0, 2])
    else:
        Path("t").mkdir()
        getattr(pl.DataFrame(rows), f"write_{kind}")(f"t/p.{kind}")
    for file in Path("t").rglob("*.*"):
        on_azure.put(str(file.relative_to("t")), file.read_bytes())
    result = pe.check({"path": on_azure.url, "storage": azure.storage}, format=kind.split()[-1], **KEYS)
    assert (result.rows.total, result.verdict) == (2, "fail" if "delta" in kind else "pass")
    assert azure.storage["account_key"] not in str(result.to_dict())


def test_a_blob_that_is_replaced_by_one_of_its_size_is_an_error(on_azure, before_counting):
    on_azure.put("x.parquet", parquet(a=[1], p=[1]))
    before_counting(lambda: on_azure.put("x.parquet", parquet(a=[1], p=[0])))
    with pytest.raises(SourceError, match="changed while the gate was reading it"):
        pe.check(on_azure.url, **KEYS)


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_a_refused_signature_is_not_shown(command, azure, on_azure, monkeypatch, kind):
    monkeypatch.delenv("AZURE_STORAGE_ACCOUNT_KEY")
    monkeypatch.setenv("AZURE_STORAGE_SAS_KEY", "sv=2022-11-02&sp=r&se=2030-01-01&sr=c&sig=dummyS1gnature")
    done = command("check", on_azure.url, f"--format={kind}", *GATE, f"--json={on_azure.url}.json", "--html=r.html")
    assert (done.code, done.err.count("403")) == (2, 2)
    assert "S1gnature" not in done.text + Path("r.html").read_text()


def test_a_store_that_is_down_is_reported(command, on_s3, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        done = command("check", "p.csv", *GATE, f"--json={on_s3.url}/r.json")
    assert (done.code, "Any object that is there is from an earlier run" in done.err) == (4, True)
