"""Each gate's latest state, and each check's past."""

import random
from datetime import datetime, timedelta
from itertools import takewhile

import pytest
import sqlalchemy as sa

from pipeline_eval.history.timeline import Occasion, PlacedRun, state_of
from pipeline_eval.query.window import Timing
from tests.history.runs import judged, march, opened, run_of

pytestmark = pytest.mark.xdist_group("history")


@pytest.fixture(params=["by index", "by rank"])
def history(request, folder, monkeypatch):
    """A history that is read as on a database with indexes, or as on a warehouse."""
    if request.param == "by rank":
        monkeypatch.setattr("pipeline_eval.history.database.INDEXED", ())
    with opened("sqlite:///runs.db") as history:
        yield history


def state_after(history, *runs):
    for run in runs:
        history.append(run)
    (state,) = history.states()
    return state


def days(verdicts, first=1):
    return [run_of(verdict, day) for day, verdict in enumerate(verdicts.split(), first)]


@pytest.mark.parametrize("db", ["sqlite", "postgres", "mariadb", "mysql"], indirect=True)
def test_a_state_says_who_why_and_since_when(db):
    rules = ("recall >= 95%", "fnr <= 20% by region")
    with opened(db.url) as history:
        assert history.states() == []
        history.append_many([run_of("pass", day, march(30), name="other") for day in range(1, 15)])
        for run in [
            *days("fail pass fail"),
            last := run_of(judged(3, 6, rules[::-1]), 4, owner="risk", timezone="Asia/Tokyo"),
        ]:
            history.append(run)
        state, other = history.states()
        assert history.states(["other", "absent"]) == [other] and history.states([]) == []
    assert (state.name, state.verdict, state.owner, state.run) == ("daily", "fail", "risk", last.run.id)
    assert [rule.rule for rule in state.broken] == list(rules[::-1])
    assert "US" in state.main_reason and "60%" in state.main_reason
    assert (state.as_of, state.since) == (march(5, 6), march(4, 6))
    assert state.started.isoformat() == "2026-03-05T15:00:00+09:00"
    assert state.trend == ["fail", "pass", "fail", "fail"]
    assert (other.trend, other.since, other.main_reason) == (["pass"] * 10, march(3), "3 of 3 checks passed")


def test_a_backfill_hides_no_state_and_freshens_none(history):
    state_after(history, *days("pass fail", 40))
    history.append_many([run_of("pass", day, march(60)) for day in range(1, 40)])
    state = state_after(history)
    assert (state.verdict, state.as_of, state.trend[-3:]) == ("fail", march(42, 6), ["pass", "pass", "fail"])
    history.append_many([run_of("pass", day, march(60, 1)) for day in (42, 43)])
    assert state_after(history) == state
    state_after(history, run_of("pass", 42))
    history.append_many([run_of("fail", 1, march(61))])
    assert state_after(history).verdict == "pass"
    history.append_many([run_of("fail", 44, march(61))])
    assert state_after(history).verdict == "fail"


def test_a_gate_that_was_only_backfilled_is_as_old_as_its_data(history):
    history.append_many([run_of("pass", day, march(60)) for day in (1, 2)])
    assert state_after(history).as_of == march(4)


@pytest.mark.parametrize(
    ("day", "verdict", "as_of"), [(1, "fail", march(4, 6)), (3, "pass", march(5)), (5, "pass", march(7))]
)
def test_a_late_run_counts_as_of_a_day_after_its_window(history, day, verdict, as_of):
    state = state_after(history, *days("pass pass fail"), run_of("pass", day, march(20)))
    assert (state.verdict, state.as_of, state.passed_over) == (verdict, as_of, day == 1)


def test_no_number_of_late_runs_is_fresh(history):
    assert state_after(history, *[run_of("pass", day, march(40 + day)) for day in range(1, 15)]).as_of == march(16)


@pytest.mark.parametrize("delay", [0, 30])
def test_an_error_stands_until_its_window_is_judged(history, delay):
    occasion = Occasion(timing=Timing("at", window=timedelta(1), matures_after=timedelta(delay)))

    def after(verdict, day, today, hour):
        history.append(run_of(verdict, day, march(today + delay, hour)), occasion)
        return state_after(history)

    for day in (1, 2, 3):
        assert after("pass", day, day + 1, 6).as_of == march(day + 1 + delay, 6)
    for attempt in range(15):
        state = after("error", None, 9, 6 + attempt / 60)
    assert (state.verdict, state.main_reason, state.trend) == ("error", "It broke.", ["pass"] * 3 + ["error"])
    assert [after("pass", day, 9, 7).verdict for day in (3, 7, 8)] == ["error", "error", "pass"]
    assert after("error", None, 9, 10).verdict == "error"
    assert after("pass", 8, 12, 11).verdict == "pass"


