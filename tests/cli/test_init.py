"""`pipeline-eval init` writes a gate that passes on the data that it was shown."""

import csv
import io
import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
import sqlalchemy as sa
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import pipeline_eval as pe
from pipeline_eval.config.document import parse_document
from pipeline_eval.history.location import HistoryLocation
from pipeline_eval.init.columns import Guess
from pipeline_eval.init.write import gate_text
from tests.servers import PASSWORD

SPAM = Path(__file__).parents[2] / "examples" / "spam" / "predictions.csv"


def write(columns, path="p.csv"):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def labels(no="ham", yes="spam"):
    """Actual and predicted labels of 200 rows, sorted by class: 10 of 50 positives missed, and 15 false alarms."""
    return [no] * 150 + [yes] * 50, [no] * 135 + [yes] * 55 + [no] * 10


def scores(low=0.0, high=1.0):
    draw = random.Random(3)
    return [low + (high - low) * (0.7 * draw.random() + 0.3 * (row >= 150)) for row in range(200)]


@pytest.fixture
def init(command):
    """Gives the keys of the gate file, once `check` has passed on it."""

    def run(*args, output="gate.yaml"):
        made = command("init", *args, "--output", output)
        assert made.code == 0 and "its verdict is pass" in made.out, made.text
        checked = command("check", output)
        assert checked.code == 0, checked.text
        return yaml.safe_load(Path(output).read_text())

    return run


def roles(gate):
    return {key: gate[key] for key in ("actual", "predicted", "score", "positive") if key in gate}


def test_it_proposes_columns_slices_and_limits_and_marks_them(init):
    gate = init(SPAM)
    assert roles(gate) == {"actual": "label", "predicted": "guess", "positive": "spam"}
    # Wilson's intervals for 40 of 170 and for 20 of 830 end at 30.4% and at 3.69%.
    assert (gate["slices"], gate["rules"]) == (["language"], ["fnr <= 31%", "fpr <= 3.7%", "rows >= 500"])
    lines = Path("gate.yaml").read_text().splitlines()
    assert [line.split()[0] for line in lines if "# guess" in line] == [
        *map("{}:".format, roles(gate)),
        "slices:",
        "explain:",
        *"---",
    ]
    assert len(lines) < 25


def test_it_proposes_columns_to_search_but_no_ids_or_free_text(init):
    actual, predicted = labels()
    rows = range(len(actual))
    others = {"order_id": list(rows), "note": [f"text {at}" for at in rows], "same": ["x"] * len(rows)}
    others |= {"amount": [at * 1.37 for at in rows], "shop": [f"s{at % 7}" for at in rows]}
    assert init(write({"label": actual, "pred": predicted, **others}))["explain"] == ["amount", "shop"]


def test_the_gate_fails_a_worse_model(init, command):
    actual, predicted = labels()
    init(write({"label": actual, "pred": predicted}))
    write({"label": actual, "pred": [*predicted[:170], *["ham"] * 30]})
    assert command("check", "gate.yaml").code == 1


@pytest.mark.parametrize(
    ("name", "actual", "model"),
    [
        ("audioset_labels.parquet", "actual", "predicted"),
        ("cifar10_probs.parquet", "actual", "p*"),
        ("compas.csv", "label_value", "score"),
        ("ecg.csv", "gold_*", "dnn_*"),
        ("hpc_cv.csv", "obs", "pred"),
        ("imagenet_val.parquet", "actual", "predicted"),
        ("pathology.csv", "pathology", "scan"),
        ("two_class_example.csv", "truth", "predicted"),
    ],
)
def test_published_data(init, shared, name, actual, model):
    gate = init(shared / "data" / name)
    assert (gate["actual"], gate.get("predicted") or gate["scores"]) == (actual, model)


