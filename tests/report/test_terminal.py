import subprocess
import sys

import pipeline_eval as pe


def test_the_verdict_then_what_broke_then_the_matrix():
    rows = {"a": ["猫", "猫", "dog"], "p": ["猫", "dog", "dog"]}
    result = pe.check(rows, actual="a", predicted="p", name="pets", positive="猫", rules=["fp == 0", "fn == 0"])
    assert str(result).splitlines()[:10] == [
        "FAIL  pets: 1 of 2 checks failed",
        "",
        "  FAIL  fn is 1 (1 of 2 猫 missed). It must be exactly 0 rows (Type II errors).",
        "  PASS  fp is 0 (0 of 1 dog wrongly predicted as 猫). It must be exactly 0 rows (Type I errors).",
        "",
        "The release is blocked.",
        "",
        "  actual \\ predicted    dog     猫",
        "  dog                  TN 1   FP 0",
        "  猫                   FN 1   TP 1",
    ]


def test_a_thousand_classes_fit_on_a_screen_with_the_worst_first(shared):
    result = pe.check(
        shared / "data" / "imagenet_val.parquet", actual="actual", predicted="predicted", rules="recall(*) >= 50%"
    )
    lines = str(result).splitlines()
    assert len(lines) < 65
    assert " is 8% " in lines[2]
    assert any(line.split()[:4] == ["66", "->", "68", "29"] for line in lines)


def test_labels_cannot_steer_the_terminal():
    rows = {"a": ["\x1b[2Jx", "y\nPASS"], "p": ["y\nPASS", "y\nPASS"], "s": ["\u202e", "\x07"]}
    text = str(pe.check(rows, actual="a", predicted="p", rules="recall(*) >= 50% by s"))
    assert all(line.isprintable() and not line.startswith("PASS") for line in text.split("\n"))
    assert "\\x1b[2Jx" in text


def test_the_summary_imports_nothing_that_only_a_page_needs():
    script = "import sys, pipeline_eval.report.terminal; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "pipeline_eval.report.terminal" in loaded
    assert "pipeline_eval.report.elements" not in loaded
