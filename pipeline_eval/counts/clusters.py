"""Rows that share a cluster, such as a customer, are counted by a hash of it, in a fixed number of buckets.

A bucket holds whole clusters, so buckets are independent of one another. Memory does not grow with the number of
clusters, and a customer who recurs falls into the same bucket in every run, so that runs add up.
"""

from collections.abc import Mapping

from pipeline_eval.counts.slices import ByValue

CLUSTER = ByValue("(cluster)")  # The slice whose value is a row's bucket.
BUCKETS = 256
PRIME = 2**31 - 1  # Hashes lie under it.
NO_CLUSTER = "-1"  # The bucket of the rows whose cluster is missing. They count as one cluster.


def position(bucket: str | None) -> int:
    return int(bucket or 0) % BUCKETS


def number_of_clusters(lowest_hashes: Mapping[str, int]) -> int | None:
    """An estimate to about 6%, from each bucket's lowest hash: the more clusters it holds, the lower that is."""
    lowest = [hashed / PRIME for bucket, hashed in lowest_hashes.items() if bucket != NO_CLUSTER]
    if not lowest:
        return None
    return round(BUCKETS * len(lowest) / (sum(lowest) + BUCKETS - len(lowest)))
