import pytest

from pipeline_eval.engines.embedded.memory import duckdb_share

MB = 1_000_000


@pytest.mark.parametrize(
    ("cores", "memory", "share"),
    [(2, 16_000, (600, 2)), (64, 200_000, (9600, 64)), (64, 400, (200, 1)), (64, 1600, (800, 5)), (1, 100, (50, 1))],
)
def test_duckdbs_share_follows_the_cores_within_the_memory(cores, memory, share):
    assert duckdb_share(cores, memory * MB) == (share[0] * MB, share[1])
