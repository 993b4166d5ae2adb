"""`--counts`: stored runs add up to the run that reads all their rows at once."""

import json
import random
from pathlib import Path

import pytest

import pipeline_eval as pe

GATE = """\
source: p.csv
actual: y
score: s
positive: fraud
champion: {score: live}
weight: w
costs: {fraud -> legit: amount, legit -> fraud: 4}
time: at
no_actual: exclude
slices: [day(at)]
rules:
  - recall >= champion - 5pp by region
  - roc_auc >= 0.6 by region
  - total_cost <= 900
  - coverage >= 90%
  - {rule: fpr <= 40%, confidence: 95%}
"""


@pytest.fixture(autouse=True)
def gate(folder):
    """Three days. Weights and amounts are whole, so that sums do not depend on their order."""
    draw, lines = random.Random(7), ["id,y,s,live,w,amount,region,at"]
    for row in range(600):
        y = draw.choices(["fraud", "legit", ""], [30, 67, 3])[0]
        s, live = (round(min(draw.random() * 0.7 + 0.3 * (y == "fraud"), 1), 2) for _ in range(2))
        rest = f"{draw.randint(1, 3)},{draw.randint(1, 50)},{draw.choice(['EU', 'US', ''])}"
        lines.append(f"row{row},{y},{s},{live},{rest},2026-03-0{1 + row % 3}")
    Path("p.csv").write_text("\n".join(lines) + "\n")
    Path("gate.yaml").write_text(GATE)


def day(first, last=None, name=None, **keys):
    path = f"{name or first}.json"
    pe.check("gate.yaml", start=f"2026-03-0{first}", end=f"2026-03-0{(last or first) + 1}", json=path, **keys)
    return path


def figures(result):
    return {key: value for key, value in result.to_dict().items() if key not in ("run", "counts")}


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 10))


def test_days_add_up_to_the_whole_without_the_source():
    whole, days = pe.check("gate.yaml"), [day(3), day(1), day(2)]
    Path("p.csv").unlink()
    added = pe.check("gate.yaml", counts=days)
    assert rounded(figures(added)) == rounded(figures(whole))
    assert added.rows.total == 600 and len(added.checks) == 9
    assert (added.run.start[:10], added.run.end[:10]) == ("2026-03-01", "2026-03-04")


def test_a_sum_adds_up_again_and_remembers_its_parts():
    pe.check("gate.yaml", counts=[day(1), day(2)], json="sum.json")
    assert pe.check("gate.yaml", counts=["sum.json", day(3)]).rows.total == 600
    with pytest.raises(pe.DataError, match="same run"):
        pe.check("gate.yaml", counts=["sum.json", "2.json"])


def test_new_rules_and_label_keys_apply_to_stored_counts():
    keys = {"rules": ["precision >= 99% by region"], "no_actual": "legit"}
    stored = pe.check("gate.yaml", counts=day(1, 3), **keys)
    assert rounded(figures(stored)) == rounded(figures(pe.check("gate.yaml", **keys)))
    assert (stored.verdict, stored.rows.evaluated) == ("fail", 600)


def test_a_class_that_one_day_lacks_still_adds_up():
    keys = {"actual": "y", "predicted": "p"}
    pe.report({"y": ["cat", "dog"], "p": ["cat", "cat"]}, json="a.json", **keys)
    pe.report({"y": ["fox", "dog"], "p": ["fox", "dog"]}, json="b.json", **keys)
    result = pe.check(counts=["a.json", "b.json"], rules=["recall(*) >= 50%"], **keys)
    assert [check.value for check in result.checks] == [1, 0.5, 1]


def test_the_same_rows_twice_are_refused():
    with pytest.raises(pe.DataError, match="same run"):
        pe.check("gate.yaml", counts=[day(1), "1.json"])
    with pytest.raises(pe.DataError, match="same run"):
        pe.check("gate.yaml", counts=["1.json", day(1, name="again")])
    with pytest.raises(pe.DataError, match="overlap"):
        pe.check("gate.yaml", counts=[day(1, 2), day(2, 3)])
    pe.check("gate.yaml", json="all.json")
    with pytest.raises(pe.DataError, match="overlap"):
        pe.check("gate.yaml", counts=["all.json", day(3)])


@pytest.mark.parametrize("spelling", ["p.csv", "./p.csv", "{folder}/p.csv"])
def test_one_file_read_twice_is_refused_however_it_is_named(folder, spelling):
    pe.check("gate.yaml", json="a.json")
    pe.check("gate.yaml", source=spelling.format(folder=folder), json="b.json")
    with pytest.raises(pe.DataError, match="same run"):
        pe.check("gate.yaml", counts=["a.json", "b.json"])


def test_rows_at_the_edge_of_maturity_are_not_counted_twice():
    assert pe.check("gate.yaml", start="2026-03-01", as_of="2026-03-02", json="a.json").rows.immature == 200
    with pytest.raises(pe.DataError, match="overlap"):
        pe.check("gate.yaml", counts=["a.json", day(2)])


def test_a_day_that_is_left_out_is_named():
    notes = pe.check("gate.yaml", counts=[day(3), day(1)]).notes
    assert "No stored run covers the time from 2026-03-02T00:00:00+00:00 to 2026-03-03T00:00:00+00:00." in notes
    assert not any("covers" in note for note in pe.check("gate.yaml", counts=["1.json", day(2)]).notes)


@pytest.mark.parametrize(
    "keys", [{"cutoff": 0.4}, {"where": "w > 1"}, {"weight": "amount"}, {"timezone": "Asia/Tokyo"}]
)
def test_differing_settings_are_refused(keys):
    with pytest.raises(pe.DataError, match=f"2.json was counted with `{next(iter(keys))}`"):
        pe.check("gate.yaml", counts=[day(1), day(2, **keys)])


