"""A file that a source holds twice does not count twice in silence."""

import pytest

import pipeline_eval as pe

KEYS = {"actual": "a", "predicted": "p", "rules": "rows >= 4"}
FEW, MANY = "a,p\n1,1\n0,0\n", "a,p\n" + "1,1\n0,0\n" * 10_000


def write(folder, files):
    for name, text in files.items():
        (path := folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.mark.parametrize(
    ("names", "text"),
    [(["p.csv", "p (1).csv"], FEW), (["p.csv", "old/p.csv"], FEW), (["2026-03-01.csv", "2026-03-02.csv"], MANY)],
    ids=["renamed", "moved", "numbered"],
)
def test_a_copy_is_refused_unless_all_repeats_count(folder, names, text):
    write(folder, dict.fromkeys(names, text))
    with pytest.raises(pe.DataError, match=r"byte for byte.*`repeats`"):
        pe.check("data/**/*.csv", **KEYS)
    assert pe.check("data/**/*.csv", **KEYS, repeats="all").rows.total == 2 * (text.count("\n") - 1)


@pytest.mark.parametrize(
    "files",
    [
        {"part-0.csv": FEW, "part-1.csv": FEW},
        {"region=EU/p.csv": MANY, "region=US/p.csv": MANY},
        {"eu.csv": MANY + "1,1\n", "us.csv": MANY + "1,0\n"},
        {"eu.csv": MANY, "us.csv": "a,p\n", "uk.csv": "a,p\n"},
    ],
    ids=["small parts", "partitions", "another last row", "no rows"],
)
def test_files_that_may_well_be_alike_are_read(folder, files):
    write(folder, files)
    assert pe.check("data/**/*.csv", **KEYS).rows.total == sum(text.count("\n") - 1 for text in files.values())
