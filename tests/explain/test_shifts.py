"""A change in the traffic is told from a change in the model. The expected values are worked out by hand."""

import pytest

import pipeline_eval as pe


def misses(**slices):
    """For each slice, its misses and its positives."""
    cells = [(name, p, n) for name, (missed, total) in slices.items() for p, n in ((0, missed), (1, total - missed))]
    return dict(zip("dpn", zip(*cells, strict=True), strict=True)) | {"a": [1] * len(cells)}


def gate_of(rule, folder):
    return pe.Gate(name="g", history=folder / "runs.db", actual="a", predicted="p", count="n", slices="d", rules=rule)


@pytest.fixture
def gate(tmp_path):
    return gate_of("fnr <= 10%", tmp_path)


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


@pytest.mark.parametrize(
    ("before", "today", "cause", "said"),
    [
        (misses(app=(4, 50), web=(5, 50)), misses(app=(6, 50), web=(5, 50)), "noise", "is within noise"),
        (misses(app=(50, 999), web=(50, 999)), misses(App=(400, 999), web=(50, 999)), "unmatched", "another name"),
        (misses(app=(1, 30), web=(990, 10_000)), misses(app=(25, 30), web=(990, 10_000)), "model", "does worse"),
        (misses(app=(30, 100), web=(45, 900)), misses(app=(150, 500), web=(25, 500)), "traffic", "traffic changed"),
    ],
)
def test_a_cause_is_named_only_if_the_counts_support_it(gate, before, today, cause, said):
    gate.check(before)
    result = gate.check(today)
    assert result.shifts[0].cause == cause and said in str(result)
    assert ("from traffic" in str(result)) == ("Mostly" in str(result)) == (cause in ("model", "traffic"))


def test_a_model_that_flags_more_is_no_change_in_traffic(tmp_path):
    """The rows are the same in both runs. In the app, ten times as many are flagged, half of them rightly."""

    def flagging(n):
        cells = {"a": [1, 1, 0, 0, 1], "p": [1, 0, 1, 0, 1], "n": [n, 600 - n, n, 600 - n, 900]}
        return cells | {"d": ["app"] * 4 + ["web"]}

    gate = gate_of("precision >= 90%", tmp_path)
    gate.check(flagging(50))
    result = gate.check(flagging(500))
    assert result.shifts[0].cause == "predictions" and "Mostly" not in str(result)


def test_a_figure_without_a_better_side_is_not_called_better(tmp_path):
    gate, cells = gate_of("selection_rate <= 20%", tmp_path), {"a": [0, 1], "p": [0, 1], "d": ["app", "app"]}
    assert gate.check(cells | {"n": [90, 10]}).verdict == "pass"
    said = str(gate.check(cells | {"n": [50, 50]}))
    assert "Mostly the figure changed within the same d" in said


@pytest.mark.parametrize(("keys", "cause"), [({}, "model"), ({"cluster": "c"}, "noise")])
def test_one_cluster_is_no_change_in_the_model(gate, keys, cause):
    def customers(missed):
        return {"a": [1] * 30, "p": [int(c >= missed) for c in range(30)], "c": list(range(30)), "n": [200] * 30}

    gate.check(customers(2) | {"d": ["app"] * 30}, **keys)
    assert gate.check(customers(4) | {"d": ["app"] * 30}, **keys).shifts[0].cause == cause
