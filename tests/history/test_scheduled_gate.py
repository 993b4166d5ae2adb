"""What `status` shows and what `when: changed` tells, as a daily gate is also run by hand."""

from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import pipeline_eval as pe
from pipeline_eval.config.occasion import occasion_of

GATE = """
source: {}
where: model = :model
vars: {{model: {}}}
actual: y
predicted: p
time: at
window: 1d
rules: [accuracy >= 70%]
history: {}
notify: [{{url: "json://127.0.0.1/hook", when: changed}}]
"""
SAME_GATE = "actual: y\npredicted: p\nrules: [accuracy >= 70%]\nhistory: runs.db\nsame_gate: true\n"


def day(ago):
    return str(datetime.now(UTC).date() - timedelta(ago))


def write_gate(file, model):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(GATE.format(Path("p.csv").absolute(), model, Path("runs.db").absolute()))


def verdict(target="runs.db"):
    return pe.status(target, stale_after="26h").verdict


@pytest.fixture
def told(folder, monkeypatch):
    """The verdicts that were sent. The model of a.yaml is wrong on yesterday's rows alone."""
    rows = [
        f"{model},{y},{1 - y if (model, ago) == ('bad', 1) else y},{day(ago)}"
        for model in ("good", "bad")
        for ago in range(30)
        for y in (0, 1)
    ]
    Path("p.csv").write_text("\n".join(["model,y,p,at", *rows]))
    write_gate("a.yaml", "bad")
    monkeypatch.setattr("pipeline_eval.notify.send", lambda *message: sent.append(message[-1]))
    return (sent := [])


@pytest.mark.parametrize(
    "keys",
    [
        {"start": day(4), "end": day(3)},
        {"as_of": day(3)},
        {"start": day(9), "end": day(0)},
        {"start": day(9), "end": day(-20)},
        {"window": "7d"},
        {"window": None},
        {"start": day(0), "end": day(-1)},
        {"matures_after": "1d"},
        {"vars": {"model": "good"}},
        {"where": "model <> :model"},
    ],
)
def test_a_pass_by_hand_ends_no_failure(told, keys):
    assert not pe.check("a.yaml") and pe.check("a.yaml", **keys)
    assert (verdict(), verdict("a.yaml"), told) == ("fail", "fail", ["fail"])
    assert "A later pass does not count" in str(pe.status("runs.db"))


@pytest.mark.parametrize("keys", [{}, {"start": day(1), "end": day(0)}, {"rules": ["rows >= 1"], "meta": {"by": "me"}}])
def test_a_pass_of_the_mended_gate_ends_it(told, keys):
    pe.check("a.yaml")
    write_gate("a.yaml", "good")
    pe.check("a.yaml", **keys)
    assert (verdict(), told) == ("pass", ["fail", "pass"])


def test_a_gate_in_python_is_altered_by_a_filter_that_it_lacks(told):
    keys = {"actual": "y", "predicted": "p", "rules": "accuracy == 100%", "name": "a", "history": "runs.db"}
    gate = pe.Gate(**keys)
    assert not gate.check("p.csv") and gate.check("p.csv", where="model = 'good'")
    assert verdict() == "fail"
    assert gate.check({"y": [0, 1], "p": [0, 1]}) and verdict() == "fail"
    assert gate.check({"y": [0, 1], "p": [0, 1]}, same_gate=True) and verdict() == "pass"


def test_an_altered_run_can_raise_an_alarm_and_end_it(told):
    write_gate("a.yaml", "good")
    pe.check("a.yaml")
    pe.check("a.yaml", vars={"model": "bad"})
    assert verdict() == "fail"
    pe.check("a.yaml", window="7d")
    assert (verdict(), told) == ("pass", ["fail", "pass"])


def test_a_gate_that_is_always_altered_goes_by_those_runs(told):
    pe.check("a.yaml", window="2d")
    pe.backfill("a.yaml", start=day(7), end=day(0), step="7d")
    assert verdict() == "fail"
    pe.check("a.yaml", window="2d", vars={"model": "good"})
    assert verdict() == "fail"
    write_gate("a.yaml", "good")
    pe.check("a.yaml", window="2d")
    assert (verdict(), told) == ("pass", ["fail", "pass"])


def check_model(monkeypatch, model, **keys):
    monkeypatch.setenv("MODEL", model)
    return pe.check("a.yaml", **keys)


@pytest.mark.parametrize("written", ['"${MODEL}"', '"${MODEL:-bad}"'])
def test_one_models_pass_ends_no_failure_of_another(told, monkeypatch, written):
    write_gate("a.yaml", written)
    assert not check_model(monkeypatch, "" if ":-" in written else "bad") and check_model(monkeypatch, "good")
    assert (verdict(), verdict("a.yaml"), told) == ("fail", "fail", ["fail"])
    (note,) = pe.status("runs.db").gates[0].notes
    assert "`same_gate`" in note
    check_model(monkeypatch, "good", same_gate=True)
    assert (verdict(), pe.status("runs.db").gates[0].notes, told) == ("pass", (), ["fail", "pass"])


