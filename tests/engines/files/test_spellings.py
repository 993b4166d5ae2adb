import zoneinfo
from datetime import UTC
from importlib.resources import files

import duckdb
import polars as pl
import pytest

import pipeline_eval as pe
from pipeline_eval.engines.embedded.text_columns import times, zones


def table(column, values, separator=","):
    return "".join(separator.join(row) + "\n" for row in [("a", "p", column), *(("1", "1", f'"{v}"') for v in values)])


@pytest.mark.parametrize(
    ("values", "separator", "keys", "total"),
    [
        (["0.5", " 2 ", "1e1", "1.250"], ",", {}, 13.75),
        (["0,5", "2", "1,250"], ";", {}, 3.75),
        (["1,250", "2"], ";", {}, 3.25),
        (["0.5", "2"], ";", {}, 2.5),
        (["0,5", "2"], "\t", {}, 2.5),
        (["1,234.5", "1,000"], ",", {}, 2234.5),
        (["1.234,5", "1.000"], ",", {}, 2234.5),
        (["1.234,5", "1.000"], ";", {}, 2234.5),
        (["1\xa0234,5", "1 000"], ";", {}, 2234.5),
        (["1'234", "1,000,000"], ",", {}, 1001234),
        (["1,234"], ",", {"decimal": "."}, 1234),
        (["1,234"], ",", {"decimal": ","}, 1.234),
        (["1"] * 30_000 + ["0.4"], ",", {}, 30_000.4),
        (["1"] * 30_000 + ["0,4"], ";", {}, 30_000.4),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_numbers(save, values, separator, keys, total):
    name = save(table("n", values, separator).replace(f"\n1{separator}1", f"\n1{separator}0"))
    result = pe.report(name, actual="a", predicted="p", costs={"1 -> 0": "n"}, **keys)
    assert result.metrics["total_cost"].value == pytest.approx(total)


@pytest.mark.parametrize(
    ("values", "separator", "message"),
    [
        (["1,234", "7"], ",", "may mark decimals or thousands"),
        (["1.234", "7"], ";", "may mark decimals or thousands"),
        (["0.5", "0,5"], ",", "'0,5'"),
        (["0,5", "0.5"], ";", "'0.5'"),
        (["0.5", "12,34"], ",", "'12,34'"),
        (["1"] * 30_000 + ["1,234"], ",", "1,234"),
        (["about 3"], ",", "'about 3'"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_numbers_are_never_guessed(save, refusal, values, separator, message):
    assert message in refusal(save(table("n", values, separator)), weight="n")


DAYS = [
    ("2026-03-02", "2026-03-14"),
    ("2026/3/2", "2026/3/14"),
    ("2026-03-02T23:59:59.999999", "2026-03-14 00:00"),
    ("2026-03-01T23:30:00-02:00", "2026-03-14T00:00Z"),
    ("02/03/2026", "14/03/2026"),
    ("3/2/2026 11:30 PM", "3/14/2026 12:00:01 AM"),
    ("2.3.2026", "14.03.2026 08:00"),
    ("2 Mar 2026", "14 Mar 2026"),
    ("02-Mar-2026", "14-Mar-2026"),
    ("March 2, 2026", "March 14, 2026"),
    ("20260302", "20260314"),
    ("1772409600", "1773446400000"),
]


@pytest.mark.parametrize("days", DAYS, ids=str)
def test_dates(save, slices, days):
    name = save(table("at", days))
    assert slices(name, "day(at)") == {"2026-03-02": 1, "2026-03-14": 1}
    assert slices(name, "day(at)", time="at", start="2026-03-14") == {"2026-03-14": 1}


@pytest.mark.parametrize("days", DAYS[:-2], ids=str)
def test_where_compares_dates(save, slices, days):
    assert slices(save(table("seen", days)), "day(seen)", where="seen >= '2026-03-10'") == {"2026-03-14": 1}


def test_only_times_with_an_offset_move_with_the_zone(save, slices):
    name = save(table("at", ["2026-03-02 20:00", "2026-03-02 20:00Z", "1772481600"]))
    assert slices(name, "day(at)", timezone="Asia/Tokyo") == {"2026-03-02": 1, "2026-03-03": 2}


def test_day_and_month_are_never_guessed(save, slices, refusal):
    name = save(table("at", ["02/03/2026", "04/03/2026"]))
    assert "day and month cannot be told apart" in refusal(name, slices=["day(at)"])
    assert slices(name, "month(at)", time_format="%d/%m/%Y") == {"2026-03": 2}


def test_a_late_date_settles_the_order(save, slices):
    assert slices(save(table("at", ["02/03/2026"] * 30_000 + ["02/13/2026"])), "month(at)") == {"2026-02": 30_001}


@pytest.mark.parametrize("days", [["13/03/2026", "03/14/2026"], ["2026-02-30"], ["13/03/26"], ["46106"], ["soon"]])
def test_a_row_that_cannot_be_placed_is_refused(save, refusal, days):
    assert "`time_format`" in refusal(save(table("at", days)), time="at", start="2026-03-01")


FILTERED = """a,p,n,s,version,code,flag,day,none
01,01,9,0.5,1.1,007,True,2026-03-01,
1,01,10,0.25,1.10,7,False,2026-03-02,
a,p,n,s,version,code,flag,day,none
1.10,1,100,NA,1.2,70,True,2026-03-10,
"""
FIRST, SECOND, THIRD = ("01", "01"), ("1", "01"), ("1.10", "1")


@pytest.mark.parametrize("in_query", [False, True])
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("n > 9", [SECOND, THIRD]),
        ("n > '9'", [SECOND, THIRD]),
        ("N BETWEEN 9 AND 10", [FIRST, SECOND]),
        ("n * s = 2.5", [SECOND]),
        ("s IS NULL", [THIRD]),
        ("version = '1.10'", [SECOND]),
        ("'1.1' <> version", [SECOND, THIRD]),
        ("version = :version", [SECOND]),
        ("version == '1.10'", [SECOND]),
        ("version::TEXT = '1.10'", [SECOND]),
        ("CAST(version AS VARCHAR) <> '1.10'", [FIRST, THIRD]),
        ("version IS DISTINCT FROM '1.10'", [FIRST, THIRD]),
        ("COALESCE(version, '') <> '1.10'", [FIRST, THIRD]),
        ("TRIM(version) = '1.10'", [SECOND]),
        ("version = '1.10' AND a <> 'version > 1'", [SECOND]),
        ("version = '1.10' /* not version > 1 */", [SECOND]),
        ("(version) <> '1.10'", [FIRST, THIRD]),
        ("((\"version\")) = ('1.10')", [SECOND]),
        ("version = $$1.10$$", [SECOND]),
        ("version = '1.' || 10", [SECOND]),
        ("version = LOWER('1.10')", [SECOND]),
        ("version IN (NULL, '1.10')", [SECOND]),
        ("version IN ['1.10']", [SECOND]),
        ("version = ANY (['1.10'])", [SECOND]),
        ("version NOT IN (VALUES ('1.10'))", [FIRST, THIRD]),
        ("version = (SELECT '1.10')", [SECOND]),
        ("LIST_CONTAINS(['1.10'], version)", [SECOND]),
        ("NULLIF(version, '1.10') IS NULL", [SECOND]),
        ("COALESCE(none, version) = '1.10'", [SECOND]),
        ("IF(n > 0, version, NULL) = '1.10'", [SECOND]),
        ("CASE WHEN flag THEN version END = '1.10'", []),
        ("CASE version WHEN '1.2' THEN FALSE WHEN '1.10' THEN TRUE END", [SECOND]),
        ("(version, s) IN (('1.10', 0.25), ('1.10', 0.5), ('1.1', 1))", [SECOND]),
        ("(n) > '9'", [SECOND, THIRD]),
        ("2 * code < 16", [FIRST, SECOND]),
        ("GREATEST(n, 9) = '10'", [SECOND]),
        ("SUBSTR(day, n, 1) = '0'", [FIRST]),
        ("day = STRPTIME('2.3.2026', '%d.%m.%Y')", [SECOND]),
        ("day > CURRENT_DATE - 90000", [FIRST, SECOND, THIRD]),
        ("SUBSTR(day, 9, 1) = '1'", [THIRD]),
        ("STRFTIME(day, '%d') = '10'", [THIRD]),
        ("version IN ('1.1', 'v7')", [FIRST]),
        ("n LIKE '10%'", [SECOND, THIRD]),
        ("code = '7'", [SECOND]),
        ("code < 8", [FIRST, SECOND]),
        ("flag", [FIRST, THIRD]),
        ("flag = false", [SECOND]),
        ("day = '2026-03-02'", [SECOND]),
        ("day > DATE '2026-03-01' + 1", [THIRD]),
        ("a <> '1'", [FIRST, THIRD]),
        ("none > 3 OR n = 9", [FIRST]),
    ],
)
def test_filters_compare_values_and_labels_keep_their_spelling(save, cells, where, kept, in_query):
    name = save(FILTERED)
    source = {"query": f"SELECT * FROM '{name}' WHERE {where}"} if in_query else name
    keys = {"vars": {"version": "1.10"}, "classes": ["01", "1", "1.10"]} | ({} if in_query else {"where": where})
    assert cells(source, **keys) == dict.fromkeys(kept, 1)


def test_a_variable_from_a_flag_keeps_its_spelling(save, command):
    args = ["--actual=a", "--predicted=p", "--where=version = :v AND n > :n", "--var=v=1.10", "--var=n=8"]
    assert command("check", save(FILTERED), *args, "--rule=rows == 1").code == 0


def test_a_stray_value_does_not_make_numbers_compare_as_text(save, refusal):
    assert "'n' holds 'many'" in refusal(save(table("n", ["9", "10", "many"])), where="n > '5'")


@pytest.mark.parametrize("where", ["n > 5", "5 <= n", "n BETWEEN -1 AND 50"])
def test_a_value_with_a_unit_is_shown(save, refusal, where):
    assert "'n' holds '46,47 €'" in refusal(save("a;p;n\n1;1;46,47 €\n"), where=where)


def test_a_fraction_does_not_equal_the_nearest_whole_number(save, cells, slices):
    name = save("a,p,version,code\n1,1,1.4,1.4\n0,1,1,01\n")
    assert cells(name, where="code = 1") == {("0", "1"): 1}
    assert slices({"query": f"SELECT * FROM '{name}' WHERE version IN (1, 2)"}, "version") == {"1": 1}


def test_a_query_keeps_renamed_labels_and_slices_as_written(save, cells, slices):
    name = save("y,z,version\n1.1,1.1,2.1\n1.10,1.1,2.10\n")
    source = {"query": f"SELECT y AS a, z p, version FROM '{name}'"}
    assert cells(source) == {("1.1", "1.1"): 1, ("1.10", "1.1"): 1}
    assert slices(source, "version") == {"2.1": 1, "2.10": 1}


def test_a_query_reads_files_as_people_save_them(save, cells):
    save("Review\na;p;s;n\nspam;ham;0,5;1\nham;ham;0,25;2\n".encode("utf-16"))
    assert cells({"query": "SELECT a, p FROM 'p.csv' WHERE s > 0.3 AND a IN ('spam', 'ham')"}) == {("spam", "ham"): 1}


def test_values_in_a_query_do_not_make_a_row_the_header(save, cells):
    save("a,p,x,y\nspam,ham,1,2\nham,ham,0,0\n")
    query = "SELECT * FROM 'p.csv' WHERE a IN ('spam', 'ham') AND 1 < 2"
    assert cells({"query": query}) == {("spam", "ham"): 1, ("ham", "ham"): 1}


def test_keys_join_across_spellings(save, cells):
    save("id,p\n7.0,1\n 8,0\n09,1\n,1\n")
    save('{"id": 7, "a": 1}\n{"id": 8, "a": 1}\n{"id": 9, "a": 0}\n{"id": "", "a": 0}', "truth.jsonl")
    assert cells("p.csv", truth={"source": "truth.jsonl", "key": ["id"]}) == {("1", "1"): 1, ("1", "0"): 1}


def test_an_apostrophe_in_a_comment_hides_no_column_of_the_filter(folder):
    (folder / "rows.csv").write_text("a,p,n\n1,1,10\n1,0,6\n1,0,2\n")
    assert pe.report("rows.csv", actual="a", predicted="p", where="-- don't\n n > '5'").rows.total == 2


def test_parts_with_different_decimal_marks_are_refused(folder):
    (folder / "one.csv").write_text("a;p;w\n1;1;0,9\n")
    (folder / "two.csv").write_text("a,p,w\n1,0,1.250\n")
    with pytest.raises(pe.DataError, match="Save all the files alike"):
        pe.report("*.csv", actual="a", predicted="p", weight="w")


@pytest.mark.parametrize(
    ("query", "where"),
    [
        ("SELECT a, p, version AS v FROM 'p.csv'", "v = '1.10'"),
        ("FROM (SELECT a, p, COALESCE(none, version) AS v FROM 'p.csv') AS t WHERE t.v = '1.10'", None),
        ("SELECT * RENAME (version AS v) FROM 'p.csv' -- all", "v = '1.10'"),
        ("PIVOT (SELECT a, p, flag, n FROM 'p.csv' WHERE (version) = '1.10') ON flag USING SUM(n)", None),
    ],
)
def test_a_column_is_followed_through_a_query(save, cells, query, where):
    save(FILTERED)
    assert cells({"query": query}, where=where, classes=["01", "1", "1.10"]) == {SECOND: 1}


def test_a_label_that_a_query_computes_is_made_of_numbers(save, cells):
    save("y,p\n1.0,1\n,0\n")
    assert cells({"query": "SELECT COALESCE(y, 0) AS a, p FROM 'p.csv'"}) == {("1", "1"): 1, ("0", "0"): 1}


@pytest.mark.parametrize(
    "days", [*DAYS[:2], DAYS[4], *DAYS[7:-2], ("2026-03-02 00:00:00", "2026-03-14 00:00:00")], ids=str
)
@pytest.mark.parametrize("test", ["= '2026-03-14'", "<> '2026-03-02'", "IN (DATE '2026-03-14')"])
def test_a_query_finds_a_day_in_a_column_that_is_a_slice(save, slices, days, test):
    name = save(table("seen", days))
    assert slices({"query": f"SELECT * FROM '{name}' WHERE seen {test}"}, "seen") == {"2026-03-14": 1}


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
@pytest.mark.parametrize(
    "where",
    ["seen = '2026-03-01T08:00:00+02:00'", "seen < '2026-03-01T06:30:00Z' AND seen > '2026-03-01'"],
)
def test_a_time_in_a_filter_keeps_its_offset(save, cells, zone, where):
    name = save("a,p,seen\n1,1,2026-03-01T06:00Z\n0,0,2026-03-01T08:00Z\n")
    assert cells(name, where=where, timezone=zone) == {("1", "1"): 1}


def test_a_stray_value_does_not_make_a_day_compare_as_text(save, cells, refusal):
    where = "seen = '2026-03-14'"
    assert "'seen' holds 'soon'" in refusal(save(table("seen", [*DAYS[4], "soon"])), where=where)
    assert cells(save(table("seen", [*DAYS[0], "soon"])), where=where) == {("1", "1"): 1}


@pytest.mark.parametrize("where", ["version = ", "CONTAINS() AND version = '1'", "version = '1"])
def test_a_broken_filter_is_blamed(save, refusal, where):
    assert "`where`" in refusal(save(FILTERED), where=where)


@pytest.mark.parametrize(
    "select",
    [
        "COALESCE(y, '') AS a, p",
        "IFNULL(y, 'none') a, p",
        "CASE WHEN TRUE THEN y END AS a, p",
        "* REPLACE (y AS a)",
    ],
)
def test_a_label_keeps_its_spelling_on_its_way_through_a_query(save, cells, select):
    save("y,a,p\n1.1,x,1.1\n1.10,x,1.1\n")
    assert cells({"query": f"SELECT {select} FROM 'p.csv'"}) == {("1.1", "1.1"): 1, ("1.10", "1.1"): 1}


def test_a_name_that_starts_with_a_day_is_text(save, cells):
    name = save("a,p,model\n1,1,2026-03-14-b\n1,0,2026-03-14\n1,0,2026-03-15\n")
    assert cells(name, where="model = '2026-03-14-b'") == {("1", "1"): 1}


def test_a_chain_too_long_to_follow_gets_its_cure(save, cells):
    name, group = save("a,p,n\n1,1,2\n1,0,1\n"), " + ".join("n" * 30)
    assert cells(name, where=" + ".join([f"({group})"] * 30) + " > 900") == {("1", "1"): 1}
    try:
        assert cells(name, where=" + ".join([group] * 30) + " > 900") == {("1", "1"): 1}
    except pe.GateError as error:  # How deep JSON may nest depends on the version of Python.
        assert "Bracket them in groups" in str(error)


def test_a_number_that_is_cut_from_a_column_may_take_its_name(save, cells):
    save("a,p,code\n1,1,1001\n1,0,0999\n")
    query = "FROM (SELECT a, p, SUBSTR(code, 1, 2)::INT AS code FROM 'p.csv') WHERE code % 2 = 0"
    assert cells({"query": query}) == {("1", "1"): 1}


def test_a_whole_key_with_a_decimal_comma_joins(save, cells):
    truth = {"source": save("id;a\n7,0;1\n8.0;0\n", "t.csv"), "key": "id"}
    assert cells(save("id,p\n7,1\n8,1\n"), truth=truth) == {("1", "1"): 1, ("0", "1"): 1}


def test_an_alias_does_not_lend_its_type_to_the_column_of_that_name(save, cells):
    save("a,p,v,f\n1,1,1.10,10\n1,0,1.1,10\n")
    query = "SELECT a, p, v AS f, f AS v FROM 'p.csv' WHERE v = '1.10' AND f > 9"
    assert cells({"query": query}) == {("1", "1"): 1}


@pytest.mark.parametrize(
    "query",
    [
        "WITH w AS (SELECT '1.10' AS v) FROM 'p.csv' WHERE version IN (SELECT v FROM w)",
        "WITH w(v) AS (VALUES ('1.10')), x AS (SELECT v AS u FROM w) FROM 'p.csv', x WHERE version = x.u",
        "WITH w AS (SELECT '1.10') FROM 'p.csv' WHERE version IN (FROM w)",
        "FROM 'p.csv' WHERE version IN (SELECT '1.10' UNION SELECT '3.0')",
        "FROM 'p.csv' JOIN (VALUES ('1.10')) AS w(version) USING (version)",
        "FROM 'p.csv' NATURAL JOIN (SELECT '1.10' AS version)",
        "FROM 'p.csv', UNNEST(['1.10']) AS w(v) WHERE version = v",
        "WITH w(a, p, v) AS (SELECT a, p, version FROM 'p.csv') FROM w WHERE v = '1.10'",
        "FROM (SELECT a, p, 2 AS v FROM 'p.csv' UNION ALL SELECT a, p, version FROM 'p.csv') WHERE v::TEXT = '1.10'",
        "SELECT a, p, version FROM 'p.csv' EXCEPT SELECT a, p, '1.1' FROM 'p.csv'",
        "FROM 'p.csv' SEMI JOIN 'w.parquet' USING (version)",
    ],
)
def test_a_string_is_followed_through_a_query(save, cells, query):
    save("a,p,version\n1,1,1.1\n1,0,1.10\n")
    pl.DataFrame({"version": ["1.10"]}).write_parquet("w.parquet")
    assert cells({"query": query}) == {("1", "0"): 1}


def test_a_match_of_two_columns_that_depends_on_their_type_is_refused(save, cells, refusal):
    save("a,p,v\n1,1,1.1\n1,0,1.10\n")
    save("v\n1.10\n", "w.csv")
    joined, both = "SELECT a, p FROM 'p.csv' AS x JOIN 'w.csv' AS w ", {("1", "1"): 1, ("1", "0"): 1}
    assert "'v' holds '1.1', '1.10'" in refusal({"query": joined + "USING (v)"})
    assert cells({"query": joined + "ON x.v::TEXT = w.v::TEXT"}) == {("1", "0"): 1}
    assert cells({"query": joined + "ON x.v::DOUBLE = w.v::DOUBLE"}) == both
    assert cells({"query": "SELECT a, p, v FROM 'p.csv' UNION SELECT a, p, v FROM 'p.csv'"}) == both


def test_a_number_is_followed_through_a_query(save, cells):
    save("a,p,version\n1,1,1.4\n1,0,1.0\n")
    assert cells({"query": "FROM 'p.csv' JOIN (VALUES (1)) AS w(version) USING (version)"}) == {("1", "0"): 1}


def test_a_label_keeps_its_spelling_in_a_later_branch_of_a_union(save, cells):
    save("a,p\n1.1,1.1\n")
    save("y,z\n1.10,1.1\n", "q.csv")
    query = "SELECT a, p FROM 'p.csv' UNION ALL SELECT y, z FROM 'q.csv'"
    assert cells({"query": query}) == {("1.1", "1.1"): 1, ("1.10", "1.1"): 1}


@pytest.fixture
def made_up_zone(folder, monkeypatch):
    """Python has the rules of Tokyo (UTC+9) under the name that DuckDB has those of Paris for."""
    (folder / "zones/Europe").mkdir(parents=True)
    (folder / "zones/Europe/Paris").write_bytes(files("tzdata").joinpath("zoneinfo/Asia/Tokyo").read_bytes())
    zoneinfo.reset_tzpath([folder / "zones"])
    zoneinfo.ZoneInfo.clear_cache(only_keys=["Europe/Paris"])
    yield "Europe/Paris"
    zoneinfo.reset_tzpath()
    zoneinfo.ZoneInfo.clear_cache(only_keys=["Europe/Paris"])


@pytest.mark.parametrize("first", ["2026-03-01 12:00", "2026-03-01 12:00Z"])
@pytest.mark.parametrize("late", ["2026-03-02T15:00Z", "1772463600", "2026-03-03 00:00", "2026-03-03 23:59"])
def test_days_follow_the_zone_rules_of_python(save, slices, monkeypatch, made_up_zone, first, late):
    monkeypatch.setattr(times, "FIRST_ROWS", 1)
    name, keys = save(table("t", [first, late])), {"time": "t", "timezone": made_up_zone}
    assert slices(name, "day(t)", **keys) == {"2026-03-01": 1, "2026-03-03": 1}
    assert slices(name, "day(t)", start="2026-03-03", **keys) == {"2026-03-03": 1}


def test_and_do_so_through_a_query_and_a_format(save, slices, made_up_zone):
    name, keys = save(table("t", ["2026-03-02 15:00:00+00:00"])), {"timezone": made_up_zone}
    assert slices({"query": "FROM 'p.csv' WHERE t > '2026-01-01'"}, "day(t)", **keys) == {"2026-03-03": 1}
    assert slices(name, "day(t)", time_format="%Y-%m-%d %H:%M:%S%z", **keys) == {"2026-03-03": 1}


@pytest.mark.parametrize("name", ["UTC", "America/Vancouver", "Australia/Lord_Howe", "America/Santiago", "Asia/Tehran"])
def test_conversions_equal_those_of_python_around_each_change(name):
    zone, database = zoneinfo.ZoneInfo(name), duckdb.connect()
    times = "(SELECT range AS t FROM RANGE(TIMESTAMP '2022-01-01', TIMESTAMP '2023-01-01', INTERVAL 30 MINUTE))"
    converted = f"{zones.wall_clock_of('t', zone)}, EPOCH({zones.instant_of('t', zone)})"
    for time, wall_clock, instant in database.execute(f"SELECT t, {converted} FROM {times}").fetchall():
        assert wall_clock == time.replace(tzinfo=UTC).astimezone(zone).replace(tzinfo=None)
        assert instant == time.replace(tzinfo=zone).timestamp()
