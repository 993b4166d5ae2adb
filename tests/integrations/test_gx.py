"""In the spam example, 40 of 170 spam are missed, 20 of 830 ham are flagged, and 940 of 1,000 are right."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
import sqlalchemy as sa
import yaml

import pipeline_eval as pe
from pipeline_eval.errors import DeliveryError

gx = pytest.importorskip("great_expectations")

import pandas as pd  # noqa: E402
from great_expectations.expectations.row_conditions import Column  # noqa: E402

from pipeline_eval.integrations.gx import (  # noqa: E402
    ExpectPredictionsToMeetRule,
    ReportAction,
    gate_suite,
    import_guard,
)

CSV = Path(__file__).parents[2] / "examples" / "spam" / "predictions.csv"
KEYS = {"actual": "label", "predicted": "guess", "positive": "spam"}
WAIVER = {"owner": "mail-team", "reason": "retraining"}


def rule(text, **keys):
    return ExpectPredictionsToMeetRule(rule=text, **KEYS | keys)


def suite_of(*expectations):
    return gx.ExpectationSuite("rules", expectations=expectations)


def observed(result):
    return [(own.success, own.result.get("observed_value")) for own in result.results]


def frames_of(context):
    context.variables.progress_bars = {"globally": False}
    return (
        context.data_sources.add_pandas("frames")
        .add_dataframe_asset("mail")
        .add_batch_definition_whole_dataframe("all")
    )


@pytest.fixture
def mail():
    return pd.read_csv(CSV)


@pytest.fixture
def context(folder):
    return gx.get_context(mode="ephemeral")


@pytest.fixture
def frames(context):
    return frames_of(context)


@pytest.fixture
def validate(frames, mail):
    return lambda what, frame=mail, **options: frames.get_batch({"dataframe": frame}).validate(what, **options)


@pytest.fixture
def gate(folder):
    def write(*rules, **keys):
        path = folder / "gates" / "spam.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump({"source": str(CSV), "rules": list(rules)} | KEYS | keys))
        return path

    return write


def checkpoint_of(context, data, suite, *actions, **options):
    validation = gx.ValidationDefinition(name="spam", data=data, suite=context.suites.add(suite))
    validations = [context.validation_definitions.add(validation)]
    return context.checkpoints.add(
        gx.Checkpoint(name="spam", validation_definitions=validations, actions=list(actions), **options)
    )


@pytest.fixture
def checkpoint(context, frames, mail):
    return lambda *args, **options: checkpoint_of(context, frames, *args, **options).run({"dataframe": mail})


# The expectation


def test_each_rule_has_its_own_outcome(validate):
    result = validate(suite_of(rule("fnr <= 5%"), rule("fpr <= 3%"), rule("recall(phishing) >= 1%")))
    assert observed(result) == [(False, 40 / 170), (True, 20 / 830), (False, None)]
    assert [own.result["details"]["status"] for own in result.results] == ["fail", "pass", "inconclusive"]
    assert "40 of 170" in result.results[0].result["details"]["reasons"][0]


def test_a_sliced_rule_shows_its_worst_slice(validate, mail):
    spam = mail[mail.label == "spam"]
    worst = (spam.guess != "spam").groupby(spam.language).mean().max()
    assert validate(rule("fnr <= 99% by language")).result["observed_value"] == pytest.approx(worst)


def test_rules_with_one_text_are_judged_apart(validate):
    result = validate(suite_of(rule("fnr <= 25%"), rule("fnr <= 25%", confidence="95%")))
    assert [own.result["details"]["status"] for own in result.results] == ["pass", "inconclusive"]


def test_other_keys_are_another_gate(validate):
    result = validate(suite_of(rule("fnr <= 5%"), rule("fnr <= 5%", positive="ham")))
    assert observed(result) == [(False, 40 / 170), (True, 20 / 830)]


def test_a_validation_keeps_nothing_of_the_last(validate, mail):
    suite = suite_of(rule("fnr <= 5%"))
    assert validate(suite, mail.assign(guess=mail.label)).success
    assert not validate(suite, mail).success


def test_score_rules_agree_with_scikit_learn(validate):
    from sklearn.metrics import roc_auc_score

    frame = pd.DataFrame(
        {"y": [0, 1, 0, 1, 1, 0, 0, 1], "p": [0.1, 0.9, 0.6, 0.4, 0.8, 0.3, 0.7, 0.5], "g": [*"aaaabbbb"]}
    )
    rules = ["roc_auc >= 0.7", "roc_auc >= 0.8 by g", "recall >= 75%"]
    suite = suite_of(*(ExpectPredictionsToMeetRule(actual="y", score="p", rule=text) for text in rules))
    by_group = min(roc_auc_score(part.y, part.p) for _, part in frame.groupby("g"))
    assert observed(validate(suite, frame)) == [
        (True, roc_auc_score(frame.y, frame.p)),
        (False, by_group),
        (True, 0.75),
    ]


def test_missing_labels_fail_every_rule_until_they_are_explained(validate, mail):
    mail.loc[0, "label"] = None
    result = validate(suite_of(rule("accuracy >= 50%"), rule("fnr <= 5%")))
    assert [own.success for own in result.results] == [False, False]
    assert "no_actual" in result.results[0].result["details"]["reasons"][0]
    assert validate(rule("accuracy >= 50%", no_actual="exclude")).success


def test_no_rows_is_no_success(validate, mail):
    assert not validate(rule("fn == 0"), mail[:0]).success


def test_a_wrong_column_is_an_exception_that_names_the_cure(validate):
    result = validate(rule("fnr <= 50%", actual="lable"))
    assert not result.success
    assert "Did you mean 'label'?" in result.exception_info["exception_message"]


@pytest.mark.parametrize(
    ("text", "keys", "said"), [("fnr <= 5", {}, "5%"), ("roc_auc > 0.9", {}, "`score`"), (None, {}, "`rule`")]
)
def test_a_mistake_is_refused_at_once(text, keys, said):
    with pytest.raises(pe.GateError, match=said):
        rule(text, **keys)


def test_a_warning_of_the_gate_succeeds_and_one_of_gx_does_not(validate):
    assert validate(rule("fnr <= 5%", severity="warn")).success
    result = validate(suite_of(rule("fnr <= 5%", severity="warning")))
    assert (result.success, result.get_max_severity_failure().value) == (False, "warning")


@pytest.mark.parametrize(("text", "success"), [("fnr <= 5%", False), ("fnr <= 25%", True)])
def test_a_key_may_be_a_suite_parameter(validate, text, success):
    result = validate(suite_of(rule({"$PARAMETER": "limit"})), expectation_parameters={"limit": text})
    assert observed(result) == [(success, 40 / 170)]


# Engines


def by_language(mail):
    """Rules on all rows and on some, with what they must observe."""
    spanish = mail[mail.language == "Spanish"]
    suite = suite_of(
        rule("fnr <= 5%"),
        rule("rows >= 1 by language"),
        rule("rows >= 1", row_condition=Column("language") == "Spanish"),
        rule("rows >= 1", where="language = :language", vars={"language": "Spanish"}),
    )
    return suite, [(False, 40 / 170), (True, mail.language.value_counts().min()), *[(True, len(spanish))] * 2]


def test_pandas(validate, mail):
    suite, expected = by_language(mail)
    assert observed(validate(suite)) == expected


@pytest.mark.xdist_group("spark")
def test_spark(context, spark, mail):
    suite, expected = by_language(mail)
    asset = context.data_sources.add_spark("cluster", persist=False).add_dataframe_asset("mail")
    frame = spark[0].read.csv(str(CSV), header=True)
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    assert observed(batch.validate(suite)) == expected


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, context, folder, mail):
    url = f"sqlite:///{folder}/mail.db" if request.param == "sqlite" else request.getfixturevalue("postgres")
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    days = pd.to_datetime(["2026-03-01"] * 600 + ["2026-03-02"] * 400)
    mail.assign(day=days, note="100% :sure").to_sql("gx_mail", engine, index=False, if_exists="replace")
    context.variables.progress_bars = {"globally": False}
    source = getattr(context.data_sources, f"add_{request.param}")("warehouse", connection_string=url)
    yield source
    source.get_execution_engine().close()
    source.get_engine().dispose()


@pytest.fixture
def table(database):
    return database.add_table_asset("mail", table_name="gx_mail")


def test_a_sql_table(table, mail):
    suite, expected = by_language(mail)
    assert observed(table.add_batch_definition_whole_table("all").get_batch().validate(suite)) == expected


def test_a_daily_batch(table):
    batch = table.add_batch_definition_daily("daily", column="day").get_batch({"year": 2026, "month": 3, "day": 2})
    assert batch.validate(rule("rows >= 1")).result["observed_value"] == 400


def test_a_window_and_a_truth_are_read_on_the_batch_s_connection(table):
    truth = {"source": {"query": "SELECT DISTINCT language, 'ham' AS verdict FROM gx_mail"}, "key": "language"}
    batch = table.add_batch_definition_whole_table("all").get_batch()
    result = batch.validate(rule("rows >= 1", actual="verdict", truth=truth, time="day", end="2026-03-02"))
    assert (result.result.get("observed_value"), result.exception_info["exception_message"]) == (600, None)


def test_a_query_keeps_its_signs(database):
    asset = database.add_query_asset("query", query="SELECT * FROM gx_mail WHERE note LIKE '100%'")
    batch = asset.add_batch_definition_whole_table("all").get_batch()
    result = batch.validate(rule("rows >= 1", row_condition=Column("note") == "100% :sure"))
    assert (result.result.get("observed_value"), result.exception_info["exception_message"]) == (1000, None)


def test_a_suite_counts_once_in_the_database_and_leaves_the_connection_fit_for_gx(table, monkeypatch):
    from pipeline_eval.counting.run import CountRun

    counted, count = [], CountRun.count
    monkeypatch.setattr(
        CountRun, "count", lambda self, *args: counted.append(self.statements[-1]) or count(self, *args)
    )
    batch = table.add_batch_definition_whole_table("all").get_batch()
    rules = [rule("fnr <= 25%"), rule("fpr <= 3%", confidence="60%"), rule("accuracy >= 50% by language")]
    assert batch.validate(suite_of(*rules)).success
    (query,) = counted
    assert "gx_mail" in query and "GROUP BY" in query
    assert not batch.validate(rule("fnr <= 25%", where="no_such_column = 1")).success
    assert batch.validate(gx.expectations.ExpectTableRowCountToEqual(value=1000)).success


# A gate file as a suite

GATES = {
    "pass": (True, ["fnr <= 25%", "accuracy >= 50% by language"], {}),
    "fail": (False, ["accuracy >= 50%", "fnr <= 5%"], {}),
    "warning": (True, [{"rule": "fnr <= 5%", "severity": "warn"}], {}),
    "waived": (True, [{"rule": "fnr <= 5%", "waive": WAIVER | {"until": "2999-01-01"}}], {}),
    "waiver ended": (False, [{"rule": "fnr <= 5%", "waive": WAIVER | {"until": "2020-01-01"}}], {}),
    "a small slice": (False, ["rows >= 500 by label"], {}),
    "a small slice skipped": (True, [{"rule": "accuracy >= 90% by label", "min_support": 200}], {}),
    "all skipped": (False, [{"rule": "accuracy >= 50% by label", "min_support": 2000}], {}),
    "required slice": (True, ["fnr <= 25%"], {"required_slices": {"language": ["Spanish"]}}),
    "absent slice": (False, [{"rule": "fnr <= 25%", "severity": "warn"}], {"required_slices": {"language": ["Welsh"]}}),
    "the gate's confidence": (False, ["fnr <= 25%", "rows >= 1"], {"confidence": "95%"}),
    "no confidence": (True, [{"rule": "fnr <= 25%", "confidence": "none"}, "rows >= 1"], {"confidence": "95%"}),
    "typed vars": (True, ["rows == 170"], {"where": "length(label) = :n + 1", "vars": {"n": 3}, "id": "language"}),
}


@pytest.mark.parametrize(("passed", "rules", "keys"), GATES.values(), ids=GATES)
def test_a_suite_succeeds_when_its_gate_passes(gate, checkpoint, folder, passed, rules, keys):
    path = gate(*rules, **keys, json="result.json")
    direct = pe.check(path).to_dict()
    (path.parent / "result.json").unlink()
    result = checkpoint(gate_suite(path), ReportAction(name="report", gate=path))
    assert result.success == (direct["verdict"] == "pass") == passed
    reported = json.loads((path.parent / "result.json").read_text())
    for part in ("name", "verdict", "reason", "checks", "rows", "matrix"):
        assert reported[part] == direct[part]


OUTPUTS = """\
a,text,p_cat,p_dog,p_fox,tags,guessed,y_x,y_z,s_x,s_z,fraud,risk,p
cat,It is a cat,0.7,0.2,0.1,x|z,x|z,1,1,0.9,0.4,1,0.9,cat
cat,It is a dog,0.4,0.4,0.2,x,x|z,1,0,0.8,0.2,1,0.5,cat
dog,It is a dog,0.1,0.6,0.3,z,z,0,1,0.1,0.7,0,0.1,dog
fox,unsure,0.5,0.3,0.2,x|z,z,1,1,0.6,0.35,0,0.2,cat
"""
SCORES = "actual: a\nscores: p_*\n"
TAGS = "multilabel: true\nseparator: '|'\nactual: tags\npredicted: guessed\n"
SCORED_TAGS = "multilabel: true\nactual: y_*\nscores: s_*\n"
TEXT = "actual: a\npredicted: text\nextract: 'is a (\\w+)$'\n"
BAND = "actual: fraud\nscore: risk\ncutoff: [0.3, 0.8]\n"
MODELS = {
    "top-k": ("pass", SCORES + "rules: [top_k_accuracy(2) >= 75%, roc_auc(dog) >= 1, log_loss <= 1]"),
    "each class's area": ("fail", SCORES + "rules: [top_k_accuracy(2) >= 75%, roc_auc(*) >= 0.9]"),
    "a tie in a map": ("fail", "actual: a\nscores: {fox: p_fox, dog: p_dog, cat: p_cat}\nrules: [accuracy >= 75%]"),
    "a champion's tie": (
        "pass",
        "actual: a\npredicted: p\nclasses: [cat, dog, fox]\n"
        "champion: {scores: {fox: p_fox, dog: p_dog, cat: p_cat}}\nrules: [accuracy > champion]",
    ),
    "a class without a score": ("inconclusive", "actual: a\nscores: {cat: p_cat, dog: p_dog}\nrules: [rows >= 1]"),
    "ordered": ("pass", SCORES + "ordered: true\nclasses: [cat, fox, dog]\nrules: [within(1) >= 50%]"),
    "tags": ("pass", TAGS + "rules: [micro_f1 >= 0.8, exact_match >= 50%]"),
    "a missed tag": ("fail", TAGS + "rules: [micro_f1 >= 0.8, recall(*) >= 70%]"),
    "tags with confidence": ("inconclusive", TAGS + "confidence: 95%\nrules: [macro_f1 >= 0.8, rows >= 1]"),
    "one cutoff": ("fail", SCORED_TAGS + "rules: [exact_match >= 100%]"),
    "a cutoff per label": ("pass", SCORED_TAGS + "cutoff: {z: 0.3, x: 0.5}\nrules: [exact_match >= 100%]"),
    "cutoffs in a map's order": (
        "pass",
        "multilabel: true\nactual: y_*\nscores: {z: s_z, x: s_x}\ncutoff: [0.3, 0.5]\nrules: [exact_match >= 100%]",
    ),
    "abstaining within a limit": ("pass", TEXT + "rules: [accuracy >= 60%, abstain_rate <= 25%]"),
    "abstaining without a limit": ("inconclusive", TEXT + "rules: [accuracy >= 60%]"),
    "a limit that only warns": ("inconclusive", BAND + "rules: [fn == 0, {rule: abstain_rate <= 25%, severity: warn}]"),
    "a listed abstention": ("fail", TEXT + "abstain: [dog]\nrules: [accuracy >= 60%, abstain_rate <= 25%]"),
    "a band": ("pass", BAND + "rules: [fn == 0, abstain_rate <= 25%]"),
}


@pytest.mark.parametrize(("verdict", "text"), MODELS.values(), ids=MODELS)
def test_a_saved_suite_judges_any_model_output_as_the_command_does(context, frames, command, folder, verdict, text):
    (folder / "p.csv").write_text(OUTPUTS)
    (folder / "gate.yaml").write_text(f"source: p.csv\n{text}\n")
    command("check", "gate.yaml", "--json", "direct.json")
    suite = context.suites.get(context.suites.add(gate_suite("gate.yaml")).name)
    action = ReportAction(name="report", keys={"json": "suite.json", "html": "suite.html"})
    validation = context.validation_definitions.add(gx.ValidationDefinition(name="v", data=frames, suite=suite))
    checkpoint = context.checkpoints.add(gx.Checkpoint(name="c", validation_definitions=[validation], actions=[action]))
    result = checkpoint.run({"dataframe": pd.read_csv("p.csv")})
    direct, reported = (json.loads((folder / name).read_text()) for name in ("direct.json", "suite.json"))
    assert (direct["verdict"], result.success) == (verdict, verdict == "pass")
    for part in ("verdict", "reason", "checks", "rows", "matrix"):
        assert reported[part] == direct[part]


@pytest.mark.parametrize(
    ("keys", "start"),
    [
        ({"scores": "p_*"}, "Scores in $scores, against"),
        ({"predicted": "p", "score": "s"}, "Predictions in $predicted and scores in $score, against"),
    ],
)
def test_a_rule_s_sentence_names_the_model_s_columns(keys, start):
    expectation = ExpectPredictionsToMeetRule(rule="accuracy >= 1%", actual="a", **keys)
    [text] = expectation._prescriptive_renderer(configuration=expectation.configuration)
    assert text.string_template["template"].startswith(start)


@pytest.mark.parametrize(("confidence", "passed"), [("99%", False), ("51%", True), (None, True)])
@pytest.mark.parametrize("written", [{}, {"confidence": "95%"}])
def test_a_keyword_replaces_the_gates_confidence(gate, validate, written, confidence, passed):
    """The lower bound of 940 of 1,000 is 92.6% at 95% confidence."""
    suite = gate_suite(gate("accuracy >= 93%", "rows >= 1", **written), confidence=confidence)
    assert validate(suite).success == passed


def test_converting_again_replaces_the_saved_rules(gate, context, validate):
    context.suites.add_or_update(gate_suite(gate("fnr <= 25%")))
    assert validate(context.suites.get("spam")).success
    context.suites.add_or_update(gate_suite(gate("fnr <= 5%")))
    assert observed(validate(context.suites.get("spam"))) == [(False, 40 / 170), (True, 3)]


def test_paths_start_from_the_gate_file(gate, validate, mail, folder):
    path = gate("recall >= baseline", baseline="accepted.json", truth={"source": "truth.csv", "key": "row"})
    mail = mail.assign(row=mail.index)
    mail[["row", "label"]].to_csv(path.parent / "truth.csv", index=False)
    unlabelled = mail.drop(columns="label")
    pe.check(path, source=unlabelled, json=folder / "first.json")
    (folder / "first.json").rename(path.parent / "accepted.json")
    assert validate(gate_suite(path), unlabelled).success
    assert not validate(gate_suite(path), unlabelled.assign(guess="ham")).success


def test_the_file_of_a_truth_s_url_starts_from_the_gate_file(gate, validate, mail):
    path = gate("fn == 40", truth={"source": {"url": "duckdb:///truth.duckdb", "table": "labels"}, "key": "n"})
    mail = mail.assign(n=mail.index)
    with duckdb.connect(path.parent / "truth.duckdb") as connection:
        connection.from_df(mail[["n", "label"]]).create("labels")
    assert validate(gate_suite(path), mail.drop(columns="label")).success


@pytest.mark.parametrize(
    ("keys", "said"),
    [({"rule": "fnr <= 1%"}, "takes no `rule`"), ({"rules": []}, "takes no `rules`"), ({"positve": 1}, "'positive'")],
)
def test_a_keyword_that_a_suite_cannot_hold_is_refused(gate, keys, said):
    with pytest.raises(pe.GateError, match=said):
        gate_suite(gate("fnr <= 25%"), **keys)


def test_a_suite_whose_name_is_taken_out_is_named_after_its_file(gate):
    path = gate("fnr <= 25%")
    assert gate_suite(path, name=None).name == path.stem


@pytest.mark.parametrize("history", ["runs.db", "sqlite:///runs.db"])
def test_the_baseline_may_be_in_the_history(gate, validate, command, mail, history):
    path = gate("recall >= baseline", history=history, name="spam")
    assert not validate(gate_suite(path)).success
    command("check", path, "--accept")
    assert validate(gate_suite(path)).success
    assert not validate(gate_suite(path), mail.assign(guess="ham")).success


def test_a_suite_takes_no_baseline_by_a_name_that_other_gates_may_have(gate):
    with pytest.raises(pe.GateError, match="its own `name`"):
        gate_suite(gate("recall >= baseline", history="runs.db"))


def test_no_secret_is_saved_with_a_suite(gate):
    url = "postgresql://gate:hunter2@127.0.0.1/db"
    path = gate("fnr <= 5%", source={"url": url, "table": "mail"}, history=url)
    assert "hunter2" not in str(gate_suite(path))
    path = gate("fnr <= baseline", history=url, name="spam")
    with pytest.raises(pe.GateError, match="`history` holds a secret"):
        gate_suite(path)
    assert "hunter2" not in str(gate_suite(path, history={"$PARAMETER": "history"}))


def test_an_ordinary_variable_is_filled_in_and_a_secret_one_refused(gate, validate, monkeypatch):
    monkeypatch.setenv("LANGUAGE_JUDGED", "Spanish")
    monkeypatch.setenv("HASH_KEY", "zq81hunter")
    assert validate(gate_suite(gate("rows == 167", where="language = '${LANGUAGE_JUDGED}'"))).success
    with pytest.raises(pe.GateError, match="`where` holds a secret"):
        gate_suite(gate("rows >= 1", where="language <> '${HASH_KEY}'"))


@pytest.mark.parametrize("key", ["query", "source"])
def test_a_sources_query_is_refused_unless_it_is_taken_out(gate, validate, key):
    path = gate("rows == 1000", source={"query": f"SELECT * FROM '{CSV}' WHERE language = 'Spanish'"})
    with pytest.raises(pe.GateError, match="query=None"):
        gate_suite(path)
    with pytest.raises(pe.GateError, match="can only be taken out"):
        gate_suite(path, **{key: "SELECT 1"})
    assert validate(gate_suite(path, **{key: None})).success


# The action


def test_a_batchs_select_is_no_setting_of_the_run(context, table, folder):
    data, action = table.add_batch_definition_whole_table("all"), ReportAction(name="r", keys={"json": "result.json"})
    assert checkpoint_of(context, data, suite_of(rule("fnr <= 50%")), action).run().success
    assert "source.query" not in json.loads((folder / "result.json").read_text())["run"]["settings"]


def test_the_action_writes_mails_and_keeps_one_report_of_all_rules(checkpoint, inbox, folder, monkeypatch, command):
    monkeypatch.setenv("PIPELINE_EVAL_SMTP_URL", inbox.url)
    keys = {"html": "report.html", "history": "runs.db", "email": {"to": "ml@example.com", "from": "gate@example.com"}}
    suite = suite_of(rule("fnr <= 5%"), rule("fpr <= 3%"), gx.expectations.ExpectColumnToExist(column="label"))
    assert not checkpoint(suite, ReportAction(name="report", keys=keys), result_format="BOOLEAN_ONLY").success
    assert "1 of 2 checks failed" in (folder / "report.html").read_text()
    (message,) = inbox
    assert "fail" in message["Subject"].lower()
    assert (folder / "runs.db").exists()


def test_an_error_replaces_an_earlier_pass(checkpoint, folder):
    assert pe.check(CSV, **KEYS, rules=["fnr <= 50%"], json=folder / "result.json").passed
    assert not checkpoint(
        suite_of(rule("fnr <= 50%", actual="x")), ReportAction(name="r", keys={"json": "result.json"})
    ).success
    assert json.loads((folder / "result.json").read_text())["verdict"] == "error"


@pytest.mark.parametrize(
    ("expectations", "said"),
    [
        (lambda: [rule("fnr <= 50%"), rule("fnr <= 1%", positive="ham")], "ran 2 gates"),
        (lambda: [import_guard()], "has no ExpectPredictionsToMeetRule"),
        (lambda: [rule("fnr <= 50%"), rule("fnr <= 50%", row_condition=Column("x") == 1)], "could not give"),
    ],
)
def test_the_action_reports_an_error_unless_one_gate_ran(checkpoint, folder, expectations, said):
    with pytest.raises(pe.GateError, match=said):
        checkpoint(suite_of(*expectations()), ReportAction(name="report", keys={"json": "result.json"}))
    assert json.loads((folder / "result.json").read_text())["verdict"] == "error"


def test_each_gate_may_have_its_action(checkpoint, folder):
    suite = suite_of(rule("fnr <= 5%", name="spam"), rule("fnr <= 5%", name="ham", positive="ham"))
    checkpoint(suite, *(ReportAction(name=name, only=name, keys={"json": name}) for name in ("spam", "ham")))
    assert [json.loads((folder / name).read_text())["verdict"] for name in ("spam", "ham")] == ["fail", "pass"]


def test_a_pass_that_is_not_delivered_raises(checkpoint, folder):
    (folder / "file").touch()
    with pytest.raises(DeliveryError, match="could not be written"):
        checkpoint(suite_of(rule("fnr <= 50%")), ReportAction(name="report", keys={"json": "file/result.json"}))


@pytest.mark.parametrize(("keys", "said"), [(None, "needs `gate`"), ({"htlm": "x"}, "Did you mean 'html'")])
def test_an_action_must_have_somewhere_to_deliver(keys, said):
    with pytest.raises(pe.GateError, match=said):
        ReportAction(name="report", keys=keys)


# A project on disk


def test_data_docs_show_sentences_and_keep_text_as_text(folder, mail, caplog):
    label, column = "<img src=x onerror=alert(1)> $rule", "<script>alert(2)</script>"
    frame = mail.replace({"spam": label, "Spanish": column}).rename(columns={"guess": column})
    keys = {"predicted": column, "positive": label}
    suite = suite_of(
        rule("fnr <= 5%", **keys),
        rule("fpr <= 0.1% by language", severity="warn", **keys),
        rule("fnr <= 5%", **keys | {"actual": "<svg onload=alert(3)>"}),
        import_guard(),
    )
    context = gx.get_context(mode="file", project_root_dir=folder)
    docs = gx.checkpoint.UpdateDataDocsAction(name="docs")
    checkpoint_of(context, frames_of(context), suite, docs).run({"dataframe": frame})

    site = folder / "gx" / "uncommitted" / "data_docs"
    pages = {page: page.read_text() for page in site.rglob("*.html")}
    (validation,) = (text for page, text in pages.items() if "validations" in page.parts)
    for shown in ("Predictions in", "must meet", "should meet", "fnr &lt;= 5%", "40 of 170", "warning: ", "&gt; $rule"):
        assert shown in validation
    assert "&lt;svg onload=alert(3)&gt;" in validation
    assert not [raw for raw in ("<img src=x", "<script>alert", "<svg onload") for text in pages.values() if raw in text]
    assert not [record.message for record in caplog.records if record.levelname == "ERROR"]


LOAD = """
import json, sys
import great_expectations as gx, pandas as pd

