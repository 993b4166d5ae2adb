"""Works out how to reach a store and sign in, once, so that every library reads the same place as the same user."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from pipeline_eval.errors import PipelineEvalError, redact
from pipeline_eval.storage.options import (
    AZURE,
    POLARS_OPTIONS,
    S3,
    cloud_of,
    is_client_option,
    without_prefix,
)

_KEY_LIFE = timedelta(minutes=5)  # botocore renews a temporary key at least ten minutes before it ends.
# Options with which the libraries sign in by themselves.
_OTHER_WAYS_IN = {"web_identity_token_file", "container_credentials_relative_uri", "container_credentials_full_uri"}
_NO_CREDENTIALS = (
    "No AWS credentials were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. For a public"
    " bucket, set AWS_SKIP_SIGNATURE=true"
)


class Access:
    """The way into the bucket of a URL. What `storage` leaves open comes from the environment."""

    def __init__(self, url: str, storage: Mapping[str, str]) -> None:
        scheme, _, rest = url.partition("://")
        self.cloud, self.bucket = cloud_of(url), rest.partition("/")[0]
        self.root = f"{scheme.replace('gcs', 'gs').replace('s3a', 's3')}://{self.bucket}"
        self._options = {name.lower(): value for name, value in storage.items()}
        self._tuning = {name: _number(self._options.pop(name)) for name in POLARS_OPTIONS if name in self._options}
        self._credentials: Any = None  # botocore's, for S3.
        if self.cloud is S3:
            with storage_errors():
                self._follow_aws_settings()
        endpoints = [value for name, value in self._options.items() if "endpoint" in name]
        if self.cloud is AZURE and not endpoints:
            endpoints = [os.environ.get("AZURE_STORAGE_ENDPOINT", "")]
        allows = any(without_prefix(name) == "allow_http" for name in self._options)
        if any(endpoint.startswith("http://") for endpoint in endpoints) and not allows:
            self._options["allow_http"] = "true"

    def _follow_aws_settings(self) -> None:
        """Find the server, the region and the credentials as AWS's own tools do."""
        from botocore.configprovider import ConfiguredEndpointProvider
        from botocore.session import Session

        given = {without_prefix(name): value for name, value in self._options.items()}
        session = Session(profile=given.pop("profile", None))
        endpoint = _first(
            *(given.pop(name, None) for name in ("endpoint_url_s3", "endpoint_url", "endpoint")),
            ConfiguredEndpointProvider(session.full_config, session.get_scoped_config(), "s3").provide(),
            os.environ.get("AWS_ENDPOINT"),
        )
        region = _first(
            *(given.pop(name, None) for name in ("region", "default_region")),
            os.environ.get("AWS_REGION"),
            session.get_config_variable("region"),
            endpoint and "us-east-1",  # Or Polars would ask AWS about a bucket that is elsewhere.
        )
        if endpoint:  # Under both names, since the environment may give either.
            given |= {"endpoint_url": endpoint, "endpoint_url_s3": endpoint}
        if region:
            given["region"] = region
            session.set_config_variable("region", region)
        if "access_key_id" in given:
            token = _first(given.pop("session_token", None), given.pop("token", None))
            session.set_credentials(given.pop("access_key_id"), given.pop("secret_access_key"), token)
        self._options = {f"aws_{name}": value for name, value in given.items()}
        is_public = given.get("skip_signature", os.environ.get("AWS_SKIP_SIGNATURE", "")).lower() in ("true", "1")
        if not (is_public or given.keys() & _OTHER_WAYS_IN):
            self._credentials = session.get_credentials()
            if self._credentials is None:
                raise PermissionError(_NO_CREDENTIALS)

    def _key(self) -> dict[str, str]:
        """The options that hold the present key for S3. botocore renews a temporary one."""
        if self._credentials is None:
            return {}
        key = self._credentials.get_frozen_credentials()
        token = {"aws_session_token": key.token} if key.token else {}
        return {"aws_access_key_id": key.access_key, "aws_secret_access_key": key.secret_key, **token}

    @property
    def _without_key(self) -> dict[str, str]:
        """Beside a key that has no token, deltalake would send the environment's, which belongs to another key."""
        hides_token = self._credentials and os.environ.get("AWS_SESSION_TOKEN")
        return self._options | ({"aws_session_token": ""} if hides_token else {})

    @property
    def fixed_options(self) -> dict[str, str]:
        """The options with a key in them, for a library that cannot ask for a new one."""
        return self._without_key | self._key()

    @property
    def for_polars(self) -> dict[str, Any]:
        """The keywords of a scan."""

        def provide() -> tuple[dict[str, str], int]:
            return self._key(), int((datetime.now(UTC) + _KEY_LIFE).timestamp())

        provider = provide if self._credentials else None
        return {"storage_options": self._without_key | self._tuning or None, "credential_provider": provider}

    @property
    def for_obstore(self) -> dict[str, Any]:
        """The keywords of a store."""

        def provide() -> dict[str, Any]:
            key = {without_prefix(name): value for name, value in self._key().items()}
            return {"token": key.pop("session_token", None), **key, "expires_at": datetime.now(UTC) + _KEY_LIFE}

        config = dict(self._options)
        client = {without_prefix(name): config.pop(name) for name in self._options if is_client_option(name)}
        provider = provide if self._credentials else None
        return {"config": config, "client_options": client or None, "credential_provider": provider}


def _first(*values: str | None) -> str | None:
    return next(filter(None, values), None)


def _number(text: str) -> float:
    return int(text) if text.isdigit() else float(text)


@contextmanager
def storage_errors() -> Iterator[None]:
    """Any library's error in the block becomes an OSError that holds no secret."""
    try:
        yield
    except PipelineEvalError:
        raise
    except Exception as error:
        kind = FileNotFoundError if isinstance(error, FileNotFoundError) else OSError
        plain = kind(cause := _cause(str(error)))
        plain.strerror = cause
        raise plain from None


def _cause(text: str) -> str:
    """A store's reply may quote the request with its token, and a URL may hold a signature. Neither is kept."""
    if status := re.search(r"status code:? (\d{3}[A-Za-z ]*)", text):
        code = re.search(r"<Code>(\w+)</Code>", text)
        return f"The store answered {status[1].strip()}" + (f" ({code[1]})" if code else "")
    first_paragraph = re.split(r"\n\n|<\?xml|<Error", text)[0]
    return redact(re.sub(r"(://[^\s?]*)\?[^\s)]*", r"\1", " ".join(first_paragraph.split()))).rstrip(". ")
