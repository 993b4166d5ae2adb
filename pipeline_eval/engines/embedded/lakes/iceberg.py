"""Scan an Iceberg table. PyIceberg reads its metadata and Polars its rows, and each has its own names for options."""

from collections.abc import Mapping

import polars as pl
import pyiceberg.io

from pipeline_eval.errors import GateError, SourceError, nearest
from pipeline_eval.storage.access import Access
from pipeline_eval.storage.options import S3, cloud_of, is_iceberg_option, without_prefix

_S3_OPTIONS = {
    "access_key_id": "s3.access-key-id",
    "secret_access_key": "s3.secret-access-key",
    "session_token": "s3.session-token",
    "region": "s3.region",
    "endpoint": "s3.endpoint",
    "skip_signature": "s3.anonymous",
}
_KNOWN = {value for name, value in vars(pyiceberg.io).items() if name.isupper() and isinstance(value, str)}


def scan_iceberg(path: str, storage: Mapping[str, str]) -> pl.LazyFrame:
    """With options of PyIceberg's own and no profile, the credentials are left to PyIceberg."""
    own = {name: value for name, value in storage.items() if is_iceberg_option(name)}
    if unknown := sorted(own.keys() - _KNOWN):
        raise GateError(f"There is no key {unknown[0]!r} in `storage`. {nearest(unknown[0], _KNOWN)}")
    options = {name: value for name, value in storage.items() if name not in own}
    has_profile = "profile" in map(without_prefix, options)
    if has_profile or (cloud_of(path) is S3 and not own):
        options = Access(path if cloud_of(path) else "s3://", options).fixed_options  # Local metadata may point to S3.
    if options.get("aws_session_token") == "":
        raise SourceError(
            "AWS_SESSION_TOKEN belongs to another key than the one in `storage`, and Iceberg's reader would send it."
            " Unset it for this gate."
        )
    short = {without_prefix(name).replace("endpoint_url", "endpoint"): value for name, value in options.items()}
    renamed = {_S3_OPTIONS[name]: value for name, value in short.items() if name in _S3_OPTIONS}
    return pl.scan_iceberg(path, storage_options=options | renamed | own)
