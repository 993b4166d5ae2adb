"""`baseline` in rules, and `check --accept`."""

import json
from pathlib import Path

import pytest

import pipeline_eval as pe
from pipeline_eval.outputs.deliver import BaselineOutput, EmailOutput

COLUMNS = {"actual": "y", "predicted": "p"}
FLAGS = ("check", "p.csv", "--actual", "y", "--predicted", "p", "--rule", "recall >= baseline - 1pp")


def rows(found, of=100, region="EU"):
    return [(1, 1, region)] * found + [(1, 0, region)] * (of - found) + [(0, 0, region)]


def write(data):
    Path("p.csv").write_text("y,p,region\n" + "".join(f"{y},{p},{region}\n" for y, p, region in data))


@pytest.fixture(params=[{"history": "runs.db"}, {"baseline": "kept/accepted.json"}], ids=["history", "file"])
def check(request, folder):
    def run(data, *rules, **keys):
        write(data)
        return pe.check("p.csv", rules=rules or ["recall >= baseline - 1pp"], **COLUMNS, **request.param, **keys)

    return run


def test_the_first_run_is_inconclusive_and_can_be_accepted(check):
    assert "--accept" in check(rows(90)).checks[0].reason
    first = check(rows(90), accept=True)
    assert (first.exit_code, first.notes[-1]) == (3, "This run is now the baseline.")
    (later,) = check(rows(89)).checks
    assert (later.status, later.reference, later.limit) == ("pass", 0.9, 0.89)


def test_it_moves_only_by_accept(check):
    check(rows(90), accept=True)
    assert [check(rows(found)).verdict for found in (89, 88, 95, 89)] == ["pass", "fail", "pass", "pass"]
    assert check(rows(95), accept=True).passed
    assert check(rows(93)).verdict == "fail"


def test_a_failed_run_is_not_accepted_so_its_retry_fails_too(check):
    check(rows(90), accept=True)
    for _ in range(2):
        result = check(rows(70), accept=True)
        assert result.exit_code == 1 and "not accepted" in result.notes[-1]


def test_a_known_drop_is_accepted_under_a_waiver(check):
    check(rows(90), accept=True)
    waiver = {"until": "2999-01-01", "owner": "ml", "reason": "stricter labels"}
    assert check(rows(70), {"rule": "recall >= baseline - 1pp", "waive": waiver}, accept=True).passed
    assert check(rows(70)).checks[0].reference == 0.7


@pytest.mark.parametrize(
    ("data", "rules"),
    [
        ([], []),
        ([*rows(90), ("", 1, "EU")], []),
        ([(0, 0, "EU")], []),
        (rows(90), ["recall >= 95%"]),
        (rows(90), [{"rule": "recall >= 89%", "confidence": "95%"}]),
        (rows(90), ["recall >= champion"]),
    ],
    ids=["no rows", "a missing label", "undefined", "failed", "unsure", "no champion"],
)
def test_a_first_run_with_another_fault_is_not_accepted(check, data, rules):
    assert "not accepted" in check(data, "recall >= baseline - 1pp", *rules, accept=True).notes[-1]
    assert check(rows(90)).checks[0].reference is None


def test_an_error_is_never_accepted(check):
    check(rows(90), accept=True)
    with pytest.raises(pe.DataError):
        check(rows(10), accept=True, slices=["absent"])
    assert check(rows(90)).checks[0].reference == 0.9


def test_slices_compare_with_their_own_past_and_a_new_one_needs_accepting(check):
    rule, old = "recall >= baseline by region", rows(90) + rows(50, region="US")
    check(old, rule, accept=True)
    result = check(rows(89) + rows(51, region="US"), rule)
    assert [(c.status, c.reference) for c in result.checks] == [("fail", 0.9), ("pass", 0.5)]
    grown = old + rows(70, region="ZA")
    assert [c.status for c in check(grown, rule, accept=True).checks] == ["pass", "pass", "inconclusive"]
    assert check(grown, rule).passed


def test_a_slice_that_the_baseline_did_not_count_is_inconclusive(check):
    check(rows(90), accept=True)
    assert check(rows(90), "recall >= baseline by region").verdict == "inconclusive"


def test_confidence_allows_for_the_noise_in_both_runs(check):
    def verdict(found, of):
        return check(rows(found, of), {"rule": "recall >= baseline - 5pp", "confidence": "95%"})

    # 88% of 10,000 is surely above 85%, but the baseline's 90 of 100 has a standard error of 3pp.
    check(rows(90), accept=True)
    assert verdict(90, 100).verdict == verdict(8800, 10_000).verdict == "inconclusive"
    assert (verdict(99, 100).verdict, verdict(60, 100).verdict) == ("pass", "fail")
    unsure = check(rows(86), {"rule": "recall >= baseline - 5pp", "confidence": "95%"}, accept=True)
    assert "not accepted" in unsure.notes[-1]