Y, P = labels()
ONES, GUESSED_ONES = labels(0, 1)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"yPred": GUESSED_ONES, "yTrue": ONES}, {"actual": "yTrue", "predicted": "yPred"}),
        (
            {"pred_live": P, "pred_label": P, "label": Y},
            {"actual": "label", "predicted": "pred_label", "positive": "spam"},
        ),
        ({"id": range(200), "a": Y, "b": P}, {"actual": "a", "predicted": "b", "positive": "spam"}),
        ({"churned": ONES, "prediction": scores()}, {"actual": "churned", "score": "prediction"}),
        ({"a": ONES, "amount": scores(5, 90), "b": scores()}, {"actual": "a", "score": "b"}),
        ({"y": Y, "p_ham": scores(1, 0), "p_spam": scores()}, {"actual": "y", "score": "p_spam", "positive": "spam"}),
        ({"y": Y, "score": scores(1, 0)}, {"actual": "y", "score": "score", "positive": "ham"}),
        ({"y": Y, "pred": Y}, {"actual": "y", "predicted": "pred", "positive": "spam"}),
        (
            {"is_new": GUESSED_ONES, "fake": ONES, "pred_fake": GUESSED_ONES},
            {"actual": "fake", "predicted": "pred_fake"},
        ),
        ({"is_new": [0, 1] * 100, "left": ONES, "pred": GUESSED_ONES}, {"actual": "left", "predicted": "pred"}),
        (
            {"gold": Y, "label": P, "score": scores(0.5, 1)},
            {"actual": "gold", "predicted": "label", "positive": "spam"},
        ),
        ({"y": ONES, "pred": [f"LABEL_{bit}" for bit in GUESSED_ONES]}, {"actual": "y", "predicted": "pred"}),
    ],
)
def test_guesses(init, columns, expected):
    assert roles(init(write(columns))) == expected


def test_scores_that_are_no_probabilities_get_a_cutoff(init):
    points = [round(score, 2) for score in scores(300, 850)]
    assert init(write({"target": ONES, "score": points}))["cutoff"] == sorted(points)[-50]


def test_margins_are_cut_at_zero(init):
    assert init(write({"target": ONES, "margin": scores(-3, 2)}))["cutoff"] == 0


def test_missing_labels_are_declared_and_limited(init):
    gate = init(write({"y": ["NA", "", *Y[2:]], "pred": [*P[:-1], ""]}))
    assert (gate["missing"], gate["no_actual"], gate["no_prediction"]) == (["NA"], "exclude", "exclude")
    assert any(rule.startswith("coverage >=") for rule in gate["rules"])


def test_none_is_a_class_if_the_model_predicts_it(init):
    assert init(write(dict(zip(("y", "pred"), labels("None", "mild"), strict=True))))["classes"] == ["None", "mild"]


def test_flags_override_guesses_and_are_not_marked(init):
    write({"y": Y, "pred": P, "second": Y, "at": ["2026-03-01"] * 200})
    flags = ["--actual", "second", "--positive", "ham", "--rule", "recall >= 90%", "--slice", "day(at)"]
    gate = init("p.csv", *flags, "--where", "y <> :other", "--var", "other=7", "--history", "runs.db")
    assert roles(gate) == {"actual": "second", "predicted": "pred", "positive": "ham"}
    assert (gate["rules"], gate["slices"], gate["vars"]) == (["recall >= 90%"], ["day(at)"], {"other": "7"})
    assert Path("gate.yaml").read_text().count("# guess") == 1


def test_the_champion_is_not_taken_for_the_model(init):
    assert init(write({"y": Y, "pred_a": Y, "pred_b": P}), "--champion", "pred_a")["predicted"] == "pred_b"


def test_it_says_when_a_given_rule_does_not_pass(command):
    assert "its verdict is fail" in command("init", SPAM, "--rule", "fnr <= 5%").out