@pytest.mark.parametrize("rule", ["recall >= 50% by w", "roc_auc >= 0.5 by day(at)"])
def test_a_slice_that_one_run_did_not_count_is_refused(rule):
    with pytest.raises(pe.DataError, match="Not every stored run counted"):
        pe.check("gate.yaml", counts=[day(1, rules=[rule]), day(2)], rules=[rule])


def test_ids_show_only_if_this_gate_asks_for_them():
    stored = day(1, id="id")
    assert pe.check("gate.yaml", counts=stored, id="id").confusions[0].examples
    assert '"row' not in json.dumps(pe.check("gate.yaml", counts=stored).to_dict()).replace('"rows', "")


def test_no_stored_result_does_not_mean_the_source(command):
    with pytest.raises(pe.GateError, match="names no stored result"):
        pe.check("gate.yaml", counts=Path().glob("*.json"))
    assert [command("check", "gate.yaml", "--counts", *value).code for value in ([], [""], ["absent.json"])] == [2] * 3


def test_the_flag_repeats_or_takes_what_a_glob_gives(command):
    a, b = day(1), day(2)
    for args in (
        ["gate.yaml", "--counts", a, "--counts", b],
        ["gate.yaml", "--counts", a, b],
        ["--counts", a, b, "gate.yaml"],
    ):
        assert json.loads(command("check", *args, "--json", "-").out)["rows"]["total"] == 400
    assert command("check", "gate.yaml", "--counts", a, "--json", a).code == 2
    assert json.loads(Path(a).read_text())["rows"]["total"] == 200


def test_stored_runs_must_lie_between_start_and_end():
    days = [day(1), day(2)]
    pe.check("gate.yaml", json="all.json")
    for counts, keys in [
        (days, {"start": "2026-03-02"}),
        (days, {"end": "2026-03-02"}),
        ("all.json", {"end": "2027-01-01"}),
    ]:
        with pytest.raises(pe.DataError, match="outside the gate's `start` and `end`"):
            pe.check("gate.yaml", counts=counts, **keys)
    assert not any(
        "covers" in n for n in pe.check("gate.yaml", counts=days, start="2026-03-01", end="2026-03-03").notes
    )
    notes = pe.check("gate.yaml", counts=days, start="2026-03-01", end="2026-04-01").notes
    assert "No stored run covers the time from 2026-03-03T00:00:00+00:00 to 2026-04-01T00:00:00+00:00." in notes


def test_a_daily_gate_adds_days_and_says_that_its_window_is_set_aside():
    gate = pe.Gate.load("gate.yaml", window="1d", as_of="2026-03-03")
    both, latest = gate.check(counts=[day(1), day(2)]), gate.check(counts="2.json")
    assert both.rows.total == 400
    assert [any("`window` does not apply" in note for note in own.notes) for own in (both, latest)] == [True, False]


def test_rows_that_were_counted_before_they_matured_are_refused():
    with pytest.raises(pe.DataError, match="counted with `matures_after`"):
        pe.check("gate.yaml", counts=day(1), matures_after="30d")


LENIENT = {"actual": "a", "predicted": "p", "rules": "fn(1) == 0"}


def stored_day(day, **keys):
    rows = {"id": [7], "a": [1], "p": [1], "t": [f"2026-03-0{day}"]}
    window = {"start": f"2026-03-0{day}", "end": f"2026-03-0{day + 1}"}
    pe.report(rows, actual="a", predicted="p", time="t", **window, **keys, json=f"day{day}.json")
    return f"day{day}.json"


@pytest.mark.parametrize(
    ("window", "cure"),
    [
        ({"window": "1d"}, "`as_of`"),
        ({"window": "1d", "as_of": "2026-03-05"}, "`as_of`"),
        ({"window": "3d", "as_of": "2026-03-04"}, "`as_of`"),
        ({"start": "2026-03-01", "end": "2026-03-04"}, "`start`"),
        ({"window": "1d", "as_of": "2026-03-04"}, None),
        ({}, None),
    ],
)
def test_stored_runs_pass_only_for_a_window_that_they_cover(window, cure):
    result = pe.check(counts=[stored_day(1), stored_day(3)], time="t", **window, **LENIENT)
    assert result.verdict == ("inconclusive" if cure else "pass") and (cure or "") in result.reason


def test_a_case_may_be_in_several_stored_runs():
    truth = {"source": {"id": [7], "a": [1]}, "key": "id"}
    gate = pe.Gate(truth=truth, time="t", **LENIENT)
    days = [stored_day(day, truth=truth) for day in (1, 2)]
    assert gate.check(counts=days[0]).passed and gate.check(counts=days, repeats="all").passed
    assert "`repeats`" in gate.check(counts=days).reason


def test_a_stored_run_of_a_copy_does_not_count_twice_in_silence():
    for name in ("one", "copy"):
        Path(f"{name}.csv").write_text("a,p\n1,1\n0,0\n")
        pe.check(f"{name}.csv", **LENIENT, json=f"{name}.json")
    result = pe.check(counts=["one.json", "copy.json"], **LENIENT)
    assert result.verdict == "inconclusive" and "`repeats`" in result.reason
    assert pe.check(counts=["one.json", "copy.json"], **LENIENT, repeats="all").passed
    Path("again.json").write_bytes(Path("one.json").read_bytes())
    with pytest.raises(pe.DataError, match="same run"):
        pe.check(counts=["one.json", "again.json"], **LENIENT, repeats="all")
