import csv
import io
import re
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline_eval.engines.embedded.files import delimited

CLEAN = "a,p,note\ncafé,café,x\ncafé,thé,y\nthé,thé,z\nthé,thé,\n"
CELLS = {("café", "café"): 1, ("café", "thé"): 1, ("thé", "thé"): 2}
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "byte order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN[:-1],
    "title": "Weekly review, final\n\n" + CLEAN,
    "padded title": "Weekly review,,\n,,\n" + CLEAN,
    "title that names a column": "p,,\n" + CLEAN,
    "title with another line end": "Weekly review\n" + CLEAN.replace("\n", "\r\n"),
    "title with a line break": '"Weekly\nreview"\r\n' + CLEAN.replace("\n", "\r\n"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("y\n", "y\n\n,,\n  \n") + ",,\n\n",
    "repeated header": CLEAN.replace("y\n", "y\na,p,note\n"),
    "repeated header with its mark": CLEAN.replace("y\n", 'y\n\ufeff"a","p","note"\n'),
    "names in capitals and spaces": CLEAN.replace("a,p,", " A , P ,"),
    "quoted line breaks": CLEAN.replace(",y", ',"y\nthé,café,y"'),
    "line break in a name": '\ufeff"the\nnote",a,p\nx,café,café\ny,café,thé\n,thé,thé\n,thé,thé\n',
    "aligned quotes": CLEAN.replace(",thé", ',   "thé"'),
    "aligned quotes in the first field": CLEAN.replace("\nthé", '\n  "thé"'),
    "aligned quotes around a line break": CLEAN.replace(",y", ',  "y\nthé,café,y"'),
    "tabs before quotes": CLEAN.replace(",thé", ',\t"thé"').replace("\nthé", '\n \t "thé"'),
    "no-break spaces before quotes": CLEAN.replace(",thé", ',\xa0"thé"').replace("\nthé", '\n \xa0 "thé"'),
    "and in windows-1252": CLEAN.replace(",y", ',\xa0"y\nthé,café,y"').encode("cp1252"),
    "and between tabs": CLEAN.replace(",thé", ',\xa0"thé"').replace(",", "\t"),
    "other spaces before quotes": CLEAN.replace(",thé", ',\u3000"thé"').replace("\nthé", '\n\u202f"thé"'),
    "tabs before quoted names": CLEAN.replace("a,p,note", '"a",\t"p",\t"note"'),
    "tab before a quoted line break": CLEAN.replace(",y", ',\t"y\nthé,café,y"'),
    "tab before a quoted separator": CLEAN.replace(",", "|").replace("|y", '|\t"y|y"').encode("utf-16"),
    "tabs between quotes": "".join('"' + line.replace(",", '"\t"') + '"\n' for line in CLEAN.splitlines()),
    "title of names and values": "Model,v7,\nRun,nightly,\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("note", "note,"),
    "trailing separators under the header": CLEAN.replace("\n", ",\n").replace("note,", "note"),
    "and a second header": CLEAN.replace("\n", ",\n").replace("y,\n", "y,\na,p,note\n").replace("note,", "note"),
    "unneeded column twice": CLEAN.replace("\n", ",note\n"),
    "end-of-file mark": CLEAN + "\x1a",
}


@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_clean_result(save, cells, way):
    assert cells(save(SAVED[way])) == CELLS


def test_a_folder_may_mix_all_of_them(save, cells):
    for at, data in enumerate(SAVED.values()):
        save(data, f"parts/{at}.csv")
    assert cells("parts") == {cell: n * len(SAVED) for cell, n in CELLS.items()}


@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_files_in_two_encodings_are_refused_when_joined_and_read_when_apart(save, cells, refusal, encodings):
    parts = [CLEAN.encode(encoding) for encoding in encodings]
    assert 'Ã©" is UTF-8 read as Windows-1252' in refusal(save(b"".join(parts)))
    for at, part in enumerate(parts):
        save(part, f"parts/{at}.csv")
    assert cells("parts") == {cell: 2 * n for cell, n in CELLS.items()}