def test_what_it_offers_works_once_uncommented(init):
    init(write({"y": Y, "pred": P, "scored_at": ["2026-03-01"] * 200, "n": [2] * 200, "weight": [0.5] * 200}))
    head, offers = Path("gate.yaml").read_text().split("\n\n")
    Path("gate.yaml").write_text(head + "\n" + "\n".join(line[2:] for line in offers.splitlines()))
    values = pe.Gate.load("gate.yaml").raw.values
    assert [values[key] for key in ("time", "count", "weight", "history")] == [
        "scored_at",
        "n",
        "weight",
        HistoryLocation(Path("runs.db")),
    ]


@pytest.mark.parametrize(
    "odd", ["no", "01", "a: b # c", "${HOME}", "x\nhtml: y", "*", "'\"\\", "\x1b[2J é\u2028z", "day(x)"]
)
def test_odd_names_and_labels_stay_text(init, odd):
    actual, predicted = labels("other", odd)
    init(write({f"actual {odd}": actual, f"pred {odd}": predicted, odd: ["a", "b"] * 100}))
    result = pe.check("gate.yaml")
    assert (result.positive, result.metrics["accuracy"].value) == (odd, 0.875)
    assert [own.slice for own in result.slices] == [{odd: "a"}, {odd: "b"}]


@given(st.text(st.characters(codec="utf-8", min_codepoint=1)) | st.text("$${}:,-#\xa0 a1\"'\\\n"))
@example("$${A} ${A}")
@example("a,\xa0b")
def test_any_text_reads_back_as_itself(text):
    written = gate_text({"actual": Guess(text, text), "classes": [text], "vars": {text: text}}, {"time": text})
    read = parse_document(written, lambda *mistake: pytest.fail(str(mistake)))
    assert read == {"actual": text, "classes": [text], "vars": {text: text}}


def test_it_never_overwrites(command):
    Path("gate.yaml").write_text("mine")
    Path("link.yaml").symlink_to("elsewhere.yaml")
    for output in ("gate.yaml", "link.yaml"):
        run = command("init", SPAM, "--output", output)
        assert run.code == 2 and "never overwrites" in run.err
    assert yaml.safe_load(command("init", SPAM, "--output", "-").out)["actual"] == "label"
    assert Path("gate.yaml").read_text() == "mine"
    assert sorted(path.name for path in Path().iterdir()) == ["gate.yaml", "link.yaml"]


def test_paths_start_from_the_gate_file(init):
    gate = init(write({"y": Y, "pred": P}), "--json", "result.json", output="gates/daily.yml")
    assert (gate["source"], gate["json"]) == ("../p.csv", "../result.json")


def test_other_sources(init):
    write({"y": Y, "pred": P})
    with duckdb.connect() as connection:
        connection.execute(
            "COPY (SELECT *, [1] AS list, 'EU' AS region FROM 'p.csv') TO 'lake' (PARTITION_BY region, FORMAT parquet)"
        )
        connection.execute("COPY (FROM 'p.csv') TO 'p.jsonl'")
    with closing(sqlite3.connect("p.db")) as connection, connection:
        connection.execute("CREATE TABLE scored (y TEXT, pred TEXT)")
        connection.executemany("INSERT INTO scored VALUES (?, ?)", zip(Y, P, strict=True))
    sources = [["lake"], ["lake/*/*.parquet"], ["p.jsonl"], ["--query", "SELECT * FROM 'p.csv'"]]
    for at, source in enumerate([*sources, ["sqlite:///p.db", "--table", "scored"]]):
        assert roles(init(*source, output=f"{at}.yaml")) == {"actual": "y", "predicted": "pred", "positive": "spam"}
    assert (
        init("--url", "sqlite:///p.db", "--table", "scored", output="in/g.yaml")["source"]["url"] == "sqlite:///../p.db"
    )


@pytest.mark.parametrize(
    "text", [",y,score\n0,0,0.2\n1,1,0.7\n", "y;score\n0;0,2\n1;0,7\n", "Export\n\ny,score\n0,0.2\n1,0.7"]
)
def test_the_header_is_found_without_knowing_a_name(init, text):
    head, *rows = text.strip().rsplit("\n", 2)
    Path("p.csv").write_text("\n".join([head, *rows * 20]))
    assert roles(init("p.csv")) == {"actual": "y", "score": "score"}