def test_each_gate_has_its_own_accepted_run(folder):
    write(rows(90))
    keys = {"rules": ["recall >= baseline"], "history": "runs.db", **COLUMNS}
    pe.check("p.csv", name="a", accept=True, **keys)
    assert [pe.check("p.csv", name=name, **keys).verdict for name in "ab"] == ["pass", "inconclusive"]


def test_a_named_file_outranks_the_history(command):
    write(rows(50))
    assert command(*FLAGS, "--json", "old.json").code == 3
    write(rows(90))
    command(*FLAGS, "--history", "runs.db", "--accept")
    write(rows(60))
    assert command(*FLAGS, "--history", "runs.db").code == 1
    assert command(*FLAGS, "--history", "runs.db", "--baseline", "old.json").code == 0


def test_a_stored_run_can_be_accepted_later(command):
    write(rows(90))
    command(*FLAGS, "--json", "reviewed.json")
    write(rows(80))
    command(*FLAGS, "--history", "runs.db", "--counts", "reviewed.json", "--accept")
    assert "the baseline, with 90%" in command(*FLAGS, "--history", "runs.db").out


@pytest.mark.parametrize("key", ["history", "baseline"])
def test_a_baseline_that_cannot_be_read_does_not_pass(command, key):
    write(rows(90))
    Path("kept").write_text("neither a database nor a result\n" * 50)
    assert command(*FLAGS, f"--{key}", "kept", "--accept").code == 2
    assert Path("kept").read_text().startswith("neither")


def test_a_warning_does_not_turn_an_unreadable_history_into_an_error(folder):
    write(rows(90))
    rules = ["recall >= 80%", {"rule": "recall >= baseline", "severity": "warn"}]
    with pytest.warns(UserWarning, match="not a database"):
        result = pe.check("p.csv", rules=rules, history="p.csv", accept=True, **COLUMNS)
    assert (result.exit_code, result.checks[1].status) == (4, "inconclusive")
    assert "could not be stored" in result.notes[-1]


def test_accept_needs_a_place_and_replaces_only_a_result(command):
    write(rows(90))
    run = command(*FLAGS, "--accept")
    assert run.code == 2 and "needs a place" in run.err
    Path("notes.json").write_text("{}")
    assert command(*FLAGS[:-1], "recall >= 80%", "--baseline", "notes.json", "--accept").code == 2
    assert json.loads(Path("notes.json").read_text()) == {}
    run = command(*FLAGS[:-1], "recall >= 80%", "--baseline", "p.csv/accepted.json", "--accept")
    assert run.code == 4 and "could not be stored" in run.out


def test_scores_for_another_class_are_no_baseline(folder):
    labels = ["spam"] * 10 + ["ham"] * 10
    gate = pe.Gate(actual="y", score="s", rules="recall(spam) >= baseline", baseline="accepted.json")
    gate.check({"y": labels, "s": [0.1] * 10 + [0.9] * 10}, positive="ham", accept=True)
    worse = {"y": labels, "s": [0.9] * 3 + [0.1] * 17}
    result = gate.check(worse, positive="spam")
    assert result.verdict == "inconclusive" and "scores are for 'ham'" in result.checks[0].reason
    renamed = gate.check({"y": labels, "s": [0.9] * 20}, positive="good", cutoff=0.5, rename={"ham": "good"})
    assert (renamed.verdict, renamed.checks[0].reference) == ("fail", 1)


@pytest.mark.parametrize("place", ["--history=runs.db", "--baseline=accepted.json"])
@pytest.mark.parametrize(("step", "accepted"), [(BaselineOutput, False), (EmailOutput, True)])
def test_an_interrupted_run_says_if_it_is_the_baseline(command, monkeypatch, place, step, accepted):
    real = step.deliver

    def interrupted(output, delivery):
        if delivery.evaluation.verdict != "error":
            raise KeyboardInterrupt
        return real(output, delivery)

    write(rows(90))
    with monkeypatch.context() as patch:
        patch.setattr(step, "deliver", interrupted)
        done = command(*FLAGS, place, "--accept")
    assert (done.code, "now the baseline" in " ".join(done.err.split())) == (2, accepted)
    assert command(*FLAGS, place).code == (0 if accepted else 3)
