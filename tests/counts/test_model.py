import json

from hypothesis import given
from hypothesis import strategies as st

import pipeline_eval as pe
from pipeline_eval.counts.model import add_counts
from pipeline_eval.counts.stored import dump_counts, load_counts

LABEL = st.sampled_from(["ash", "elm", "oak", None])
ROWS = st.lists(st.tuples(LABEL, LABEL, st.sampled_from(["EU", "US", None]), st.integers(0, 3)), max_size=25)


def counts(rows, **keys):
    columns = {name: [row[at] for row in rows] for at, name in enumerate(["a", "p", "region", "n"])}
    return pe.report(
        columns, actual="a", predicted="p", slices=["region", "n"], classes=["ash", "elm", "oak"], **keys
    ).counts


@given(ROWS, ROWS)
def test_counts_of_parts_add_up_to_the_whole(first, second):
    assert add_counts([counts(first), counts(second)]).cells == counts(first + second).cells


@given(ROWS)
def test_a_count_column_equals_repeated_rows(rows):
    assert counts(rows, count="n") == counts([row for row in rows for _ in range(row[3])])


@given(ROWS)
def test_counts_survive_json(rows):
    original = counts(rows, weight="n", id="n")
    assert load_counts(json.loads(json.dumps(dump_counts(original)))) == original
