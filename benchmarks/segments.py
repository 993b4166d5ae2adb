"""How often the search names a segment in pure noise, and how often it names a planted one. Every run is seeded."""

import argparse

import numpy as np

import pipeline_eval as pe

ROWS, USUAL_RATE = 20_000, 0.05
SIZES = [2, 3, 4, 5, 8, 12, 20, 50]
# Each has 5% of the rows.
PLANTED = {
    "one value": (lambda rows: rows["c20"] == "v7", {"c20"}),
    "two values": (lambda rows: (rows["c4"] == "v1") & (rows["c5"] == "v2"), {"c4", "c5"}),
    "a value and a range": (lambda rows: (rows["c5"] == "v0") & (rows["n0"] >= 150), {"c5", "n0"}),
    "three columns": (
        lambda rows: (rows["c2"] == "v0") & (rows["c5"] == "v0") & (rows["n1"] < 100),
        {"c2", "c5", "n1"},
    ),
}
WEIGHTS = {
    "no weights": None,
    "log-normal weights": lambda draw, wrong: draw.lognormal(0, 1.5, len(wrong)),
    "one error in ten, weighted up": lambda draw, wrong: np.where(wrong, 10.0, 1.0),
}


def search(seed, planted=None, weights=None):
    """The first segment's columns, if there is one, in eight columns of values and four of numbers."""
    draw = np.random.default_rng(seed)
    rows = {f"c{size}": np.array([f"v{at}" for at in range(size)])[draw.integers(size, size=ROWS)] for size in SIZES}
    rows |= {f"n{at}": draw.uniform(0, 200, ROWS).round(2) for at in range(4)}
    inside = PLANTED[planted][0](rows) if planted else False
    actual, wrong = draw.random(ROWS) < 0.3, draw.random(ROWS) < np.where(inside, 4 * USUAL_RATE, USUAL_RATE)
    keys = {"explain": list(rows), "rules": "fnr <= 1%", **({"weight": "w"} if weights else {})}
    rows |= {"a": actual, "p": actual ^ wrong, **({"w": weights(draw, wrong)} if weights else {})}
    result = pe.check(rows, actual="a", predicted="p", **keys)
    assert not result.notes, result.notes
    return next(({condition.column for condition in segment.where} for segment in result.segments), None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    seeds = range(parser.parse_args().runs)
    print("| Rows | Runs | With a segment | With exactly the planted columns |\n|---|---|---|---|")
    for name, weights in WEIGHTS.items():
        print(
            f"| Noise, {name} | {len(seeds)} | {sum(bool(search(seed, None, weights)) for seed in seeds)} | |",
            flush=True,
        )
    for name, (_, columns) in PLANTED.items():
        found = [search(seed, name) for seed in seeds]
        print(f"| Planted: {name} | {len(seeds)} | {sum(map(bool, found))} | {found.count(columns)} |", flush=True)