def test_a_models_own_pass_ends_its_failure(told, monkeypatch):
    write_gate("a.yaml", '"${MODEL}"')
    assert not check_model(monkeypatch, "bad") and check_model(monkeypatch, "good")
    Path("a.yaml").write_text(Path("a.yaml").read_text().replace("accuracy >= 70%", "rows >= 1"))
    assert check_model(monkeypatch, "bad") and verdict() == "pass"


def test_a_model_that_stopped_is_stale_but_a_value_of_one_day_is_not(told, monkeypatch):
    write_gate("a.yaml", '"${MODEL}"')
    assert check_model(monkeypatch, "bad", as_of=day(5)) and check_model(monkeypatch, "good")
    assert verdict() == "pass"
    assert check_model(monkeypatch, "bad", as_of=day(4)) and verdict() == "inconclusive"


def test_a_new_password_or_a_mended_mistake_makes_no_other_gate(folder, monkeypatch):
    gate = "name: a\nactual: y\npredicted: p\nrules: [fn == 0]\nhistory: runs.db\n"
    Path("a.yaml").write_text(gate + "source: {url: 'postgresql://me:${WORD}@${HOST}/ml', table: t}")
    variants = []
    for word, host in [("first-word", "live"), ("second-word", "live"), ("first-word", "staging")]:
        monkeypatch.setenv("WORD", word)
        monkeypatch.setenv("HOST", host)
        variants.append(occasion_of(pe.Gate.load("a.yaml").raw).variant)
    assert variants[0] == variants[1] != variants[2]
    Path("a.yaml").write_text(gate + "source: ${FILE}")
    Path("p.csv").write_text("y,p\n1,1\n0,0\n")
    with pytest.raises(pe.GateError, match="FILE is not set"):
        pe.check("a.yaml")
    monkeypatch.setenv("FILE", "p.csv")
    assert pe.check("a.yaml") and verdict() == "pass"


def test_a_backfill_up_to_today_ends_no_failure(told):
    pe.check("a.yaml")
    assert all(pe.backfill("a.yaml", start=day(14), end=day(0), step="7d"))
    assert verdict() == "fail"


def test_an_old_window_ends_no_error(told):
    pe.backfill("a.yaml", start=day(9), end=day(6))
    Path("p.csv").rename("away.csv")
    with pytest.raises(pe.SourceError):
        pe.check("a.yaml")
    Path("away.csv").rename("p.csv")
    assert pe.check("a.yaml", start=day(6), end=day(5))
    assert (verdict(), told) == ("error", ["error"])


def test_a_namesake_hides_no_failure_until_they_are_named(told):
    write_gate("other/a.yaml", "good")
    assert not pe.check("a.yaml") and pe.check("other/a.yaml")
    assert (verdict(), verdict("a.yaml"), told) == ("fail", "fail", ["fail"])
    assert "Give each its own `name`" in str(pe.status("runs.db"))
    pe.check("other/a.yaml", name="a")
    assert [(gate.verdict, gate.notes) for gate in pe.status("runs.db").gates] == [("pass", ())]


def test_a_gate_that_is_stuck_on_one_window_is_stale_and_shows_its_date(told):
    Path("a.yaml").write_text(f"{Path('a.yaml').read_text()}as_of: {day(8)}\n")
    checked = [pe.check_all("a.yaml") for _ in range(2)]
    last, digest = datetime.fromisoformat(day(9)), pe.status("runs.db", stale_after="26h")
    assert all(checked) and digest.gates[0].state == "stale"
    for text in (str(checked[0]), str(digest), digest.to_html()):
        assert f"data to {last.day} {last:%b %Y}" in text


def test_a_gate_that_lost_the_base_with_its_history_shows_no_pass(told):
    write_gate("base.yaml", "good")
    Path("a.yaml").write_text("extends: base.yaml")
    assert pe.check("a.yaml") and verdict() == "pass"
    Path("base.yaml").rename("away.yaml")
    with pytest.raises(pe.GateError):
        pe.check("a.yaml")
    assert verdict() == "error" and "a.yaml" in pe.status("runs.db").gates[0].reason
    Path("away.yaml").rename("base.yaml")
    assert pe.check("a.yaml") and verdict() == "pass"


@pytest.mark.parametrize("by_flag", [False, True])
@pytest.mark.parametrize(("age", "form"), [(0, "%Y-%m-%d"), (1, "%Y%m%d"), (40, "%Y-%m-%dT%H")])
def test_a_pass_of_an_old_days_file_ends_no_later_failure(folder, monkeypatch, by_flag, age, form):
    source = "" if by_flag else "source: p-${DAY}.csv\n"
    Path("daily.yaml").write_text(source + SAME_GATE)

    def state_after(days_ago, predicted):
        monkeypatch.setenv("DAY", name := (datetime.now(UTC) - timedelta(days=days_ago)).strftime(form))
        Path(f"p-{name}.csv").write_text(f"y,p\n0,0\n1,{predicted}\n")
        pe.check("daily.yaml", **({"source": f"p-{name}.csv"} if by_flag else {}))
        return pe.status("runs.db").gates[0].verdict

    assert [state_after(age, 0), state_after(age + 1, 1), state_after(age, 1)] == ["fail", "fail", "pass"]


