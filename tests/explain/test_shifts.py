"""A change in the traffic is told from a change in the model. The expected values are worked out by hand."""

import pytest

import pipeline_eval as pe


def misses(**slices):
    """For each slice, its misses and its positives."""
    cells = [(name, p, n) for name, (missed, total) in slices.items() for p, n in ((0, missed), (1, total - missed))]
    return dict(zip("dpn", zip(*cells, strict=True), strict=True)) | {"a": [1] * len(cells)}


@pytest.fixture
def gate(tmp_path):
    keys = {"actual": "a", "predicted": "p", "count": "n", "slices": "d", "rules": "fnr <= 10%"}
    return pe.Gate(name="g", history=tmp_path / "runs.db", **keys)


@pytest.mark.parametrize(
    ("today", "mix", "within", "blamed"),
    [
        (misses(app=(150, 500), web=(25, 500)), 0.1, 0, "app"),
        (misses(app=(30, 100), web=(135, 900)), 0, 0.09, "web"),
        (misses(app=(250, 500), web=(25, 500)), 0.4 * 0.4 - 0.4 * 0.05, 0.2 * 0.3, "app"),
        (misses(app=(30, 100), web=(45, 900), tv=(500, 1000)), 0.2875 - 0.075, 0, "tv"),
    ],
)
def test_the_change_since_the_last_pass(gate, today, mix, within, blamed):
    passed = gate.check(misses(app=(30, 100), web=(45, 900)))
    gate.check(misses(app=(99, 100), web=(800, 900)))
    (shift,) = gate.check(today).to_dict()["shifts"]
    assert [shift[key] for key in ("mix", "within", "change")] == pytest.approx([mix, within, mix + within])
    assert (shift["by"], shift["since"], shift["run"], shift["slice"]) == (
        ["d"],
        "last_pass",
        passed.run.id,
        {"d": blamed},
    )


def test_the_baseline_comes_first(gate):
    accepted = gate.check(misses(app=(1, 100), web=(1, 100)), accept=True)
    gate.check(misses(app=(9, 100), web=(9, 100)))
    (shift,) = gate.check(misses(app=(41, 100), web=(1, 100))).shifts
    assert (shift.since, shift.run, shift.within) == ("baseline", accepted.run.id, pytest.approx(0.2))


def test_no_shift_without_a_run_that_counted_the_same(gate):
    today = misses(app=(50, 100), web=(1, 100))
    assert not gate.check(today).shifts
    gate.check(misses(app=(1, 100)) | {"other": [1, 1]}, actual="other")
    assert not gate.check(today).shifts


def test_an_unreadable_baseline_leaves_the_verdict(gate, tmp_path):
    (tmp_path / "baseline.json").write_text("{")
    result = gate.check(misses(app=(50, 100), web=(1, 100)), baseline=tmp_path / "baseline.json")
    assert (result.exit_code, result.shifts) == (1, ()) and "baseline.json is cut off" in result.notes[0]
