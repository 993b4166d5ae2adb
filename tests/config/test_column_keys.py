"""A column that the data lacks is traced to the keys that name it."""

import pytest

import pipeline_eval as pe

GATE = "source: p.csv\nactual: a\n"


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("predicted: typo\nrules: [fnr <= 5%]", ["gate.yaml, line 3: `predicted` names it."]),
        ("scores: typo_*\nrules: [fnr <= 5%]", ["gate.yaml, line 3: `scores` names it."]),
        ("predicted: p\nchampion: {score: typo}\nrules: [fnr <= 5%]", ["gate.yaml, line 4: `champion` names it."]),
        ("predicted: p\ncosts: {1 -> 0: typo}\nrules: [fnr <= 5%]", ["gate.yaml, line 4: `costs` names it."]),
        (
            "predicted: p\nname: typo\nslices: [day(typo)]\nrules:\n  - fnr <= 5%\n  - {rule: fpr <= 5% by typo}",
            ["gate.yaml, line 5: `slices` names it.", "gate.yaml, line 8: The rule 'fpr <= 5% by typo' names it."],
        ),
    ],
)
def test_a_missing_column_comes_with_its_key_and_line(folder, keys, said):
    (folder / "p.csv").write_text("a,p\n1,1\n0,1\n")
    (folder / "gate.yaml").write_text(GATE + keys)
    with pytest.raises(pe.DataError, match="has no column") as raised:
        pe.check("gate.yaml")
    assert str(raised.value).splitlines()[1:] == said


def test_a_keyword_has_no_line():
    with pytest.raises(pe.DataError, match=r"no column 'w'.*\n`weight` names it\.$"):
        pe.report({"a": [1], "p": [1]}, actual="a", predicted="p", weight="w")
