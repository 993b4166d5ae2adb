"""Paths, scores and labels in nested columns, on every engine. Figures are scikit-learn's or worked out by hand."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, log_loss, roc_auc_score, top_k_accuracy_score
from sklearn.preprocessing import MultiLabelBinarizer

import pipeline_eval as pe
from pipeline_eval.errors import DataError, GateError
from tests.engines import loading
from tests.engines.loading import on
from tests.engines.nested_loading import (
    AS_JSON,
    NESTED,
    TYPED,
    arrow,
    duckdb_connection,
    json_in_csv,
    json_lines,
    parquet,
    sqlite_text,
)

CLASSES = ['it\'s \\ "100%"', "a.b, c", "spám 日本"]
ACTUAL = [0, 1, 2, 2, 1, 0]
SCORES = [[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.1, 0.3, 0.6], [0.5, 0.3, 0.2], [0.05, 0.9, 0.05], [0.4, 0.25, 0.35]]
SCORE_RULES = ["log_loss <= 9", "top_k_accuracy(2) > 0", "accuracy > 0"]
MAP = pa.map_(pa.string(), pa.float64())


def figures(source, **keys):
    return [check.value for check in pe.check(source, **keys).checks]


def expected(actual, scores):
    labels = range(len(scores[0]))
    top_2 = top_k_accuracy_score(actual, scores, k=2, labels=labels)
    return pytest.approx([log_loss(actual, scores, labels=labels), top_2, accuracy_score(actual, np.argmax(scores, 1))])


def records(labels, scores):
    pairs = [{"label": label, "score": score} for label, score in zip(labels, scores, strict=True)]
    return sorted(pairs, key=lambda pair: -pair["score"])


@on(*NESTED)
def test_paths_stand_wherever_a_column_is_named(load):
    gold, guess, probs = [1, 1, 0, 0], ["1", "0", "0", "0"], [0.9, 0.3, 0.4, 0.1]
    weights = [3.0, 1.0, 1.0, 1.0]
    source = load({
        "gold": [{"label": label} for label in gold],
        "reply": [{"choices": [{"label": label}, {"label": "1"}]} for label in guess],
        "probs": [[1 - p, p] for p in probs],
        "meta": [{"id": at, "w": w, "the region": r} for at, w, r in zip(range(4), weights, "EEUU", strict=True)],
    })  # fmt: skip
    result = pe.check(
        source,
        actual="gold.label",
        predicted="reply.choices[0].label",
        score="probs[1]",
        champion="reply.choices[1].label",
        weight="meta.w",
        id="meta.id",
        slices=["meta['the region']"],
        rules=["recall > 0", "roc_auc > 0", "accuracy >= champion"],
    )
    area = roc_auc_score(gold, probs, sample_weight=weights)
    assert [check.value for check in result.checks] == pytest.approx([3 / 4, area, 5 / 6])
    assert result.checks[2].limit == pytest.approx(4 / 6)
    assert {(*part.slice.values(), part.rows) for part in result.slices if part.slice} == {("E", 2), ("U", 2)}


@on(*NESTED)
def test_a_path_that_leads_nowhere_is_an_error(load):
    source = load({"a": [1, 0], "m": [{"tags": ["x"], "n": 1}] * 2})
    for path in ("m.tag", "m.tags[1]", "m.tags[-1]", "m.tags.x", "m.n[0]", "m[0]", "a.b"):
        with pytest.raises(DataError, match=r"leads (nowhere|to no value in any row)"):
            pe.check(source, actual="a", predicted="m.n", slices=[path], rules=["rows >= 1"])
    with pytest.raises(DataError, match="holds lists or records"):
        pe.check(source, actual="a", predicted="m.tags", rules=["rows >= 1"])


@on(*NESTED)
def test_a_row_that_lacks_the_part_has_a_missing_value(load):
    source = load({"a": [1, 0, 0], "p": [[{"n": 1}], [{"n": 0}], []]})
    result = pe.check(source, actual="a", predicted="p[0].n", rules=["accuracy >= 90%"])
    assert result.verdict != "pass"
    assert result.rows.no_prediction == 1


@on(*NESTED)
@pytest.mark.parametrize("shape", ["list", "map", "record", "records", "path"])
def test_scores_in_one_column(load, shape):
    names = ["x", "y z", "é"] if shape == "record" else CLASSES
    named = [dict(zip(names, row, strict=True)) for row in SCORES]
    column = {
        "list": SCORES,
        "map": pa.array(named, MAP),
        "record": named,
        "records": [records(names, row) for row in SCORES],
        "path": [{"all": [row]} for row in SCORES],
    }[shape]
    source = load({"a": [names[at] for at in ACTUAL], "s": column})
    keys = {"classes": names} if shape in ("list", "path") else {}
    found = figures(source, actual="a", scores="s.all[0]" if shape == "path" else "s", rules=SCORE_RULES, **keys)
    assert found == expected(ACTUAL, SCORES)


@on(*NESTED)
def test_rows_that_do_not_fit_the_classes_are_errors(load):
    source = load({
        "a": ["0", "1"],
        "uneven": [[0.9, 0.1], [0.1, 0.5, 0.4]],
        "twice": [records("01", [0.9, 0.1]), records("011", [0.1, 0.5, 0.4])],
        "unnamed": [records("01", [0.9, 0.1]), records(["1", None], [0.1, 0.9])],
    })  # fmt: skip
    for keys, words in [
        ({"scores": "uneven"}, r"list of length '?[23]'?, but another row has [23]"),
        ({"scores": "uneven", "classes": [0, 1]}, r"list of length '?3'?, but `classes` names 2"),
        ({"scores": "twice"}, "names a class twice"),
        ({"scores": "unnamed"}, "score without a class"),
    ]:
        with pytest.raises(DataError, match=words):
            pe.check(source, actual="a", rules=["accuracy > 0"], **keys)


@on(*NESTED)
def test_a_class_that_a_row_leaves_out_has_no_score(load):
    rows = [{"x": 0.9, "y": 0.1}, {"y": 0.6, "z": 0.4}, {"y": 0.9}]
    lists = [records(row, row.values()) for row in rows]
    source = load({"a": ["x", "z", "x"], "m": pa.array(rows, MAP), "l": lists})
    for column in "ml":
        assert figures(source, actual="a", scores=column, rules=["top_k_accuracy(2) > 0"]) == pytest.approx([2 / 3])


@on(*NESTED)
def test_lists_of_labels(load):
    x, y, z = CLASSES
    actual, predicted = [[x, y], [], [z], [y, y], [], ["X"]], [[y], [z], [z, x], [y], [], ["x"]]
    source = load({"a": actual, "reply": [{"tags": tags} for tags in predicted]})
    rules = ["micro_f1 > 0", "macro_f1 > 0", "exact_match > 0"]
    keys = {"classes": [*CLASSES, "X", "x"], "multilabel": True, "rules": rules}
    bits = MultiLabelBinarizer().fit([*actual, *predicted]).transform
    a, p = bits(actual), bits(predicted)
    known = [f1_score(a, p, average="micro"), f1_score(a, p, average="macro"), accuracy_score(a, p)]
    assert figures(source, actual="a", predicted="reply.tags", **keys) == pytest.approx(known)


@on(*(loader for loader in NESTED if loader is not loading.clickhouse))  # Its lists cannot be NULL.
def test_null_is_missing_and_an_empty_list_is_not(load):
    source = load({"a": [["x"], [], None], "p": [["x"], [], ["x"]]})
    keys = {"multilabel": True, "no_actual": "exclude", "rules": ["exact_match >= 1"]}
    result = pe.check(source, actual="a", predicted="p", **keys)
    assert (result.verdict, result.rows.evaluated, result.rows.no_actual) == ("pass", 2, 1)


@on(*NESTED)
def test_lists_with_a_place_for_each_label(load):
    source = load({"a": [[1, 0], [1, 1], [0, 1]], "s": [[0.9, 0.6], [0.2, 0.8], [0.1, 0.7]]})
    keys = {"multilabel": True, "classes": ["x", "y"], "rules": ["recall(x) > 0", "precision(y) > 0"]}
    assert figures(source, actual="a", scores="s", **keys) == pytest.approx([1 / 2, 2 / 3])


@on(*NESTED)
def test_keys_and_slices_in_the_truth(load):
    source = load({"m": [{"id": key} for key in "abc"], "p": [1, 1, 0]})
    truth = load({"m": [{"id": key} for key in "cab"], "gold": [{"y": y, "by": "me"} for y in (0, 1, 0)]})
    keys = {"actual": "gold.y", "predicted": "p", "rules": ["accuracy > 0 by gold.by"]}
    assert figures(source, truth={"source": truth, "key": "m.id"}, **keys) == pytest.approx([2 / 3])


@on(*TYPED)
def test_a_misspelled_field_gets_the_nearest_one(load):
    with pytest.raises(DataError, match=r"'m' has no field 'labl'.*label"):
        pe.check(load({"m": [{"label": 1}], "p": [1]}), actual="m.labl", predicted="p", rules=["rows >= 1"])


@on(*AS_JSON)
def test_json_whose_rows_differ_is_an_error(engine, tmp_path, request):
    columns = {
        "a": ["0", "1"],
        "deeper": ['{"p": 0}', '{"p": [1]}'],
        "mixed": ["[0.9, 0.1]", '{"0": 0.1, "1": 0.9}'],
        "lists": ["[0.9, 0.1]", "[[0.8], 0.2]"],
        "words": ["[0.9, 0.1]", '["high", 0.2]'],
    }
    source = engine(pa.table(columns), tmp_path, request.getfixturevalue)
    for keys in [{"predicted": "deeper.p"}, {"scores": "mixed"}, {"scores": "lists"}, {"scores": "words"}]:
        with pytest.raises(pe.PipelineEvalError, match=r"list|number|convert"):
            pe.check(source, actual="a", rules=["accuracy > 0"], **keys)


@pytest.mark.parametrize(
    ("labels", "printed"),
    [
        (["a, b", "it's", "c"], str),
        (["a, b", "it's", "c"], lambda row: str(np.array(row))),
        ([7, 10, 100], lambda row: str(np.array(row))),
        (["a b", "c", "d"], lambda row: f"[{', '.join(row)}]"),
    ],
)
def test_printed_lists_of_labels(labels, printed):
    x, y, z = labels
    frame = {"a": [*map(printed, [[x, y], [], [z, x]]), ""], "p": [[x], [y], [x, z], [z]]}
    keys = {"multilabel": True, "no_actual": "exclude", "rules": ["hamming_loss < 1", "rows > 0"]}
    assert figures(frame, actual="a", predicted="p", **keys) == pytest.approx([2 / 9, 3])


@on(json_in_csv, sqlite_text)
def test_a_key_twice_in_an_object_of_scores_is_an_error(load):
    source = load({"a": ["x", "x"], "s": ['{"x": 0.9, "y": 0.1}', '{"x": 0.9, "y": 0.5, "x": 0.1}']})
    with pytest.raises(DataError, match="twice in one row"):
        pe.check(source, actual="a", scores="s", no_prediction="exclude", rules=["accuracy > 0"])


@on(json_in_csv, sqlite_text)
def test_text_that_is_no_json_is_an_error(load):
    source = load({"a": [1, 0], "m": ['{"p": 1}', "{'p': 0}"]})
    with pytest.raises(DataError, match="'m' holds text that is no JSON"):
        pe.check(source, actual="a", predicted="m.p", no_prediction="exclude", rules=["accuracy > 0"])


@on(arrow, parquet, json_lines, json_in_csv)
def test_a_column_of_the_whole_name_wins(load):
    source = load({"a": [1, 0], "m": [{"p": 0}, {"p": 1}], "m.p": [1, 0], "m.list": [[1], [0]]})
    for name in ("m.p", "m.list[0]"):
        assert figures(source, actual="a", predicted=name, rules=["accuracy > 0"]) == [1]


@on(arrow, parquet, json_lines)
def test_a_path_is_not_compared_with_itself(load):
    with pytest.raises(GateError, match="both the column"):
        pe.check(load({"m": [{"p": 0}, {"p": 1}]}), actual="m.p", predicted="M['p']", rules=["accuracy > 0"])


@on(parquet, json_lines, json_in_csv, sqlite_text)
def test_a_time_within_a_column(load):
    source = load({"a": [1, 1], "p": [0, 1], "m": [{"at": "2026-01-01"}, {"at": "2026-01-02"}]})
    keys = {"time": "m.at", "start": date(2026, 1, 2), "end": date(2026, 1, 3), "rules": ["accuracy > 0"]}
    assert figures(source, actual="a", predicted="p", **keys) == [1]


@on(arrow, parquet, json_lines)
def test_where_sees_real_types_beside_a_path(load):
    source = load({"a": [1, 1, 0], "m": [{"n": n, "s": [1 - s, s]} for n, s in [(9, 0.1), (10, 0.9), (11, 0.2)]]})
    keys = {"actual": "a", "where": "m.n >= 10", "rules": ["accuracy > 0", "rows > 0"]}
    assert figures(source, score="m.s[1]", **keys) == figures(source, scores="m.s", **keys) == [1, 2]


@on(arrow, json_lines)
@pytest.mark.parametrize("shape", ["list", "top"])
def test_a_thousand_classes(load, shape):
    random = np.random.default_rng(0)
    scores, actual = random.dirichlet(np.ones(1000), 400), random.integers(1000, size=400)
    actual[:100] = np.argsort(scores)[:100, -3]
    top = [records(at.tolist(), row[at].tolist()) for row, at in zip(scores, np.argsort(scores)[:, -40:], strict=True)]
    source = load({"a": actual, "s": scores.tolist() if shape == "list" else top})
    known = top_k_accuracy_score(actual, scores, k=5, labels=range(1000))
    assert figures(source, actual="a", scores="s", rules=["top_k_accuracy(5) > 0"]) == pytest.approx([known])


def test_what_a_scikit_learn_model_gives():
    features, actual = load_iris(return_X_y=True)
    scores = LogisticRegression().fit(features[:, :2], actual).predict_proba(features[:, :2])
    by_class = [dict(enumerate(row)) for row in scores.tolist()]
    for frame in (
        {"a": actual, "s": scores},
        pd.DataFrame({"a": actual, "s": list(scores)}),
        pd.DataFrame({"a": actual, "s": map(json.dumps, by_class)}),
        pa.table({"a": actual, "s": pa.array(by_class, pa.map_(pa.int64(), pa.float64()))}),
    ):
        assert figures(frame, actual="a", scores="s", rules=SCORE_RULES) == expected(actual, scores)


@pytest.mark.xdist_group("spark")
def test_what_a_spark_ml_model_gives(spark, tmp_path):
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.linalg import Vectors

    features, actual = load_iris(return_X_y=True)
    rows = [(float(label), Vectors.dense(row[:2])) for label, row in zip(actual, features, strict=True)]
    frame = spark[0].createDataFrame(rows, ["label", "features"])
    output = LogisticRegression(maxIter=5).fit(frame).transform(frame)
    output.write.parquet(path := str(tmp_path / "output"))
    actual, scores = zip(*((row.label, row.probability.toArray()) for row in output.collect()), strict=True)
    for source in (output, path, {"url": spark[1], "table": f"parquet.`{path}`"}):
        found = figures(source, actual="label", predicted="prediction", scores="probability", rules=SCORE_RULES)
        assert found == expected(actual, scores)


@pytest.mark.xdist_group("spark")
def test_sparse_vectors_have_0_where_they_have_no_entry(spark, tmp_path):
    from pyspark.ml.linalg import Vectors

    vectors = [Vectors.sparse(3, {0: 0.2, 2: 0.8}), Vectors.dense(0.1, 0.6, 0.3), Vectors.sparse(3, {1: 1.0})]
    frame = spark[0].createDataFrame(list(zip([2, 1, 0], [0, 1, 1], vectors, strict=True)), ["a", "is_1", "s"])
    frame.write.parquet(path := str(tmp_path / "output"))
    for source in (frame, path):
        assert figures(source, actual="a", scores="s", rules=["brier < 0.9"]) == pytest.approx([(0.08 + 0.26 + 2) / 3])
        assert figures(source, actual="is_1", score="s[1]", rules=["brier < 0.9"]) == pytest.approx([0.16 / 3])
        with pytest.raises(DataError, match="`classes` names 4"):
            pe.check(source, actual="a", scores="s", classes=[0, 1, 2, 3], rules=["brier < 0.9"])
        with pytest.raises(DataError, match="leads to no value"):
            pe.check(source, actual="is_1", score="s[3]", rules=["brier < 0.9"])


@on(parquet, duckdb_connection, loading.clickhouse)
def test_records_named_like_the_subqueries_do_not_stand_in_for_other_columns(load):
    right, wrong = [1, 0, 0], [0, 1, 1]
    within = [{"a": label, "b": label, "id": 9} for label in wrong]
    source = load({"id": [1, 2, 3], "a": wrong, "b": right, "p": within, "t": within})
    keys = {"actual": "a", "rules": "accuracy > 0"}
    assert figures(source, predicted="b", **keys) == [0]
    assert figures(source, predicted="p.b", **keys) == [1]
    truth = {"source": load({"id": [1, 2, 3], "a": right, "p": within, "t": within}), "key": "id"}
    assert figures(source, predicted="b", truth=truth, **keys) == [1]


@pytest.mark.parametrize("cut", ['["x", "y', "['x',", "["])
def test_a_list_of_labels_that_is_cut_off_is_named(cut):
    rows = {"gold": ['["x"]', '["x", "y"]'], "guess": ['["x"]', cut]}
    with pytest.raises(DataError, match=r"the column 'guess' holds .*, a list that is cut off before its end"):
        pe.report(rows, actual="gold", predicted="guess", multilabel=True)
