"""Nested JSON in `where` and `query`. Each row's label is its number."""

import json

import duckdb
import pytest

import pipeline_eval as pe

RECORDS = [
    {"env": "prod", "n": 1, "ok": True, "tags": ["ab", "c"], "runs": [{"loss": 0.5}], "none": None},
    {"env": "test-1", "n": 10, "ok": False, "tags": ["a"], "runs": [{"loss": float("nan")}]},
    {"n": 2, "tags": []},
    None,
]


def lines(values):
    return "".join(json.dumps({"a": at, "p": at, "m": value}) + "\n" for at, value in enumerate(values))


@pytest.fixture(params=["where", "query", "where on a query"])
def kept(request, cells):
    """The numbers of the rows that a condition keeps."""

    def read(name, condition):
        source, where = {
            "where": (name, condition),
            "query": ({"query": f"FROM '{name}' WHERE {condition}"}, None),
            "where on a query": ({"query": f"FROM '{name}'"}, condition),
        }[request.param]
        return sorted(int(actual) for actual, _ in cells(source, where=where))

    return read


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("m.env = 'prod'", [0]),
        ("m.env NOT LIKE 'test%'", [0]),
        ("UPPER(M['env']) = 'PROD'", [0]),
        ("m.n - m.n * 2 < -1", [1, 2]),
        ("NOT m.ok", [1]),
        ("'a' IN m.tags", [1]),
        ("m.tags[m.n] = 'ab'", [0]),
        ("LEN(m.tags) = 2", [0]),
        ("m.runs[1].loss > 0", [0]),
        ("m.none > 1 OR m.none = 'x' OR m.env IS NULL", [2, 3]),
        ("m IS NULL OR m.runs[1].loss > 0", [0, 3]),
        ("m->>'env' = 'prod'", [0]),
        ("m->'tags'->>0 = 'a' OR JSON_EXTRACT_STRING(m, '$.n') = '2'", [1, 2]),
        ("m->>'env' = 'prod' OR m.n = 2", [0, 2]),
    ],
)
def test_nested_values_have_their_types(save, kept, condition, rows):
    assert kept(save(lines(RECORDS), "p.jsonl"), condition) == rows


def test_a_long_number_is_not_lost(save, kept):
    assert kept(save(lines([{"hash": 2**64 - 2}, {"hash": 2**64 - 1}]), "p.jsonl"), f"m.hash = {2**64 - 1}") == [1]


def test_json_within_parquet_is_typed_too(save, kept):
    save(lines(RECORDS), "p.jsonl")
    duckdb.sql("COPY (FROM read_json('p.jsonl', columns = {a: 'INT', p: 'INT', m: 'JSON'})) TO 'p.parquet'")
    assert kept("p.parquet", "m.env NOT LIKE 'test%'") == [0]


@pytest.mark.parametrize("early", ["", ', "m": null', ', "m": {"other": 1}', ', "m": {"n": 1}'])
def test_keys_and_types_may_come_late(save, kept, early):
    late = '{"a": 1, "p": 1, "m": {"env": "prod", "n": 1.4}}\n'
    name = save(f'{{"a": 0, "p": 0{early}}}\n' * 3000 + late, "p.jsonl")
    assert kept(name, "m.env LIKE 'prod' AND m.n > 1") == [1]


def test_the_parts_of_a_folder_share_their_types(save, kept):
    save(lines([None]), "t/1.jsonl")
    save(lines([{"n": 1}, {"n": 1.4, "env": "prod"}]), "t/2.jsonl")
    assert kept("t/*.jsonl", "m.n > 1 AND m.env LIKE 'prod'") == [1]


@pytest.mark.parametrize(
    ("values", "condition", "message"),
    [
        ([{"v": 1}, {"v": "1.4"}], "m.v = 1", r"'m.v' has no one type .* `m->>'\$.v'`"),
        ([{"v": ["a"]}, {"v": "ab"}], "'a' IN m['v']", "'m.v' has no one type"),
        ([[1, "a"]], "'a' IN m", "'m' has no one type"),
        (["ab"] * 3000 + [["a"]], "'a' IN m", "'m' has no one type"),
        ([{"v": 1}, {"V": 2}], "m.v > 1", "'m' has keys that differ only in letter case"),
        ([["a", "b"]], "m[0] = 'a'", "lists count from 1"),
        ([{"runs": [{"n": 1}]}], "m.runs[0].n = 1", "lists count from 1"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_would_be_lost_is_refused(save, kept, values, condition, message):
    with pytest.raises(pe.PipelineEvalError, match=message):
        kept(save(lines(values), "p.jsonl"), condition)


def test_a_field_of_several_types_is_read_as_json_and_harms_no_other(save, kept):
    name = save(lines([{"v": 1, "env": "x"}, {"v": "1.4", "env": "x"}, {"v": [1], "env": "y"}]), "p.jsonl")
    assert kept(name, "m.env = 'x'") == [0, 1]
    assert kept(name, "m->>'$.v' = '1.4'") == kept(name, "m.env = 'x' AND m->>'$.v' = '1.4'") == [1]


def test_a_list_in_one_part_and_text_in_another_is_refused(save, refusal):
    save(lines([["a"]]), "t/1.jsonl")
    save("a,p,m\n1,1,ab\n", "t/2.csv")
    assert "lists or records in some of the files" in refusal("t", where="'a' IN m")


@pytest.mark.parametrize("select", ["a, m.p", "a, m.*", "a, UNNEST(m)", "a, LOWER(m.p) AS p"])
def test_a_query_gives_nested_labels_without_their_quotes(save, cells, select):
    save('{"a": "spam", "m": {"p": "spam"}}\n{"a": "ham", "m": {"p": "spam"}}\n', "p.jsonl")
    assert cells({"query": f"SELECT {select} FROM 'p.jsonl'"}) == {("spam", "spam"): 1, ("ham", "spam"): 1}
