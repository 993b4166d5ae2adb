"""Work out how much memory a run may use, in bytes."""

import math
import sys
from typing import NamedTuple

# Past its share, DuckDB spills joins and large groupings to disk, so that memory does not grow with rows.
_USUAL_SHARE = 600_000_000
_PER_THREAD = 150_000_000
_PER_COLUMN = 3_000_000  # For each class, a thread holds a page of its Parquet column and batches of values.


class ResourceLimits(NamedTuple):
    """The bytes of memory and the number of threads that DuckDB may use."""

    memory: int
    threads: int


def address_space() -> float:
    """What `ulimit -v` allows."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return math.inf if limit == resource.RLIM_INFINITY else limit


def duckdb_share(cores: int, memory: int, columns: int = 0) -> ResourceLimits:
    """At most half of the memory and a quarter of the addresses, since Python and the libraries' code need the rest."""
    per_thread = max(_PER_THREAD, _PER_COLUMN * columns)
    useful = max(_USUAL_SHARE, per_thread * cores)
    share = int(min(useful, memory / 2, address_space() / 4))
    return ResourceLimits(share, threads=min(cores, max(1, share // per_thread)))
