"""Every library that reads a source signs in as the user, and in the region, that the settings mean."""

import json
import sys

import polars as pl
import pyarrow as pa
import pytest

import pipeline_eval as pe
from pipeline_eval.errors import GateError, SourceError
from tests.engines import loading
from tests.engines.delta_tables import HandWrittenTable

pytestmark = pytest.mark.xdist_group("s3")
KEYS = {"actual": "a", "predicted": "p", "rules": ["accuracy >= 50%"]}
ROWS = pa.table({"a": [1, 1, 0], "p": [1, 0, 0]})
TOKEN = "dummy-t0ken-of-environment"


@pytest.fixture(params=["csv", "parquet", "delta", "mapped delta", "iceberg"])
def source(request, aws, s3, folder):
    """A source on S3, of a kind for each library."""
    kind, name, data = request.param, loading.new_name(), folder / "data"
    if kind == "iceberg":
        options = {"s3.endpoint": s3["aws_endpoint_url"], "s3.region": "us-east-1"}
        options |= {"s3.access-key-id": "dummy", "s3.secret-access-key": "dummy"}
        return loading.iceberg(ROWS, folder, None, f"s3://lake/{name}", **options)
    if "delta" in kind:
        pytest.importorskip("deltalake")
        HandWrittenTable(data, ROWS.schema, ["timestampNtz"], "name" if "mapped" in kind else None).append(ROWS)
    else:
        data.mkdir()
        getattr(pl.DataFrame(ROWS), f"write_{kind}")(data / f"p.{kind}")
    for file in data.rglob("*.*"):
        aws.client.put_object(Bucket="lake", Key=f"{name}/{file.relative_to(data)}", Body=file.read_bytes())
    return {"path": f"s3://lake/{name}", "format": kind.split()[-1]}


@pytest.fixture
def profiles(aws, folder, monkeypatch):
    key = {"Version": 1, "AccessKeyId": "dummy-of-process", "SecretAccessKey": "dummy", "SessionToken": "brief"}
    (folder / "sign_in.py").write_text(f"print({json.dumps(key)!r})")
    (folder / "config").write_text(
        "[profile team]\nregion = eu-north-1\naws_access_key_id = dummy-of-team\naws_secret_access_key = dummy\n"
        f"[profile process]\nendpoint_url = {aws.url}\ncredential_process = {sys.executable} -S {folder}/sign_in.py\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(folder / "config"))


def signers(aws, source, **storage):
    aws.signers.clear()
    assert pe.check(source | {"storage": storage}, **KEYS).rows.total == 3
    return aws.signers


def without_keys(monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)


def test_each_way_to_sign_in(aws, source, profiles, monkeypatch):
    assert signers(aws, source) == {("dummy-of-environment", "us-east-1", TOKEN)}
    assert signers(aws, source, aws_region="eu-west-3") == {("dummy-of-environment", "eu-west-3", TOKEN)}
    if source["format"] == "iceberg":
        with pytest.raises(SourceError, match="AWS_SESSION_TOKEN belongs to another key"):
            signers(aws, source, aws_profile="team")
        monkeypatch.delenv("AWS_SESSION_TOKEN")
    assert signers(aws, source, aws_profile="team") == {("dummy-of-team", "eu-north-1", None)}
    given = {"AWS_ACCESS_KEY_ID": "dummy-given", "secret_access_key": "dummy"}
    assert signers(aws, source, **given) == {("dummy-given", "us-east-1", None)}
    without_keys(monkeypatch)
    monkeypatch.setenv("AWS_PROFILE", "team")
    assert signers(aws, source, region="eu-west-3") == {("dummy-of-team", "eu-west-3", None)}
    assert signers(aws, source, profile="process") == {("dummy-of-process", "us-east-1", "brief")}


def test_the_given_server_wins_over_the_environment(aws, s3, source, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", aws.url)
    monkeypatch.delenv("AWS_SESSION_TOKEN")
    assert signers(aws, source, **s3) == set()


def test_a_refusal_shows_no_token(aws, source):
    aws.refused = ("GET",)
    with pytest.raises(SourceError, match=r"403|ACCESS_DENIED") as raised:
        pe.check(source, **KEYS)
    assert TOKEN not in str(raised.value)


def test_a_public_bucket_needs_no_key(aws, monkeypatch):
    aws.client.put_object(Bucket="lake", Key="public.csv", Body=b"a,p\n1,1\n1,0\n0,0\n", ACL="public-read")
    without_keys(monkeypatch)
    with pytest.raises(SourceError, match="No AWS credentials were found"):
        pe.check("s3://lake/public.csv", **KEYS)
    assert signers(aws, {"path": "s3://lake/public.csv"}, aws_skip_signature="true") == {None}


def test_an_unknown_profile_is_not_replaced_by_the_environment(aws):
    with pytest.raises(SourceError, match=r"profile \(nobody\) could not be found"):
        pe.check({"path": "s3://lake/p.csv", "storage": {"aws_profile": "nobody"}}, **KEYS)
    assert not aws.signers


@pytest.mark.parametrize(
    ("path", "storage", "message"),
    [
        ("s3://lake/p", {"aws_profil": "x"}, "no key 'aws_profil' in `storage` for S3. Did you mean 'aws_profile'"),
        ("s3://lake/p", {"account_key": "x"}, "no key 'account_key' in `storage` for S3"),
        ("s3://lake/p", {"s3.region": "x"}, "no key 's3.region'"),
        ("az://lake/p", {"aws_region": "x"}, "no key 'aws_region' in `storage` for Azure"),
        ("gs://lake/p", {"project": "x"}, "no key 'project' in `storage` for Google Cloud"),
        ("p.csv", {"colour": "x"}, "no key 'colour' in `storage`"),
        ("s3://lake/p", {"region": "a", "AWS_REGION": "b"}, "two spellings"),
        ("s3://lake/p", {"profile": "a", "aws_access_key_id": "b"}, "both a profile and an access key"),
        ("s3://lake/p", {"aws_role_arn": "b"}, "Give the role in a profile"),
        ("s3://lake/p", {"aws_access_key_id": "b"}, "needs both"),
    ],
)
def test_a_key_that_would_be_ignored_is_refused_before_any_request(path, storage, message):
    with pytest.raises(GateError, match=message):
        pe.Gate({"path": path, "storage": storage}, **KEYS)


def test_the_rarer_options_of_polars_are_taken(aws, s3, source):
    options = {"max_retries": "1", "timeout": "20s", "aws_virtual_hosted_style_request": "false"}
    assert signers(aws, source, **options) == {("dummy-of-environment", "us-east-1", TOKEN)}


def test_an_unknown_option_of_iceberg_is_refused(folder):
    pytest.importorskip("pyiceberg")
    with pytest.raises(GateError, match=r"Did you mean 's3\.region'"):
        pe.check({"path": "t.metadata.json", "format": "iceberg", "storage": {"s3.regoin": "x"}}, **KEYS)
