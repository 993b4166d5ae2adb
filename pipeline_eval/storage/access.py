"""Works out how to reach a store and sign in, once, so that every library reads the same place as the same user."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from pipeline_eval.errors import redact
from pipeline_eval.storage.options import (
    POLARS_OPTIONS,
    S3,
    cloud_of,
    is_client_option,
    is_iceberg_option,
    without_prefix,
)

_RETRIES = {"max_retries": 3, "retry_timeout": timedelta(seconds=30)}
_KEY_LIFE = timedelta(minutes=5)  # botocore renews a temporary key at least ten minutes before it ends.
_NO_CREDENTIALS = (
    "No AWS credentials were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. For a public"
    " bucket, set AWS_SKIP_SIGNATURE=true"
)


class Access:
    """The way into the bucket of a URL. What `storage` leaves open comes from the environment."""

    def __init__(self, url: str, storage: Mapping[str, str]) -> None:
        scheme, _, rest = url.partition("://")
        self.root = f"{scheme.replace('gcs', 'gs').replace('s3a', 's3')}://{rest.partition('/')[0]}"
        self.options = {name.lower(): value for name, value in storage.items() if not is_iceberg_option(name)}
        self._credentials: Any = None  # From AWS's chain, unless the options hold a key.
        if cloud_of(url) is S3:
            with storage_errors():
                self._follow_aws_settings()
        if any("endpoint" in name and value.startswith("http://") for name, value in self.options.items()):
            self.options = {name: value for name, value in self.options.items() if "allow_http" not in name}
            self.options["allow_http"] = "true"

    def _follow_aws_settings(self) -> None:
        """Find the region, the server and the credentials as AWS's own tools do."""
        from botocore.configprovider import ConfiguredEndpointProvider
        from botocore.session import Session

        given = {without_prefix(name): value for name, value in self.options.items()}
        session = Session(profile=given.pop("profile", None))
        configured = ConfiguredEndpointProvider(session.full_config, session.get_scoped_config(), "s3").provide()
        endpoints = [given.pop(name, None) for name in ("endpoint_url_s3", "endpoint_url", "endpoint")]
        endpoint = next(filter(None, [*endpoints, configured, os.environ.get("AWS_ENDPOINT")]), None)
        regions = [given.pop("region", None), given.pop("default_region", None), os.environ.get("AWS_REGION")]
        region = next(filter(None, [*regions, session.get_config_variable("region"), endpoint and "us-east-1"]), None)
        if endpoint:  # Under both names, since the environment may give either.
            given |= {"endpoint_url": endpoint, "endpoint_url_s3": endpoint}
        if region:
            given["region"] = region
            session.set_config_variable("region", region)
        self.options = {name if name in POLARS_OPTIONS else f"aws_{name}": value for name, value in given.items()}
        is_public = given.get("skip_signature", os.environ.get("AWS_SKIP_SIGNATURE", "")).lower() in ("true", "1")
        if not (is_public or given.keys() & {"access_key_id", "web_identity_token_file"}):
            self._credentials = session.get_credentials()
            if self._credentials is None:
                raise PermissionError(_NO_CREDENTIALS)

    def current_key(self) -> dict[str, str]:
        """The options that hold the chain's present key. Nothing if the chain is not in use."""
        if self._credentials is None:
            return {}
        key = self._credentials.get_frozen_credentials()
        token = {"aws_session_token": key.token} if key.token else {}
        return {"aws_access_key_id": key.access_key, "aws_secret_access_key": key.secret_key, **token}

    @property
    def for_polars(self) -> dict[str, Any]:
        """The keywords of a scan."""

        def provide() -> tuple[dict[str, str], int]:
            return self.current_key(), int((datetime.now(UTC) + _KEY_LIFE).timestamp())

        return {"storage_options": self.options, "credential_provider": provide if self._credentials else None}

    @property
    def fixed_options(self) -> dict[str, str]:
        """The options with a key in them, for a library that cannot ask for a new one."""
        return {name: value for name, value in self.options.items() if name not in POLARS_OPTIONS} | self.current_key()

    @cached_property
    def store(self) -> Any:
        """The bucket in obstore."""
        from obstore.store import from_url

        def provide() -> dict[str, Any]:
            key = {without_prefix(name): value for name, value in self.current_key().items()}
            return {"token": key.pop("session_token", None), **key, "expires_at": datetime.now(UTC) + _KEY_LIFE}

        config = {name: value for name, value in self.options.items() if name not in POLARS_OPTIONS}
        client = {without_prefix(name): config.pop(name) for name in list(config) if is_client_option(name)}
        keywords: dict[str, Any] = {"config": config, "client_options": client, "retry_config": _RETRIES}
        return from_url(self.root, **keywords, credential_provider=provide if self._credentials else None)


@contextmanager
def storage_errors() -> Iterator[None]:
    """Any library's error in the block becomes an OSError that holds no secret."""
    try:
        yield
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
