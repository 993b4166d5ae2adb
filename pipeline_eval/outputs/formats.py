"""Every kind of output file. Its key, its flag and its place in the JSON Schema all come from its declaration here."""

from collections.abc import Callable
from typing import NamedTuple

from pipeline_eval.lazy import imported
from pipeline_eval.outputs.base import Delivery
from pipeline_eval.outputs.wrong_rows import render_wrong_rows


class FileFormat(NamedTuple):
    """A kind of output file: the help for its key, and the function that gives its content."""

    about: str
    render: Callable[[Delivery], bytes | None]  # None leaves no file.


def text_from(module: str, function: str) -> Callable[[Delivery], bytes]:
    """Renders with a function from an `Evaluation` to text, whose module is imported only if the file is asked for."""
    return lambda delivery: imported(module, function)(delivery.report).encode()


DIGEST_FILES = ("json", "html", "junit", "markdown", "eml")  # Those that a digest of many gates has too.
FILE_FORMATS = {
    "json": FileFormat("write the result here", text_from("pipeline_eval.result.stored", "to_json")),
    "html": FileFormat("write the report here", text_from("pipeline_eval.report.page", "to_html")),
    "junit": FileFormat("write JUnit XML here", text_from("pipeline_eval.report.junit", "to_junit")),
    "markdown": FileFormat(
        "write a summary for a pull request here", text_from("pipeline_eval.report.page", "to_markdown")
    ),
    "eml": FileFormat("write the email here", lambda delivery: bytes(delivery.message)),
    "errors": FileFormat("write the wrong rows here, as .parquet, .csv or .jsonl", render_wrong_rows),
}
