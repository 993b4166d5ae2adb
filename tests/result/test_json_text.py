import json

import pytest

from pipeline_eval.result.json_text import json_pieces


@pytest.mark.parametrize("length", [0, 1, 1000, 2001])
def test_iterators_are_written_as_lists_at_any_depth(length):
    rows = [{"n": at, "name": "Zürich" if at == 1500 else 'a "b" %s'} for at in range(length)]

    def fields(gather):
        return {"top": gather(rows), "deep": {"%s é": [1, {"rows": gather(rows)}, []], "none": None}, "empty": {}}

    text = b"".join(json_pieces(fields(iter))).decode("ascii")
    assert json.loads(text) == fields(list)
    assert text.count("\n") == 2 + len(fields(list))