def test_an_error_without_a_window_stands_until_a_current_one_is_judged(history):
    state_after(history, *days("pass pass"), run_of("error", None, march(9, 6)))
    assert [state_after(history, run_of("pass", day, march(9, 7))).verdict for day in (7, 8)] == ["error", "pass"]


@pytest.mark.parametrize("window", [{}, {"end": march(300).isoformat()}])
def test_a_run_without_an_end_hides_no_later_one(history, window):
    whole = [run_of("pass", None, march(40, hour), **window) for hour in range(12)]
    assert state_after(history, *whole, run_of("fail", 10, march(41, 6))).verdict == "fail"
    assert state_after(history, run_of("pass", None, march(42))).verdict == "pass"


def test_a_longer_maturity_hides_no_new_run(history):
    state_after(history, *[run_of("pass", day) for day in range(25, 41)])
    history.append(run_of("fail", 11, march(42, 6)), Occasion(timing=Timing(matures_after=timedelta(30))))
    state = state_after(history)
    assert (state.verdict, state.as_of) == ("fail", march(42, 6))


def test_no_other_run_makes_a_state_better_or_fresher():
    draw, verdicts = random.Random(2), ["pass", "inconclusive", "error", "fail"]

    def drawn(kind):
        started = march(draw.uniform(1, 9))
        due = draw.choice([started, march(started.day - draw.randrange(3))])
        return PlacedRun(str(draw.random()), draw.choice(verdicts), started, due, kind, None)

    for _ in range(2000):
        before = state_of(own := [drawn("own") for _ in range(3)])
        after = state_of([*own, drawn("altered"), drawn("altered"), drawn("backfill")])
        assert verdicts.index(after.verdict) >= verdicts.index(before.verdict)
        assert after.verdict != "pass" or after == before


def test_the_state_is_that_of_the_newest_day_in_whatever_order_days_are_run(history):
    draw, expected = random.Random(1), []
    for gate in range(6):
        verdicts = draw.choices(["pass", "fail"], [gate, 1], k=25)
        name, order = f"gate {gate:02}", draw.sample(range(25), 25)
        for turn, day in enumerate(order):
            history.append_many([run_of(verdicts[day], day, march(50, turn), name)])
        spell = len(list(takewhile(verdicts[-1].__eq__, reversed(verdicts))))
        expected.append((verdicts[-10:], march(27 - spell), march(26)))
    assert [(state.trend, state.since, state.as_of) for state in history.states()] == expected


def test_many_gates_and_many_runs_take_few_statements(history):
    history.append(run_of("pass", 1))
    sent = []

    def note(*arguments):
        sent.append(arguments[2].split()[0])

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        history.append_many([run_of("fail", day, name=f"gate {gate}") for gate in range(20) for day in (1, 2, 3)])
        assert len(history.states()) == 21
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert sent == ["INSERT"] * 7 + ["SELECT"] * 4


def test_the_last_passing_run_has_the_newest_data(db):
    first, second, third = days("pass pass fail")
    with opened(db.url) as history:
        assert history.last_passing("daily") is None
        history.append_many([second, third, run_of("pass", 9, name="other")])
        history.append(first := run_of("pass", 1, march(20)))
        assert history.last_passing("daily") == second.run.id
        assert history.last_passing("daily", until=march(2)) == first.run.id


def test_a_check_has_its_own_past(db):
    missed = {1: (1, 9), 2: (3, 0), 3: (0, 0), 4: (4, 1), 6: (9, 9)}
    runs = [run_of(judged(*counts), day) for day, counts in missed.items()]
    today = run_of(judged(5, 2), 5)
    with opened(db.url) as history:
        history.append_many([*runs, run_of(judged(6, 0), 3, march(9)), run_of("error", 4), today])
        eu, us = history.check_pasts(today, today.checks[:2])
    assert [(point.at[8:10], point.value) for point in eu.points] == [
        ("01", 0.1), ("02", 0.3), ("03", 0.6), ("04", 0.4), ("05", 0.5)
    ]  # fmt: skip
    assert (datetime.fromisoformat(eu.broken_since), eu.broken_runs) == (march(2), 4)
    assert ([point.value for point in us.points], us.broken_since) == ([0.9, 0, 0, 0.1, 0.2], None)


def test_a_break_is_followed_back_beyond_the_trend(history):
    history.append_many(days("pass " + "fail " * 40))
    today = run_of("fail", 42)
    (past,) = history.check_pasts(today, today.checks[:1])
    assert (len(past.points), past.broken_runs, past.broken_since[:10]) == (30, 41, "2026-03-02")