@pytest.mark.parametrize(("name", "state"), [("LIVE_MODEL", "pass"), ("DATA_VERSION", "fail"), ("TAG", "fail")])
def test_an_older_date_ends_a_failure_only_if_it_is_named_as_a_model(folder, monkeypatch, name, state):
    Path("daily.yaml").write_text(f"source: p-${{{name}}}.csv\n{SAME_GATE}")
    for date, predicted in (("20260301", 0), ("20260201", 1)):
        monkeypatch.setenv(name, date)
        Path(f"p-{date}.csv").write_text(f"y,p\n0,0\n1,{predicted}\n")
        pe.check("daily.yaml")
    assert pe.status("runs.db").gates[0].verdict == state


@pytest.mark.parametrize(
    ("name", "values", "state"), [("VERSION", ["11", "10"], "pass"), ("HOUR", ["11", "10"], "fail")]
)
def test_a_number_after_the_day_is_an_hour_only_by_its_name(folder, monkeypatch, name, values, state):
    Path("daily.yaml").write_text(f"source: p-${{MONTH}}-${{DAY}}-v${{{name}}}.csv\n{SAME_GATE}")
    monkeypatch.setenv("MONTH", "2026-03")
    monkeypatch.setenv("DAY", "01")
    for value, predicted in zip(values, (0, 1), strict=True):
        monkeypatch.setenv(name, value)
        Path(f"p-2026-03-01-v{value}.csv").write_text(f"y,p\n0,0\n1,{predicted}\n")
        pe.check("daily.yaml")
    assert pe.status("runs.db").gates[0].verdict == state


@pytest.mark.parametrize("name", ["MODEL", "MODEL_VERSION", "model_id", None, "CANDIDATE", "MODEL_DATE"])
def test_a_rollback_to_a_dated_version_is_no_old_day(folder, monkeypatch, name):
    from_environment = f'vars: {{model: "${{{name}}}"}}\n' if name else ""
    Path("live.yaml").write_text(f"source: live.csv\nwhere: m = :model\n{from_environment}{SAME_GATE}")
    Path("live.csv").write_text("m,y,p\nv20260301,0,0\nv20260301,1,1\nv20260201,0,0\nv20260201,1,0\n")
    states = []
    for version in ("v20260301", "v20260201", "v20260301"):
        monkeypatch.setenv(name or "UNUSED", version)
        pe.check("live.yaml", **({} if name else {"vars": {"model": version}}))
        states.append(pe.status("runs.db").gates[0].verdict)
    assert states == ["pass", "fail", "pass"]


@pytest.fixture
def state_after(folder, monkeypatch):
    """Runs a gate whose file has the dates of a day and of a build in its name, and gives the gate's state."""
    Path("daily.yaml").write_text("source: p-${DAY}-by-${BUILD}.csv\n" + SAME_GATE)

    def run(verdict, days_ago, built=None, **flags):
        monkeypatch.setenv("DAY", day(days_ago))
        monkeypatch.setenv("BUILD", build := "first" if built is None else day(built))
        rows = {"pass": "y,p\n0,0\n1,1\n", "fail": "y,p\n0,0\n1,0\n", "error": "other,columns\n0,0\n"}
        Path(f"p-{day(days_ago)}-by-{build}.csv").write_text(rows[verdict])
        with pytest.raises(pe.DataError) if verdict == "error" else nullcontext():
            assert pe.check("daily.yaml", **flags).verdict == verdict
        return pe.status("runs.db").gates[0].verdict

    return run


@pytest.mark.parametrize("built_then", [0, 2, 20, 40])
@pytest.mark.parametrize("built_now", [0, 2, 20, 40])
def test_no_date_of_a_build_lets_an_old_day_end_a_failure(state_after, built_then, built_now):
    assert [state_after("fail", 3, built_then), state_after("pass", 30, built_now)] == ["fail", "fail"]


def test_a_pass_whose_dates_are_all_as_new_ends_a_failure(state_after):
    assert [state_after("fail", 3, built=5), state_after("pass", 1, built=2)] == ["fail", "pass"]


def test_an_old_days_error_hides_no_failure(state_after):
    assert [state_after("pass", 1), state_after("fail", 1), state_after("error", 30)] == ["pass", "fail", "fail"]


def test_an_altered_pass_does_not_keep_the_gates_own_failure_standing(state_after):
    states = [state_after("pass", 1, where="y >= 0"), state_after("fail", 3), state_after("pass", 3)]
    assert states == ["pass", "fail", "pass"]