context, frame = gx.get_context(mode="file"), {"dataframe": pd.read_csv(sys.argv[1])}
batch = context.data_sources.get("frames").get_asset("mail").get_batch_definition("all").get_batch(frame)
ways = {
    "suite": lambda: batch.validate(context.suites.get("spam")),
    "validation": lambda: context.validation_definitions.get("spam").run(batch_parameters=frame),
    "checkpoint": lambda: context.checkpoints.get("spam").run(frame),
    **{name: lambda name=name: batch.validate(context.suites.get(name)) for name in ("rules", "grown", "updated")},
}

def attempt(way):
    try:
        return way().success
    except Exception as error:
        return f"{error} {error.__cause__}"

before = {name: attempt(way) for name, way in ways.items()}
import pipeline_eval.integrations.gx
print(json.dumps([before, {name: attempt(way) for name, way in ways.items()}]))
"""


def test_a_saved_suite_does_not_load_without_the_import(folder, gate):
    context, path = gx.get_context(mode="file", project_root_dir=folder), gate("fnr <= 5%")
    checkpoint_of(context, frames_of(context), gate_suite(path))
    context.suites.add(suite_of(rule("fnr <= 5%")))
    context.suites.add(gx.ExpectationSuite("grown")).add_expectation(rule("fnr <= 5%"))
    for text in ("fnr <= 50%", "fnr <= 5%"):
        context.suites.add_or_update(gx.ExpectationSuite("updated", expectations=[rule(text)]))
    path.unlink()

    done = subprocess.run([sys.executable, "-c", LOAD, CSV], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    without, imported = json.loads(done.stdout.splitlines()[-1])
    for said in without.values():
        assert "first_import_pipeline_eval_integrations_gx" in said
    assert list(imported.values()) == [False] * 6
    assert "Overwriting" not in done.stderr


def test_a_suite_is_loaded_as_it_was_saved(folder):
    context = gx.get_context(mode="file", project_root_dir=folder)
    suite = context.suites.add(suite_of(rule("fnr <= 5%")))
    assert [expectation.rule for expectation in suite.expectations] == ["fnr <= 5%"]
    assert suite.is_fresh().success
    suite.delete_expectation(suite.expectations[0])
    assert "pipeline_eval" not in (folder / "gx" / "expectations" / "rules.json").read_text()


def test_the_guard_leaves_expectations_of_its_type_as_they_were(checkpoint, context):
    own = gx.expectations.ExpectTableColumnCountToBeBetween(max_value=2)
    (result,) = checkpoint(suite_of(own, import_guard())).run_results.values()
    assert observed(result) == [(False, 3), (True, 3)]
    assert context.suites.get("rules").expectations[0] == own


def test_the_example(examples):
    done = subprocess.run([sys.executable, "checkpoint.py"], cwd=examples / "gx", capture_output=True, text=True)
    assert done.returncode == 1
    assert json.loads(done.stdout)["validation_results"][0]["statistics"]["unsuccessful_expectations"] == 1, done.stderr
    assert "40 of 170" in (examples / "gx" / "out" / "report.html").read_text()


def test_a_suite_has_the_keys_of_the_file_that_its_gate_extends(gate, checkpoint, folder):
    (folder / "base.yaml").write_text("where: language = 'English'\nrules: fnr <= 5%\nslices: language\nscore: gone\n")
    path = gate("accuracy >= 50%", extends="../base.yaml", json="result.json")
    direct = pe.check(path).to_dict()
    assert not checkpoint(gate_suite(path), ReportAction(name="report", gate=path)).success
    reported = json.loads((path.parent / "result.json").read_text())
    assert [check["rule"] for check in reported["checks"]] == ["fnr <= 5%", "accuracy >= 50%"]
    assert 0 < reported["rows"]["total"] < 1000
    for part in ("checks", "rows", "slices"):
        assert reported[part] == direct[part]


def test_the_action_notifies_of_a_change_and_no_token_is_saved(gate, context, frames, mail, webhook):
    notify = {"url": webhook.url, "when": "changed"}
    path = gate("fnr <= 5%", notify=notify, history="runs.db", owner="mail-team", meta={"commit": "4f"}, json="r.json")
    checkpoint = checkpoint_of(context, frames, suite := gate_suite(path), ReportAction(name="report", gate=path))
    for _ in range(2):
        checkpoint.run({"dataframe": mail})
    assert webhook.verdicts == ["fail"]
    assert "Owner: mail-team" in webhook.messages[0]["message"]
    assert json.loads((path.parent / "r.json").read_text())["run"]["meta"] == {"commit": "4f"}
    assert webhook.address not in json.dumps(suite.to_json_dict()) + checkpoint.json()
    with pytest.raises(pe.GateError, match="Put `notify` in the gate file"):
        ReportAction(name="report", keys={"notify": webhook.url})


def test_an_expectations_meta_is_still_that_of_gx(validate):
    assert validate(suite_of(rule("fnr <= 50%", meta={"notes": {"any": ["shape"]}}))).success


def test_the_action_writes_the_wrong_rows(gate, checkpoint):
    path = gate("fnr <= 5%", errors="wrong.csv")
    checkpoint(gate_suite(path), ReportAction(name="report", gate=path))
    assert len(pd.read_csv(path.parent / "wrong.csv")) == 40 + 20
