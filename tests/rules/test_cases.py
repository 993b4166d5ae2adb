"""Checks with equal counts share their work. Each must still be what it would be by itself."""

from random import Random

import pytest

import pipeline_eval as pe
from pipeline_eval.metrics.term import Term


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"confidence": "90%"},
        {"no_prediction": "exclude"},
        {"cluster": "u", "confidence": "90%"},
        {"weight": "w", "confidence": "90%"},
        {"actual": "reviewed", "sampled_by": ["w"], "confidence": "90%"},
    ],
    ids=str,
)
def test_sharing_changes_no_check_and_no_figure(keys, monkeypatch):
    random = Random(0)
    actual = random.choices("xyz", k=600)
    table = {"a": actual, "store": random.choices(range(40), k=600)}
    for model, others in {"p": "xyz", "live": ["x", "y", None]}.items():
        table[model] = [label if random.random() < 0.7 else random.choice(others) for label in actual]
    table |= {"u": random.choices(range(50), k=600), "w": random.choices([1, 2], k=600)}
    table["reviewed"] = [label if random.random() < 0.8 else None for label in actual]
    limits = ["70%", "overall - 5pp", "0.8 * max", "champion"]
    rules = [f"recall(*) >= {limit} by store" for limit in limits] + [
        {"rule": "rate(* -> *) < 20% by store", "min_support": 4}
    ]

    def run():
        result = pe.check(
            table, predicted="p", champion={"predicted": "live"}, positive="x", rules=rules, **{"actual": "a"} | keys
        )
        return result.checks, result.slices

    shared = run()
    monkeypatch.setattr(Term, "share", lambda *_: None)
    assert shared == run()
    assert {"pass" if "confidence" not in keys else "inconclusive", "skipped"} <= {check.status for check in shared[0]}
