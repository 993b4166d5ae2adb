"""The digest's page and email, in a real browser and within the size that mail clients show."""

from binascii import b2a_qp
from datetime import UTC, datetime

import pytest

from pipeline_eval.api.run import new_run
from pipeline_eval.report.digest import compose, to_html
from pipeline_eval.result.digest import GateLine, Overview, gravest_first
from tests.report.test_browser import axe, browser, tab  # noqa: F401

pytestmark = pytest.mark.xdist_group("browser")
THEN = "2026-03-01T06:00:00+00:00"


def overview(passing):
    gates = [GateLine(f"gate-{n}", "pass", "2 of 2 checks passed", trend=["pass"] * 10) for n in range(passing)]
    gates.append(GateLine("late", "pass", "1 of 1 check passed", "ops", stale=True, since=THEN, as_of=THEN))
    gates.append(GateLine("long_" * 30, "fail", "<img src=x>" * 9, "risk", since=THEN, trend=["error", "fail"] * 5))
    return Overview(gravest_first(gates), new_run(datetime(2026, 3, 4, 7, tzinfo=UTC)))


def mail_body(digest):
    return compose(digest).get_body(["html"]).get_content()


@pytest.mark.parametrize("layout", [to_html, mail_body])
def test_it_suits_a_phone(tab, layout):  # noqa: F811
    tab.set_content(layout(overview(3)))
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert tab.locator("img").count() == 0 and "Its latest result is 3 days old." in tab.inner_text("body")
    found = axe.Axe().run(tab).response["violations"]
    assert [flaw["id"] for flaw in found if flaw["impact"] in ("serious", "critical")] == []


def test_the_email_of_a_thousand_gates_is_not_clipped_and_keeps_the_troubled_ones():
    body = mail_body(overview(998))
    assert len(b2a_qp(body.encode())) < 100_000 and "late" in body and "of 1,000 gates." in body
