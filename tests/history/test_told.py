"""What each recipient was last told."""

import pytest

from tests.history.runs import judged, march, opened, run_of

pytestmark = pytest.mark.xdist_group("history")


def tell(history, run, recipients="ab", down=""):
    """Store a run and tell those for whom it is a change, except those who are `down`."""
    history.append(run)
    untold = history.untold(run, list(recipients))
    history.record_told(run, untold - set(down))
    return "".join(sorted(untold))


def test_each_change_is_told_once(db):
    found = ["pass", "fail", judged(0, 4), judged(9, 9), "error", "error", "pass", "pass"]
    with opened(db.url) as history:
        told = [tell(history, run_of(each, day)) for day, each in enumerate(found)]
        assert tell(history, run_of("fail", 9, name="DAILY")) == "ab"
        assert tell(history, run_of("pass", 9)) == ""
    assert told == ["", "ab", "", "ab", "ab", "", "ab", ""]


def test_a_message_that_did_not_arrive_is_told_at_the_next_run(db):
    with opened(db.url) as history:
        told = [tell(history, run_of("fail", day), down=down) for day, down in enumerate(["ab", "b", "", ""])]
    assert told == ["ab", "ab", "b", ""]


def test_a_new_recipient_knows_the_last_run_but_no_backfill(db):
    with opened(db.url) as history:
        history.append(run_of("fail", 1))
        assert tell(history, run_of("fail", 2), "a") == ""
        history.append_many([run_of("pass", 3, march(5))])
        assert tell(history, run_of("pass", 4), "ab") == "ab"
