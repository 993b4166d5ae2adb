"""List, watch and copy the objects that a path on S3 means."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pipeline_eval.engines.embedded.files.globs import data_files, fixed_folder
from pipeline_eval.engines.embedded.files.locate import refuse_copies
from pipeline_eval.engines.embedded.snapshot import Snapshot, Versions
from pipeline_eval.engines.errors import attribute_to_source
from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.query.request import Source

# The options of `storage`, as Polars names them, with their names in other libraries.
_OPTIONS = {
    "access_key_id": {"arrow": "access_key", "iceberg": "s3.access-key-id"},
    "secret_access_key": {"arrow": "secret_key", "iceberg": "s3.secret-access-key"},
    "session_token": {"arrow": "session_token", "iceberg": "s3.session-token"},
    "region": {"arrow": "region", "iceberg": "s3.region"},
    "endpoint_url": {"arrow": "endpoint_override", "iceberg": "s3.endpoint"},
    "endpoint": {"arrow": "endpoint_override", "iceberg": "s3.endpoint"},
}


def s3_options(storage: Mapping[str, str], library: Literal["arrow", "iceberg"]) -> dict[str, str]:
    short = {name.lower().removeprefix("aws_"): value for name, value in storage.items()}
    return {_OPTIONS[name][library]: value for name, value in short.items() if name in _OPTIONS}


class S3Objects:
    """The objects that a key, a folder or a glob on S3 means, and a snapshot of their versions."""

    def __init__(self, source: Source) -> None:
        from pyarrow.fs import S3FileSystem

        self._source, self._store = source, S3FileSystem(**s3_options(source.storage, "arrow"))
        self._path = str(source.path).partition("://")[2].rstrip("/")
        self._folder = fixed_folder(PurePosixPath(self._path))
        self._keys = self._find_keys()
        self.urls = [f"s3://{key}" for key in self._keys]
        refuse_copies(self.urls)
        self.snapshot = Snapshot()
        self.snapshot.watch(self._versions)

    def download(self, folder: Path) -> Source:
        """The source as local copies in a folder."""
        from pyarrow.fs import copy_files

        for key in self._keys:
            copy = folder.joinpath(*(name for name in key.split("/") if name != ".."))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy_files(key, str(copy), source_filesystem=self._store)
        self.snapshot.refuse_changes()
        return replace(self._source, path=str(copy if len(self._keys) == 1 else folder))

    def _listing(self) -> dict[str, Any]:
        """By key, what the store knows of the object of this name, or else of all that the path may mean."""
        from pyarrow.fs import FileSelector

        if (info := self._store.get_file_info(self._path)).is_file:
            return {self._path: info}
        listed = self._store.get_file_info(FileSelector(str(self._folder), recursive=True, allow_not_found=True))
        return {info.path: info for info in listed if info.is_file}

    def _versions(self) -> Versions:
        """The size and time of each object that is still there."""
        with attribute_to_source(self._source):
            listing = self._listing()
        return {f"s3://{key}": (listing[key].size, listing[key].mtime_ns) for key in self._keys if key in listing}

    def _find_keys(self) -> list[str]:
        if self._path in (listing := self._listing()):
            return [self._path]
        names_in: dict[PurePosixPath, set[str]] = defaultdict(set)
        for key in map(PurePosixPath, listing):
            if "_delta_log" in key.relative_to(self._folder).parts or key.name.endswith(".metadata.json"):
                raise DataError(
                    f"{self._source} is a Delta or Iceberg table, which keeps outdated files. Give its `format`."
                )
            for child, folder in pairwise((key, *key.parents)):
                names_in[folder].add(child.name)
        found = data_files(PurePosixPath(), PurePosixPath(self._path), names_in.get)
        if keys := sorted(set(map(str, found))):
            return keys
        raise SourceError(f"There is no file at {self._source}. Check the path, and that the export has finished.")
