"""The few requests that are sent to a store. Each fails with an OSError that holds no secret."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from pipeline_eval.storage.access import Access, storage_errors
from pipeline_eval.storage.options import S3

_RETRIES: Any = {"max_retries": 3, "retry_timeout": timedelta(seconds=30)}
_PIECE_BYTES = 1 << 20


class Version(NamedTuple):
    """What changes when an object is written again."""

    size: int
    changed: datetime
    tag: str | None


class Bucket:
    """A bucket on S3 or Google Cloud, or a container on Azure."""

    def __init__(self, access: Access) -> None:
        from obstore.store import S3Store, from_url

        self._root = access.root
        with storage_errors():
            # `from_url` refuses the option `aws_endpoint_url_s3`, which the class takes.
            new_store, place = (S3Store, access.bucket) if access.cloud is S3 else (from_url, access.root)
            self._store: Any = new_store(place, retry_config=_RETRIES, **access.for_obstore)

    def url_of(self, key: str) -> str:
        return f"{self._root}/{key}"

    def version(self, key: str) -> Version | None:
        """None only if the store says that it has no such object."""
        with suppress(FileNotFoundError), storage_errors():
            return _version(self._store.head(key))
        return None

    def versions_under(self, folder: PurePosixPath) -> dict[str, Version]:
        """By key, the objects at any depth in a folder."""
        with storage_errors():
            pages = self._store.list("/".join(folder.parts) or None, chunk_size=1000)
            return {listed["path"]: _version(listed) for page in pages for listed in page}

    def pieces(self, key: str) -> Iterator[bytes]:
        """An object's content, a piece at a time."""
        with storage_errors():
            yield from map(bytes, self._store.get(key).stream(_PIECE_BYTES))

    def write(self, key: str, data: bytes, headers: Mapping[str, str]) -> None:
        """A reader gets the earlier object or this one, and never a part."""
        with storage_errors():
            self._store.put(key, data, attributes=dict(headers))

    def remove(self, key: str) -> None:
        with suppress(FileNotFoundError), storage_errors():
            self._store.delete(key)


def _version(listed: Mapping[str, Any]) -> Version:
    return Version(listed["size"], listed["last_modified"], listed["e_tag"])