def test_standard_input(command, monkeypatch):
    for args in (["init", "-"], ["check", "gate.yaml"]):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SPAM.read_bytes())))
        assert command(*args).code == 0
    assert yaml.safe_load(Path("gate.yaml").read_text())["source"] == "-"


@pytest.mark.xdist_group("history")
@pytest.mark.parametrize("server", ["postgres", "mariadb"])
def test_a_database_and_its_password(command, request, monkeypatch, server):
    url = request.getfixturevalue(server)
    columns = [sa.Column("y", sa.Boolean), sa.Column("p", sa.Double), sa.Column("Region", sa.Text)]
    table, engine = sa.Table("to_init", sa.MetaData(), *columns), sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        table.create(connection)
        connection.execute(table.insert().values(list(zip(ONES, scores(), ["EU", "US"] * 100, strict=True))))
    request.addfinalizer(lambda: table.drop(engine))
    run = command("init", url, "--table", "to_init")
    assert run.code == 0 and "Set WAREHOUSE_URL" in run.out
    assert PASSWORD not in run.text + Path("gate.yaml").read_text()
    monkeypatch.setenv("WAREHOUSE_URL", url)
    result = json.loads(command("check", "gate.yaml", "--json", "-").out)
    assert (result["verdict"], len(result["slices"])) == ("pass", 2)
    monkeypatch.setenv("A_URL", url)
    assert "url: ${A_URL}" in command("init", "--url", url, "--table", "to_init", "--output", "-").out


@pytest.mark.parametrize(
    ("columns", "args", "said"),
    [
        ({"y": [], "pred": []}, ["p.csv"], "no rows"),
        ({"y": Y, "pred": ["ham"] * 200}, ["p.csv"], "not clearly better than chance"),
        ({"y": Y, "pred": ["ham", "spam"] * 100}, ["p.csv"], "not clearly better than chance"),
        ({"y": [0] * 50, "pred": [0] * 50}, ["p.csv"], "one class"),
        ({"y": ONES, "pred": [1 - bit for bit in GUESSED_ONES]}, ["p.csv"], "reversed"),
        ({"y": ONES, "score": scores(1, 0)}, ["p.csv"], "other class"),
        ({"y": Y, "p_spam": scores(1, 0)}, ["p.csv"], "other class"),
        ({"y": list("aabc") * 60, "pred": list("abc") * 80}, ["p.csv"], "not clearly better than chance"),
        ({"y": ["a", "b", "a|b"] * 60, "pred": ["a"] * 180}, ["p.csv"], "not clearly better than chance"),
        ({"rich": GUESSED_ONES, "left": ONES, "pred": GUESSED_ONES}, ["p.csv"], "Name one with --actual"),
        ({"y": Y}, ["p.csv"], "two columns"),
        ({"a": Y, "b": range(200)}, ["p.csv"], "Give --actual"),
        ({"y": Y, "pred": P}, ["p.csv", "--actual", "yy"], "no column 'yy'"),
        ({"y": Y, "pred": ONES}, ["p.csv", "--actual", "y", "--predicted", "pred"], "share no class"),
        ({"y": ["Ham", *Y[1:]], "pred": P}, ["p.csv"], "with the guesses --actual y --predicted pred"),
        ({"y": Y, "pred": P}, ["p.csv", "--rule", "fnr <= 5"], "Did you mean 5%"),
        ({"y": Y, "pred": P}, ["p.csv", "--output", "p.txt"], "ends in .yaml"),
        ({"y": Y, "pred": P}, ["p.csv", "--output", "p.csv/gate.yaml"], "could not be written"),
        ({}, ["absent.csv"], "no file"),
        ({}, ["gate.yaml"], "takes the data"),
        ({}, [], "`source` is missing"),
    ],
)
def test_what_it_cannot_do_is_said_and_nothing_is_written(command, columns, args, said):
    write(columns)
    run = command("init", *args)
    assert run.code == 2 and said in run.err
    assert [path.name for path in Path().iterdir()] == ["p.csv"]


