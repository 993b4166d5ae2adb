"""Every key of the gate file can be given as a flag."""

import json
from pathlib import Path

import pytest

from pipeline_eval.cli.arguments import parse
from pipeline_eval.cli.key_flags import KEY_FLAGS
from pipeline_eval.config.keys import GATE


def test_every_key_has_a_flag():
    assert set(GATE.keys) <= set(KEY_FLAGS)


@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        (["--missing", "-100,-1", "--missing", "?"], {"missing": ["-100", "-1", "?"]}),
        (["--cutoff", "-1e-3,2", "--positive", "-ve"], {"cutoff": ["-1e-3", "2"], "positive": "-ve"}),
        (["--rename", "-1=0", "--rename", "<=50K.=<=50K"], {"rename": {"-1": "0", "<=50K.": "<=50K"}}),
        (["--rename", "{no: 01, 'a=b': c}"], {"rename": {"no": "01", "a=b": "c"}}),
        (["--costs", "fraud -> legit=4"], {"costs": {"fraud -> legit": "4"}}),
        (["--required-slices", "region=EU,US"], {"required_slices": {"region": ["EU", "US"]}}),
        (["--var", "q=a=b"], {"vars": {"q": "a=b"}}),
        (["--separator", ",", "--extract", r"{(\w+)}"], {"separator": ",", "extract": r"{(\w+)}"}),
        (["--rule", "{rule: fnr <= 5%, min_support: 30}"], {"rules": [{"rule": "fnr <= 5%", "min_support": "30"}]}),
        (["--email", "{to: a@b.c, from: d@e.f}"], {"email": {"to": "a@b.c", "from": "d@e.f"}}),
    ],
)
def test_values_are_taken_as_typed(flags, keys):
    arguments = parse(["check", *flags])
    assert (arguments.keys, arguments.mistakes) == (keys, [])


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--rename", "a"], "--rename takes OLD=NEW"),
        (["--rename", "a=b,c=d"], "Repeat the flag"),
        (["--rename", "a=b", "--rename", "a=c"], "gives 'a' two values"),
        (["--rule", "{rule: x"], "no mapping in YAML"),
        (["--champion-cutoff", "0.3"], "needs a `champion`"),
        (["--truth-key", "id"], "the gate has none"),
        (["--truth", "t.csv"], "--truth-key id"),
    ],
)
def test_mistakes(command, flags, says):
    done = command("report", "p.csv", "--actual", "a", "--predicted", "p", *flags)
    assert (done.code, says in done.err) == (2, True)


def test_flags_change_one_part_of_the_files_key(command):
    Path("p.csv").write_text("a,p,old,s\n1,yes,1,0.9\n1,yes,1,0.4\n0,no,0,0.1\n0,yes,0,0.35\n")
    Path("gate.yaml").write_text(
        "source: p.csv\nactual: a\npredicted: p\nchampion: old\nrename: {yes: 1}\nrules: [accuracy >= champion]\n"
    )

    def limit(*flags):
        command("check", "gate.yaml", "--rename", "no=0", "--rename", "yes=1", "--json", "r.json", *flags)
        [check] = json.loads(Path("r.json").read_text())["checks"]
        assert check["value"] == 0.75
        return check["limit"]

    assert limit() == 1
    assert limit("--champion-score", "s") == 0.75
    assert limit("--champion-score", "s", "--champion-cutoff", "0.95") == 0.5


def test_a_truth_by_flags(command):
    Path("pred.txt").write_text("1\n0\n0\n")
    Path("gold.txt").write_text("1\n1\n0\n")
    gate = ["check", "pred.txt", "--columns", "p", "--actual", "a", "--predicted", "p", "--rule", "fn == 1"]
    assert command(*gate, "--truth", "gold.txt", "--truth-columns", "a", "--truth-key", "line").code == 0
    assert command(*gate, "--truth", "{source: {path: gold.txt, columns: [a]}, key: line}").code == 0


def test_a_key_twice_within_braces_is_refused(command):
    assert "key twice" in command("check", "p.csv", "--rule", "{rule: fn == 0, rule: rows >= 1}").err
