"""One object in a store, which is read and written much as a local file is."""

import re
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from glob import has_magic
from itertools import takewhile
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from pipeline_eval.errors import SourceError
from pipeline_eval.storage.options import cloud_of

if TYPE_CHECKING:
    from pipeline_eval.storage.bucket import Bucket

# The bucket, Azure's account if it is named, and the key.
_URL = r"\w+://(?P<bucket>[\w.-]+)(@[\w.-]+)?/(?P<key>[^?#\x00-\x1f]+)"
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
        return bool(re.fullmatch(_URL, self.url)) and not {"", ".", ".."} & set(self.key.split("/"))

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
    def _bucket(self) -> "Bucket":
        from pipeline_eval.storage.access import Access, storage_errors
        from pipeline_eval.storage.bucket import Bucket

        with storage_errors():
            if not self.is_valid:
                raise ValueError("Write it as s3://bucket/folder/name, with the credentials in the environment")
            return Bucket(Access(self.url, {}))

    def exists(self) -> bool:
        """False only if the store says so. A store that does not answer is a SourceError."""
        try:
            return self._bucket.version(self.key) is not None
        except OSError as error:
            raise SourceError(f"{self} could not be read: {error.strerror}.") from None

    def matches(self) -> list["ObjectPath"]:
        """The objects that it means as a glob, in which no wildcard stands for a slash."""
        pattern = PurePosixPath("/", self.key)
        folder = PurePosixPath(*takewhile(lambda name: not has_magic(name), pattern.parts[1:]))
        keys = sorted(key for key in self._bucket.versions_under(folder) if PurePosixPath("/", key).match(str(pattern)))
        return [self._beside(key) for key in keys]

    def _beside(self, key: str) -> "ObjectPath":
        other = ObjectPath(self.url.removesuffix(self.key) + key)
        vars(other)["_bucket"] = self._bucket  # So that it need not sign in again.
        return other

    def read_bytes(self) -> bytes:
        return b"".join(self._bucket.pieces(self.key))

    def first_bytes(self) -> bytes:
        return next(self._bucket.pieces(self.key), b"")

    def last_bytes(self) -> bytes:
        return b"".join(deque(self._bucket.pieces(self.key), maxlen=2))

    def write_bytes(self, data: bytes) -> None:
        """Replace it in one step. Browsers are told to ask for it each time, so that they show no earlier verdict."""
        headers = {"Cache-Control": "no-cache"}
        if kind := _TEXT_TYPES.get(self.suffix.lower()):
            headers["Content-Type"] = f"{kind}; charset=utf-8"
        self._bucket.write(self.key, data, headers)

    def unlink(self) -> None:
        """Remove it, if it is there."""
        self._bucket.remove(self.key)


def key_of(url: str) -> str:
    """What follows the bucket in a URL."""
    return url.partition("://")[2].partition("/")[2]


def address_of(url: str) -> PurePosixPath:
    """A URL as a path that is the same for all its spellings. Azure's account is left out, since some omit it."""
    cloud, bucket = cloud_of(url), re.split("[@/]", url.partition("://")[2])[0]
    return PurePosixPath(f"/{cloud.schemes[0] if cloud else ''}/{bucket}/{key_of(url)}")
