"""Writes Delta tables by hand, after the protocol's specification, with the features that Databricks turns on."""

import json
import struct
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
_TYPES = {"int32": "integer", "int64": "long", "date32[day]": "date", "timestamp[us, tz=UTC]": "timestamp"}
_VECTOR_MAGIC = 1681511377


class HandWrittenTable:
    """A table with one commit for each call. Under `mapping`, files know its columns by other names."""

    def __init__(self, folder, schema, features=(), mapping=None, partition=None):
        self.folder, self.mapping, self.partition = Path(folder), mapping, partition
        self.stored = {name: f"col-{at}" if mapping else name for at, name in enumerate(schema.names, 1)}
        self.files, self.version = {}, -1
        features = [*features, *(["columnMapping"] if mapping and features else [])]
        self.protocol = (
            {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
            if features
            else {"minReaderVersion": 2, "minWriterVersion": 5}
        )
        self.fields = [
            {"name": field.name, "type": _TYPES.get(str(field.type), str(field.type)), "nullable": True, "metadata": {}}
            for field in schema
        ]
        for at, field in enumerate(self.fields if mapping else (), 1):
            field["metadata"] = {"delta.columnMapping.id": at, "delta.columnMapping.physicalName": f"col-{at}"}
        (self.folder / "_delta_log" / "_sidecars").mkdir(parents=True)
        self._commit({"protocol": self.protocol}, self._metadata())

    def append(self, rows, partition_value=None):
        """Adds a file, and gives its name."""
        name = f"part-{len(self.files)}.parquet"
        ids = {column: {"PARQUET:field_id": str(at)} for at, column in enumerate(self.stored, 1)}
        fields = [field.with_name(self.stored[field.name]).with_metadata(ids[field.name]) for field in rows.schema]
        pq.write_table(pa.table(rows.columns, schema=pa.schema(fields)), self.folder / name, row_group_size=10_000)
        self.files[name] = {
            "path": name,
            "partitionValues": {self.stored[self.partition]: partition_value} if self.partition else {},
            "size": (self.folder / name).stat().st_size,
            "modificationTime": 0,
            "dataChange": True,
            "stats": json.dumps({"numRecords": len(rows)}),
        }
        self._commit({"add": self.files[name]})
        return name

    def delete(self, name, positions):
        """Marks rows of a file as deleted, in a deletion vector. Gives the vector's file."""
        from pyroaring import BitMap

        vector, label = struct.pack("<IQI", _VECTOR_MAGIC, 1, 0) + BitMap(positions).serialize(), uuid.uuid4()
        file = self.folder / f"deletion_vector_{label}.bin"
        file.write_bytes(b"\1" + struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector)))
        text = "".join(
            _Z85[word // 85**at % 85] for word in struct.unpack(">4I", label.bytes) for at in range(4, -1, -1)
        )
        place = {"storageType": "u", "pathOrInlineDv": text, "offset": 1, "sizeInBytes": len(vector)}
        self.files[name] = self.files[name] | {"deletionVector": place | {"cardinality": len(positions)}}
        self._commit({"remove": {"path": name, "dataChange": True, "deletionTimestamp": 0}}, {"add": self.files[name]})
        return file

    def change_columns(self, **changes):
        """Gives columns a new `name` or `type`, and rewrites no file."""
        self.fields = [field | changes.get(field["name"], {}) for field in self.fields]
        self._commit(self._metadata())

    def checkpoint(self):
        """Writes a V2 checkpoint whose files are listed in a sidecar, and removes the commits that it replaces."""
        log, adds = self.folder / "_delta_log", list(self.files.values())
        text, number = pa.string(), pa.int32()
        vector = {"storageType": text, "pathOrInlineDv": text, "offset": number, "sizeInBytes": number}
        add = {"path": text, "partitionValues": pa.map_(text, text), "size": pa.int64(), "stats": text}
        add |= {"modificationTime": pa.int64(), "dataChange": pa.bool_()}
        add |= {"deletionVector": pa.struct(vector | {"cardinality": pa.int64()})}
        pq.write_table(pa.table({"add": pa.array(adds, pa.struct(add))}), sidecar := log / "_sidecars" / "s.parquet")
        for commit in sorted(log.glob("*.json"))[:-1]:
            commit.unlink()
        actions = [
            {"checkpointMetadata": {"version": self.version}},
            {"sidecar": {"path": sidecar.name, "sizeInBytes": sidecar.stat().st_size, "modificationTime": 0}},
            {"protocol": self.protocol},
            self._metadata(),
        ]
        (log / f"{self.version:020}.checkpoint.{uuid.uuid4()}.json").write_text("\n".join(map(json.dumps, actions)))

    def _metadata(self):
        mapping = {"delta.columnMapping.mode": self.mapping, "delta.columnMapping.maxColumnId": str(len(self.fields))}
        return {
            "metaData": {
                "id": str(uuid.UUID(int=1)),
                "format": {"provider": "parquet", "options": {}},
                "schemaString": json.dumps({"type": "struct", "fields": self.fields}),
                "partitionColumns": [self.partition] if self.partition else [],
                "configuration": mapping if self.mapping else {},
            }
        }

    def _commit(self, *actions):
        self.version += 1
        (self.folder / "_delta_log" / f"{self.version:020}.json").write_text("\n".join(map(json.dumps, actions)))
