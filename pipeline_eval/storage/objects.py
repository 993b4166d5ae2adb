"""One object in a store, which is read and written much as a local file is."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from pipeline_eval.errors import SourceError
from pipeline_eval.storage.access import Access, storage_errors
from pipeline_eval.storage.options import cloud_of

# The bucket, Azure's account if it is named, and the key.
_URL = re.compile(r"\w+://(?P<bucket>[\w.-]+)(@[\w.-]+)?/(?P<key>[^?#\x00-\x1f]+)")
_TEXT_TYPES = {".html": "text/html", ".htm": "text/html", ".json": "application/json", ".xml": "application/xml"}


@dataclass(frozen=True, repr=False)
class ObjectPath:
    """The URL of an object. The store is reached with the credentials of the environment.

    Its methods are named after those of `pathlib.Path`, and fail with an OSError as those do.
    """

    url: str

    def __str__(self) -> str:
        """A malformed URL may hold a secret anywhere, so it is not shown."""
        return self.url if self.is_valid else f"{self.url.partition('://')[0]}://…"

    @property
    def is_valid(self) -> bool:
        """Whether it names a bucket and an object in it, and has no password and no options."""
        return bool(_URL.fullmatch(self.url)) and not {"", ".", ".."} & set(self.key.split("/"))

    @property
    def key(self) -> str:
        return key_of(self.url)

    @property
    def name(self) -> str:
        return PurePosixPath(self.key).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.key).suffix

    @cached_property
    def store(self) -> Any:
        if not self.is_valid:
            raise OSError("Write it as s3://bucket/folder/name, with the credentials in the environment")
        return Access(self.url, {}).store

    def exists(self) -> bool:
        """False only if the store says so. A store that does not answer is a SourceError."""
        try:
            with storage_errors():
                self.store.head(self.key)
        except FileNotFoundError:
            return False
        except OSError as error:
            raise SourceError(f"{self} could not be read: {error.strerror}.") from None
        return True

    def read_bytes(self, most: int | None = None) -> bytes:
        """All of it, or its first bytes."""
        with storage_errors():
            answer = self.store.get(self.key)
            return bytes(answer.bytes() if most is None else next(iter(answer.stream(most)), b""))[:most]

    def write_bytes(self, data: bytes) -> None:
        """Replace it in one step. Browsers are told to ask for it each time, so that they show no earlier verdict."""
        attributes = {"Cache-Control": "no-cache"}
        if kind := _TEXT_TYPES.get(self.suffix.lower()):
            attributes["Content-Type"] = f"{kind}; charset=utf-8"
        with storage_errors():
            self.store.put(self.key, data, attributes=attributes)

    def unlink(self) -> None:
        """Remove it, if it is there."""
        with suppress(FileNotFoundError), storage_errors():
            self.store.delete(self.key)


def key_of(url: str) -> str:
    """What follows the bucket in a URL."""
    return url.partition("://")[2].partition("/")[2]


def address_of(url: str) -> PurePosixPath:
    """A URL as a path that is the same for all its spellings. Azure's account is left out, since some omit it."""
    cloud, bucket = cloud_of(url), re.split("[@/]", url.partition("://")[2])[0]
    return PurePosixPath(f"/{cloud.schemes[0] if cloud else ''}/{bucket}/{key_of(url)}")
