"""Waivers: what they need, what they cover, when they end and where they show."""

from datetime import UTC, datetime
from email import message_from_bytes, policy
from pathlib import Path

import pytest

import pipeline_eval as pe

WAIVER = {"until": "2026-03-01", "owner": "risk-team", "reason": "relabelling"}
# Recall is 50% in each combination of region and channel.
DATA = {
    "y": [1] * 8,
    "p": [1, 0] * 4,
    "region": ["EU"] * 4 + ["US"] * 4,
    "channel": ["app", "app", "web", "web"] * 2,
    "at": ["2026-01-01"] * 8,
}


@pytest.fixture(autouse=True)
def set_clock(monkeypatch):
    def to(moment):
        class Clock(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.fromisoformat(moment).replace(tzinfo=UTC)

        monkeypatch.setattr("pipeline_eval.api.run.datetime", Clock)

    to("2026-02-01")
    return to


def check(rule="recall >= 90%", waive=WAIVER, data=DATA, more=(), **keys):
    return pe.check(data, actual="y", predicted="p", rules=[{"rule": rule, "waive": waive}, *more], **keys)


def statuses(result):
    return [check.status for check in result.checks]


@pytest.mark.parametrize("key", WAIVER)
@pytest.mark.parametrize("value", [None, " "])
def test_it_needs_an_owner_a_reason_and_an_end(key, value):
    with pytest.raises(pe.GateError, match=key):
        check(waive=WAIVER | {key: value})


def test_it_lets_its_own_rule_pass_and_no_other():
    result = check()
    assert (result.verdict, statuses(result), result.checks[0].value) == ("pass", ["waived"], 0.5)
    assert "1 waived" in result.reason
    assert statuses(failed := check(more=["recall >= 80%"])) == ["waived", "fail"] and failed.verdict == "fail"
    assert statuses(check("recall >= 50%")) == ["pass"]


@pytest.mark.parametrize(
    ("now", "zone", "verdict"),
    [
        ("2026-03-01T23:59", "UTC", "pass"),
        ("2026-03-02T00:00", "UTC", "fail"),
        ("2026-03-01T15:00", "Asia/Tokyo", "fail"),
        ("2026-03-02T04:59", "America/New_York", "pass"),
    ],
)
def test_it_ends_with_its_last_day_in_the_gates_zone(set_clock, now, zone, verdict):
    set_clock(now)
    result = check(timezone=zone)
    assert result.verdict == verdict
    assert ("Its waiver ended on 2026-03-01" in result.checks[0].reason) == (verdict == "fail")


def test_neither_as_of_nor_an_old_result_revives_it(set_clock, folder):
    assert check(json="then.json").passed
    set_clock("2026-04-01")
    assert check(time="at", as_of="2026-02-01").verdict == "fail"
    assert check(counts="then.json").verdict == "fail"


@pytest.mark.parametrize(
    ("covered", "expected"),
    [
        ({"region": "EU", "channel": "app"}, ["waived", "fail", "fail", "fail"]),
        ({"Channel": "web"}, ["fail", "waived", "fail", "waived"]),
        ({"region": "eu"}, ["fail"] * 4),
    ],
)
def test_it_covers_the_slices_that_it_names(covered, expected):
    assert statuses(check("recall >= 90% by region, channel", WAIVER | {"slice": covered})) == expected


def test_each_of_several_has_its_own_end():
    waivers = [WAIVER | {"slice": {"region": "EU"}, "until": "2026-01-31"}, WAIVER | {"slice": {"region": "US"}}]
    assert statuses(check("recall >= 90% by region", waivers)) == ["fail", "waived"]


def test_it_cannot_name_a_slice_that_its_rule_lacks():
    with pytest.raises(pe.GateError, match="not `by` region"):
        check(waive=WAIVER | {"slice": {"region": "EU"}})


def test_it_does_not_make_up_for_a_lack_of_evidence():
    assert check(where="region = 'ZA'").verdict == "inconclusive"
    assert check(data={"y": [1, None], "p": [0, 1]}).verdict == "inconclusive"
    assert check("recall >= 90% by region", required_slices={"region": ["ZA"]}).verdict == "inconclusive"


def test_it_shows_in_every_output(command):
    files = {kind: f"out.{kind}" for kind in ("json", "html", "junit", "markdown", "eml")}
    result = check(history="runs.db", **files)
    mail = message_from_bytes(Path(files.pop("eml")).read_bytes(), policy=policy.default)
    outputs = {
        "terminal": str(result),
        "history": command("history", "runs.db", "--run", result.run.id).out,
        **{f"mail {kind}": mail.get_body([kind]).get_content() for kind in ("plain", "html")},
        **{kind: Path(path).read_text().replace("\\-", "-") for kind, path in files.items()},
    }
    assert [kind for kind, text in outputs.items() if not all(part in text for part in WAIVER.values())] == []