JOINED = "a,p,city,note\n1,1,Zürich,é\n".encode("cp1252") + "1,0,Zürich,é\n".encode()


@pytest.mark.parametrize("start", [b"", b"1,1,Bern,x\n" * 20_000], ids=["early", "late"])
@pytest.mark.parametrize(
    "keys", [{"slices": ["city"]}, {"where": "city = 'Zürich'"}, {"truth": {"source": "t.csv", "key": "city"}}], ids=str
)
def test_joined_encodings_are_refused_in_any_needed_column(save, refusal, keys, start):
    save("city,a\nZürich,1\n", "t.csv")
    assert '"ZÃ¼rich" is UTF-8 read as Windows-1252' in refusal(save(JOINED.replace(b"\n", b"\n" + start, 1)), **keys)


def test_and_in_json(save, refusal):
    line = '{"a": 1, "p": 1, "city": "Zürich"}\n'
    assert "is UTF-8 read as" in refusal(save(line.encode("cp1252") + line.encode(), "p.jsonl"), slices=["city"])


def test_but_not_in_other_columns_or_if_the_encoding_is_given(save, cells, slices):
    assert cells(save(JOINED)) == {("1", "1"): 1, ("1", "0"): 1}
    assert slices("p.csv", "city", encoding="cp1252") == {"Zürich": 1, "ZÃ¼rich": 1}


@pytest.mark.parametrize("city", ["SÃO PAULO", "CAFÉ’S", "„groß“", "Fuß–Ball", "«\xa0été\xa0»", "Âge"])
def test_sound_windows_1252_is_not_taken_for_utf8(save, slices, city):
    assert slices(save(f"a,p,city\né,é,{city}\n".encode("cp1252")), "city") == {city.replace("\xa0", " "): 1}


def test_a_row_may_equal_the_numbers_that_pandas_names_columns_by(save, cells):
    name, columns = save(",0,1\n0,0,1\n1,1,0\n,,\n,0,1\n2,1,1\n"), {"actual": "0", "predicted": "1"}
    assert cells(name, **columns) == {("0", "1"): 2, ("1", "0"): 1, ("1", "1"): 1}
    assert cells(name, **columns, where='"1" > 0') == {("0", "1"): 2, ("1", "1"): 1}