def test_a_positive_class_without_rows_gives_no_gate(command):
    Path("p.csv").write_text("label,guess\nspam,spam\nham,spam\nham,ham\n")
    done = command("init", "p.csv", "--positive", "Spam")
    assert (done.code, "Did you mean 'spam'" in done.err, Path("gate.yaml").exists()) == (2, True, False)


def test_a_guess_that_does_no_better_than_chance_is_refused(command, folder):
    rows = (f"{'app' if at % 2 else 'web'},{at // 2 % 100 / 100}\n" for at in range(2000))
    (folder / "scored.csv").write_text("channel,score\n" + "".join(rows))
    done = command("init", "scored.csv")
    assert (done.code, "`truth`" in done.err, (folder / "gate.yaml").exists()) == (2, True, False)


@pytest.fixture(scope="module")
def iris():
    """The actual labels, predictions and probabilities of a scikit-learn model."""
    data = load_iris()
    actual = data.target_names[data.target]
    model = LogisticRegression().fit(data.data[:, :2], actual)
    return actual.tolist(), model.predict(data.data[:, :2]).tolist(), model.predict_proba(data.data[:, :2]).tolist()


SPECIES = ["setosa", "versicolor", "virginica"]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (lambda y, p, s: {"species": y, "pred": p, **{f"p_{k}": v for k, v in s.items()}}, {"scores": "p_*"}),
        (
            lambda y, p, s: {"y": y, **{f"proba_{at}": v for at, v in enumerate(s.values())}},
            {"scores": {name: f"proba_{at}" for at, name in enumerate(SPECIES)}},
        ),
        (lambda y, p, s: {"y": y, "probs": s}, {"scores": "probs"}),
        (lambda y, p, s: {"y": y, "probs": [*s.values()]}, {"scores": "probs", "classes": SPECIES}),
        (lambda y, p, s: {"y": y, "out": [{"label": k, "score": v} for k, v in s.items()]}, {"scores": "out"}),
        (
            lambda y, p, s: {"gold": {"label": y}, "response": [{"label": p, "score": max(s.values())}]},
            {"actual": "gold.label", "predicted": "response[0].label"},
        ),
        (lambda y, p, s: {"tags": [y, "iris"], "pred": [p, "iris"]}, {"actual": "tags", "multilabel": True}),
        (
            lambda y, p, s: {
                "y": y.replace("setosa", "setosa|virginica"),
                "pred": p.replace("setosa", "setosa|virginica"),
            },
            {"separator": "|"},
        ),
    ],
)
def test_the_shapes_of_a_models_output(init, iris, row, expected):
    rows = [row(y, p, dict(zip(SPECIES, s, strict=True))) for y, p, s in zip(*iris, strict=True)]
    Path("p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    gate = init("p.jsonl")
    assert {key: gate.get(key) for key in expected} == expected


def test_scores_go_only_with_the_labels_that_they_give(init, shared):
    ecg = shared / "data" / "ecg.csv"
    assert init(ecg)["scores"] == "score_*"
    assert "scores" not in init(ecg, "--multilabel", "--predicted", "cardio_*", output="residents.yaml")


def test_labels_joined_by_bars_are_no_fields(command, folder):
    rows = ["a|b|c,a|b|c", "a,a", "b,b", "c,c", "a|c,a|c", "b,a|b"] * 40
    (folder / "p.csv").write_text("\n".join(["gold,pred", *rows]) + "\n")
    assert command("init", "p.csv").code == 0
    assert "multilabel: true" in (folder / "gate.yaml").read_text()
