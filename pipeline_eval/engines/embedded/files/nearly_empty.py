"""Tell from a small file's bytes that it has one row or none, as the export of a quiet day may."""

import json
from contextlib import suppress

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh": "bz2"}
_OF_ARROW = b"ARROW1", b"\xff\xff\xff\xff"  # A file, and a stream.
_XZ = b"\xfd7zXZ"
_UNCOUNTED = b"PK\3\4", b"\xd0\xcf\x11\xe0"  # Archives and workbooks.
_LONGEST = 1 << 20  # Bytes of a header and one row.


def has_one_row_at_most(content: bytes) -> bool:
    """False for a file whose rows cannot be counted."""
    if not content.startswith((b"PAR1", _XZ, *_OF_ARROW, *_CODECS)):
        return not content.startswith(_UNCOUNTED) and _rows_in_text(content.strip()) <= 1
    import lzma

    import pyarrow as pa
    from pyarrow import parquet

    stream = pa.BufferReader(content)
    with suppress(pa.ArrowException, lzma.LZMAError, EOFError, OSError):  # Its reader will say what is wrong.
        if content.startswith(b"PAR1"):
            return bool(parquet.read_metadata(stream).num_rows <= 1)
        if content.startswith(_OF_ARROW):
            reader = pa.ipc.open_file if content.startswith(b"ARROW1") else pa.ipc.open_stream
            return bool(reader(stream).read_all().num_rows <= 1)
        codec = next((name for start, name in _CODECS.items() if content.startswith(start)), None)
        with pa.CompressedInputStream(stream, codec) if codec else lzma.open(stream) as packed:
            unpacked = packed.read(_LONGEST)
        return len(unpacked) < _LONGEST and has_one_row_at_most(unpacked)
    return False


def _rows_in_text(text: bytes) -> int:
    with suppress(ValueError, RecursionError):
        if isinstance(whole := json.loads(text), list):
            return len(whole)
        if isinstance(whole, dict):  # One row, or a list for each column.
            return min((len(value) if isinstance(value, list | dict) else 1 for value in whole.values()), default=0)
    has_header = not text.startswith(b"{")
    return len(text.splitlines()) - has_header