@pytest.mark.parametrize(
    "data",
    [
        "cat,dog\ncat,cat\ncat,dog\ndog,dog\n",
        "cat,dog\ncat,cat\ndog,dog\n",
        "cat,dog\ncat,cat\ncat,dog\n",
        "Review\ncat;dog;0,4\ncat;cat;0,9\ndog;dog;0,2\n",
        "cat,dog,NA\ncat,cat,0.9\ndog,dog,0.2\n",
        "cat,dog,first\ncat,cat,second\ndog,dog,third\n",
        "cat,dog\n" * 30_000 + "dog,dog\n",
    ],
    ids=lambda data: repr(data)[:40],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(save, refusal, data):
    assert "p.csv seems to have no header" in refusal(save(data), actual="cat", predicted="dog")


@pytest.mark.parametrize("data", ["0,1\n0,0\n1,1\n", "1,0\n1,1\n1,0\n"])
def test_nor_is_a_first_row_of_numbers(save, refusal, data):
    assert "seems to have no header" in refusal(save(data), actual="0", predicted="1")


@pytest.mark.parametrize(
    ("data", "copies"),
    [
        ("fraud,p\nfraud,fraud\nlegit,fraud\n", 1),
        ("id,fraud,p\nx,fraud,fraud\ny,legit,fraud\n", 3),
        ("fraud,p,legit\nfraud,fraud,0.1\nlegit,fraud,0.4\n", 3),
    ],
)
def test_the_labels_may_be_named_after_a_class(save, cells, data, copies):
    assert cells(save(data * copies), actual="fraud") == {("fraud", "fraud"): copies, ("legit", "fraud"): copies}


def test_a_name_in_another_case_than_a_class_is_no_value(save, cells):
    assert cells(save("y,p\nY,Y\nN,Y\n" * 2), actual="y") == {("Y", "Y"): 2, ("N", "Y"): 2}


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("values", ["0.4,0.6", "40%,60%", "True,False", "yes,no", ",", "NA,high"])
def test_columns_may_be_named_after_the_classes(save, cells, values, copies):
    name = save(f"a,p,cat,dog\ncat,cat,0.9,0.1\ncat,dog,{values}\ndog,cat,{values}\n" * copies)
    expected = {("cat", "cat"): copies, ("cat", "dog"): copies, ("dog", "cat"): copies}
    assert cells(name) == cells({"query": "SELECT a, p, cat::TEXT, dog::TEXT FROM 'p.csv'"}) == expected


@pytest.mark.parametrize("data", [",y,s\n0,ham,0.1\n", "y;s\n0;0,12\n", "Review\n\ny,s\nham,0.1\n"])
def test_the_header_is_found_without_any_of_its_names(save, refusal, data):
    assert "Choose from 'y', 's'." in refusal(save(data))


def test_another_encoding_is_named(save, cells):
    assert cells(save("a,p\n猫,犬\n犬,犬\n".encode("shift_jis")), encoding="shift_jis") == {
        ("猫", "犬"): 1,
        ("犬", "犬"): 1,
    }


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a,p,p\n1,1,0\n", "p.csv has 2 columns named 'p'"),
        ("a,p\n1,1\n1,0,x\n", "p.csv, line 3: the row has 3 fields, but the header has 2"),
        ("n,a,p,x\n5,1,1,\n1,0,1,0,\n", "p.csv, line 3: the row has 5 fields, but line 2 has 4"),
        ("n,a,p,x\n1,0,1,0,\n5,1,1,\n", "p.csv, line 3: the row has 4 fields, but line 2 has 5"),
        ("n,a,p,\n5,1,1\n1,0,1,0\n", "p.csv, line 3: the row has 4 fields, but line 2 has 3"),
        ("n,a,p\n5,1,1,\n1,0,1,0\n", "p.csv, line 3: the row has 4 fields, but the header has 3"),
        ('title\n\na,p,n\n1,1,"x\ny"\n1\n', "p.csv, line 6: the row has 1 field,"),
        ('a,p\n1,1\n1,"0\n0,0\n', "p.csv, line 3: a quote is misplaced, or the file is cut off"),
        ("a,guess\n1,0\n1,0\na,p\n1,1\n", "p.csv has no column 'p'"),
        ("a,p\n1,0\np,a\n0,1\n", "another order"),
        ("a,p,n\n1,0,5\nid,a,p\n1,1,0\n", "other columns"),
        ("a,p,n,m\n1,0,5,5\nid,a,p,z\n1,1,0,0\n", "other columns"),
        ("a,p,n,m\n1,0,5,5\nid,a,p,2026\n1,1,0,0\n", "other columns"),
        ("a,p,cat,dog\ncat,dog,0.4,0.6\np,a,dog,cat\ncat,dog,0.4,0.6\n", "another order"),
        ("0,1\n1,0\na,p\n1,1\n", "p.csv has data above its header, which is row 3"),
        ("", "p.csv is empty"),
        ("\n \n", "p.csv has no header"),
        (b"PAR1\x15\0\x15\x12\0\0\x81", "Give its `format`"),
        (("a,p\né,é\n" + "x,x\n" * 40_000).encode() + b"\xe9,x\n", "Give its `encoding`"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_broken_file_is_refused_with_its_cause(save, refusal, data, message):
    assert message in refusal(save(data))


@pytest.mark.parametrize("parts", [1, 2, 300])
@pytest.mark.parametrize(
    "data",
    [
        'a,p\n1,1\n1,"0',
        'a,p\n1,5" x\n"1,0\n0,""\n',
        'a,p\n"x\ny",1\n1, """0\n0,0\n',
        'a,p\n1,"0\n' + '0,""\n' * 60_000,
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_unclosed_quote_is_refused_among_any_number_of_parts(save, refusal, data, parts):
    for at in range(1, parts):
        save("a,p\n1,1\n", f"t/{at}.csv")
    save(data, "t/cut.csv")
    assert re.search("cut.csv, line .: a quote is misplaced", refusal("t"))


ROWS = 130_000  # Of 66 bytes: past the rows that are sampled, and past DuckDB's first 8 MB.
LONG = b"a,p,note\n" + (b"1,1," + b"x" * 61 + b"\n") * ROWS


@pytest.mark.parametrize(
    ("late", "cell"),
    [
        (b"01,1,x\n", ("01", "1")),
        (b"caf\xe9,1,x\n", ("café", "1")),
        (b"0,1,caf\xe9\n", ("0", "1")),
        (b"0,1,x\r\n", ("0", "1")),
        (b'  "0",   "1",x\n', ("0", "1")),
        (b'\t"0", \t"1",x\n', ("0", "1")),
        ('\xa0"0",1,x\n'.encode(), ("0", "1")),
        (b'"u,\t""v""",\t"1",x\n', ('u,\t"v"', "1")),
        (b'"  ""0""",1,x\n', ('"0"', "1")),
        (b",,\n \na,p,note\n0,1,x\n", ("0", "1")),
        (b'0,1,"' + b"0,0,x\n" * 100 + b'"\n', ("0", "1")),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_late_oddity_is_read(save, cells, late, cell):
    assert cells(save(LONG + late), classes=["1", cell[0]]) == {("1", "1"): ROWS, cell: 1}


def test_a_late_padded_quote_is_read_in_a_filter_and_a_slice(save, cells, slices):
    name = save("a,p,region\n" + "1,1,US\n" * 30_000 + '0,1,  "EU"\n')
    assert cells(name, where="region = 'EU'") == {("0", "1"): 1}
    assert cells({"query": "SELECT a, p FROM 'p.csv' WHERE region = 'EU'"}) == {("0", "1"): 1}
    assert slices(name, "region") == {"US": 30_000, "EU": 1}


@pytest.mark.parametrize(
    ("data", "line"),
    [
        ('a,p,note\n1,1,"big\n1,0,x\n1,0,y\n1,1,15"\n0,0,z\n', 2),
        ('a,p,note\n0,0,12"\n1,1,"big, red\n1,0,15"\n', 3),
        ('a,p,note\n1,1,"big\n\n1,0,x\n1,0,end"\n', 2),
        ('a,p,note\n1,1,x\n1,1,"\n1,0,"\n', 3),
        ('Review\r\nnote;a;p\r\n"x;y";1;1\r\n"big;1;0\r\n15";1;1\r\n', 4),
        ('a,note,p\r1,"big,0,\r1,x,0,\r1,15",1,\r', 2),
        ('a,p,note\n\n0,0,  "é"\n1,1,"big\n1,0,15"\n'.encode("utf-16"), 4),
        (LONG + b'1,1,"big\n' + b"1,0,x\n" * 100_000 + b'1,1,15"\n', 130_002),
    ],
    ids=lambda value: repr(value)[:40],
)
@pytest.mark.parametrize("source", ["t", {"query": "FROM 't/p.csv'"}], ids=str)
def test_rows_that_an_unclosed_quote_swallows_are_noticed(save, refusal, data, line, source):
    save(data, "t/p.csv")
    assert f"p.csv, line {line:,}: a quote seems unclosed" in refusal(source)


@pytest.mark.parametrize(
    "notes",
    [
        ['"Dear Sir,\nit is 15"'],
        ['"1,2\n3,4"'],
        ['"one\nred, green, blue"'],
        ['"x,"', '12"', "y", '"z"'],
        ['"one\n1,0,x\n1,0,2"', '"two\nlines"'],
    ],
    ids=repr,
)
def test_other_values_may_span_lines(save, cells, notes):
    assert cells(save("a,p,note\n" + "".join(f"1,1,{note}\n" for note in notes))) == {("1", "1"): len(notes)}


def test_a_late_change_in_field_count_names_its_line(save, refusal):
    assert "line 130,002: the row has 4 fields" in refusal(save(LONG + b"0,0,x,y\n" * 3))


@pytest.mark.parametrize("start", [0, 7_900_000])
def test_quoted_lines_that_look_like_rows_are_not_counted(save, cells, start):
    plain, quoted = start // 66, (8_100_000 - start) // 607
    data = LONG[: 9 + 66 * plain] + (b'0,1,"' + b"0,0,x\n" * 100 + b'"\n') * quoted
    assert cells(save(data)) == +Counter({("1", "1"): plain, ("0", "1"): quoted})


@pytest.mark.parametrize(
    "way", ["clean", "semicolons", "byte order mark", "crlf", "title", "quoted line breaks", "tabs between quotes"]
)
def test_utf8_is_read_where_it_lies(save, command, folder, way):
    sql = command("sql", save(SAVED[way]), "--actual", "a", "--predicted", "p").out
    assert f"'{folder / 'p.csv'}'" in sql


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    rows=st.lists(
        st.tuples(st.sampled_from(["x", 'y"z', "u,v;w", "l\nm"]), st.text(',;"\r\n\t é#\\', max_size=6)),
        min_size=1,
        max_size=6,
    ),
    separator=st.sampled_from(",;\t|"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Review\n", "Review\r\n\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_the_csv_module_writes_is_read_back(save, cells, rows, separator, end, title, encoding):
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=csv.QUOTE_ALL)
    writer.writerows([("a", "note", "p"), *((label, note, label) for label, note in rows)])
    assert cells(save((title + text.getvalue()).encode(encoding))) == Counter((label, label) for label, _ in rows)


@pytest.mark.parametrize("where", ["STRPTIME(note || 'CSV', '%Y') > NOW()", "ERROR('CSV ' || note) = 'x'"])
def test_an_error_in_the_users_sql_costs_a_clean_file_no_copy(save, refusal, monkeypatch, where):
    monkeypatch.setattr(delimited, "tidy_copy", lambda *_: pytest.fail("The file was copied."))
    assert "could not be read" in refusal(save(LONG), where=where)


@pytest.mark.parametrize(
    ("source", "keys"),
    [
        ("p.csv", {}),
        ("p.csv", {"where": "id > 0"}),
        ({"query": "FROM 'p.csv' WHERE id > 0"}, {}),
        ("p.csv", {"truth": {"source": "t.csv", "key": "id"}}),
    ],
    ids=str,
)
def test_a_file_is_repaired_once_whichever_query_meets_its_flaw(save, cells, monkeypatch, source, keys):
    for name in ("p.csv", "t.csv"):
        save("id,a,p\n" + "".join(f"{at},1,1\n" for at in range(1, 30_000)) + '30000,  "0",1\r\n', name)
    copied, copy = [], delimited.tidy_copy
    monkeypatch.setattr(delimited, "tidy_copy", lambda file, *more: copied.append(file.label) or copy(file, *more))
    assert cells(source, **keys) == {("1", "1"): 29_999, ("0", "1"): 1}
    assert sorted(copied) == (["p.csv", "t.csv"] if "truth" in keys else ["p.csv"])


def test_init_and_sql_start_over_after_a_repair(save, command):
    name = save("actual,predicted\n" + "1,1\n0,0\n" * 20_000 + '  "0",1\r\n')
    assert command("init", name, "--output", "-").code == 0
    assert command("sql", name, "--actual", "actual", "--predicted", "predicted").code == 0
