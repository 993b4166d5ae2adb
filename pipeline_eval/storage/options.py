"""Tells the stores apart by their URLs, and checks the options that a source's `storage` gives them.

obstore, Polars and deltalake are built on one Rust library, so they know an option by the same names.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pipeline_eval.errors import nearest


class Cloud(NamedTuple):
    """A kind of object storage."""

    name: str
    schemes: tuple[str, ...]
    store_class: str  # In `obstore.store`.
    usual_options: tuple[str, ...]  # To offer in place of a wrong one.


S3 = Cloud(
    "S3",
    ("s3", "s3a"),
    "S3Store",
    (
        "aws_profile",
        "aws_region",
        "aws_access_key_id",
        "aws_secret_access_key",
        "aws_session_token",
        "aws_endpoint_url",
    ),
)
AZURE = Cloud(
    "Azure",
    ("az", "abfs", "abfss"),
    "AzureStore",
    ("account_name", "account_key", "sas_key", "client_id", "client_secret", "tenant_id", "use_azure_cli", "endpoint"),
)
GOOGLE = Cloud("Google Cloud", ("gs", "gcs"), "GCSStore", ("service_account", "service_account_key", "bearer_token"))
CLOUDS = (S3, AZURE, GOOGLE)
# The options that only Polars has, for its retries, its cache and its rate of requests.
POLARS_OPTIONS = (
    *("max_retries", "retry_timeout_ms", "retry_init_backoff_ms", "retry_max_backoff_ms", "retry_base_multiplier"),
    *("file_cache_ttl", "rate_read_init", "rate_read_floor", "rate_read_ceiling"),
)


def cloud_of(place: str) -> Cloud | None:
    """The store that a URL is in. None for a path or any other URL."""
    scheme, mark, _ = place.partition("://")
    return next((cloud for cloud in CLOUDS if mark and scheme in cloud.schemes), None)


def without_prefix(option: str) -> str:
    """An option's name without its cloud's, as `region` for AWS_REGION."""
    return option.lower().removeprefix("aws_").removeprefix("azure_").removeprefix("google_")


def is_iceberg_option(option: str) -> bool:
    """Whether it has the form of PyIceberg's own options, such as s3.endpoint."""
    return "." in option or option == "py-io-impl"


def is_client_option(option: str) -> bool:
    """Whether it is about HTTP, such as `allow_http` or `proxy_url`, and so the same for every store."""
    return _accepts("HTTPStore", "http://localhost", client_options={without_prefix(option): ""})


def storage_mistake(place: str, storage: Mapping[str, str], *, iceberg: bool = False) -> str | None:
    """What is wrong with the options for a place. An option that is ignored could lead to other data, or none."""
    clouds = [cloud] if (cloud := cloud_of(place)) else CLOUDS
    for option in storage:
        if not ((iceberg and is_iceberg_option(option)) or any(_knows(known, option) for known in clouds)):
            offer = nearest(option, [usual for known in clouds for usual in known.usual_options])
            return f"There is no key {option!r} in `storage`{f' for {cloud.name}' if cloud else ''}. {offer}"
    names = set(map(without_prefix, storage))
    if len(names) < len(storage):
        return "`storage` has one key in two spellings."
    if "profile" in names and names & {"access_key_id", "secret_access_key", "session_token"}:
        return "`storage` has both a profile and an access key. Keep one."
    if "role_arn" in names and "web_identity_token_file" not in names:
        return "`aws_role_arn` alone is not used. Give the role in a profile, and name that as `aws_profile`."
    if ("access_key_id" in names) != ("secret_access_key" in names):
        return "`storage` needs both `aws_access_key_id` and `aws_secret_access_key`, or neither."
    return None


def _knows(cloud: Cloud, option: str) -> bool:
    return (
        option.lower() in (*cloud.usual_options, *POLARS_OPTIONS)
        or (cloud is S3 and option.lower() == "profile")
        or is_client_option(option)
        or _accepts(cloud.store_class, "bucket", config={option.lower(): ""})
    )


def _accepts(store_class: str, place: str, **options: Any) -> bool:
    """Whether obstore knows the names of some options. Making a store sends no request."""
    from obstore import exceptions, store

    try:
        getattr(store, store_class)(place, **options)
    except (ValueError, exceptions.UnknownConfigurationKeyError):
        return False
    except exceptions.BaseError:  # About the values, or about an option that is absent.
        pass
    return True
