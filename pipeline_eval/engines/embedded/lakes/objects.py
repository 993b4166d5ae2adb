"""List, watch and copy the objects that a path in object storage means."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePosixPath

from pipeline_eval.engines.embedded.files.commits import refuse_uncommitted
from pipeline_eval.engines.embedded.files.copies import refuse_identical
from pipeline_eval.engines.embedded.files.globs import data_files, fixed_folder
from pipeline_eval.engines.embedded.files.locate import refuse_copies
from pipeline_eval.engines.embedded.snapshot import Snapshot, Versions
from pipeline_eval.engines.errors import attribute_to_source
from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.query.request import Source
from pipeline_eval.storage.bucket import Bucket, Version
from pipeline_eval.storage.objects import key_of


class SourceObjects:
    """The objects that a key, a folder or a glob means, and a snapshot of their versions."""

    def __init__(self, source: Source, bucket: Bucket) -> None:
        self._source, self._bucket = source, bucket
        self._path = key_of(str(source.path)).rstrip("/")
        self._folder = fixed_folder(PurePosixPath(self._path))
        self._keys = self._find_keys()
        self.urls = list(map(bucket.url_of, self._keys))
        refuse_copies(self.urls)
        self.snapshot = Snapshot()
        self.snapshot.watch(self._versions)

    def download(self, folder: Path) -> Source:
        """The source as local copies in a folder."""
        for key in self._keys:
            copy = folder / key  # The store's library refuses a key with `..` in it.
            copy.parent.mkdir(parents=True, exist_ok=True)
            with copy.open("wb") as file:
                file.writelines(self._bucket.pieces(key))
        self.snapshot.refuse_changes()
        return replace(self._source, path=str(copy if len(self._keys) == 1 else folder))

    def _listing(self) -> dict[str, Version]:
        """By key, the object of this name, or else all that the path may mean. An empty one may mark a folder."""
        named = self._bucket.version(self._path) if self._path else None
        if named and named.size:
            return {self._path: named}
        return self._bucket.versions_under(self._folder) or ({self._path: named} if named else {})

    def _versions(self) -> Versions:
        """The version of each object that is still there."""
        with attribute_to_source(self._source):
            listing = self._listing()
        return {self._bucket.url_of(key): listing[key] for key in self._keys if key in listing}

    def _find_keys(self) -> list[str]:
        if list(listing := self._listing()) == [self._path] and self._bucket.version(self._path):
            return [self._path]
        names_in: dict[PurePosixPath, set[str]] = defaultdict(set)
        for key in map(PurePosixPath, listing):
            if "_delta_log" in key.relative_to(self._folder).parts or key.name.endswith(".metadata.json"):
                raise DataError(
                    f"{self._source} is a Delta or Iceberg table, which keeps outdated files. Give its `format`."
                )
            for child, folder in pairwise((key, *key.parents)):
                names_in[folder].add(child.name)
        found = set(data_files(PurePosixPath(), PurePosixPath(self._path), names_in.get))
        refuse_uncommitted(found, names_in.get, lambda marker: b"".join(self._bucket.pieces(str(marker))))
        # The marker of an empty folder is listed without its final slash, so the store has no object of that name.
        if keys := sorted(key for key in map(str, found) if listing[key].size or self._bucket.version(key)):
            if not self._source.counts_copies:
                sizes = {key: listing[key].size for key in keys}
                refuse_identical(sizes, self._bucket.pieces, lambda key: listing[key].tag)
            return keys
        raise SourceError(f"There is no file at {self._source}. Check the path, and that the export has finished.")
