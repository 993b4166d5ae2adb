"""The manual's pages, and what it means to run each kind of code block in them.

A page runs from top to bottom, in one folder and one Python namespace, as a reader would follow it in a clone.
"""

import doctest
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

import pipeline_eval as pe
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.rules.parse import parse_rule

ROOT = Path(__file__).parent.parent
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}


class Block(NamedTuple):
    language: str
    text: str
    line: int


def blocks(page):
    fences = (token for token in MarkdownIt().parse(PAGES[page]) if token.type == "fence")
    return [Block(fence.info, fence.content, fence.map[0] + 1) for fence in fences]


def follow(page, chosen):
    reader = Reader()
    for language, text, line in chosen:
        try:
            getattr(reader, language)(text)
        except Exception as error:
            error.add_note(f"In the example at {page}, line {line}.")
            raise


class Reader:
    """A method for each language of a block. A block in any other language fails."""

    def __init__(self):
        self.names = {"__name__": "__main__"}

    def python(self, code):
        exec(code, self.names)

    def pycon(self, session):
        """Python after `>>>`, with what it prints."""
        test, report = doctest.DocTestParser().get_doctest(session, self.names, "the block", None, 0), []
        failed, tried = doctest.DocTestRunner(verbose=False).run(test, out=report.append, clear_globs=False)
        assert tried and not failed, "".join(report)
        self.names = test.globs

    def sh(self, script):
        """Commands that all exit with 0."""
        done = _shell(script)
        assert done.returncode == 0, done.stdout

    def console(self, session):
        """Commands after `$`, each with all that it prints. `...` stands for what is left out."""
        before, *commands = re.split(r"(?m)^\$ ((?:.*\\\n)*.*)\n", session)
        assert not before, "A session starts with `$ `."
        for command, shown in zip(commands[::2], commands[1::2], strict=True):
            printed = _shell(command).stdout
            same = doctest.OutputChecker().check_output(steady(shown), steady(printed), doctest.ELLIPSIS)
            assert same, f"`{command}` printed:\n{printed}"

    def yaml(self, text):
        """Keys without a mistake. With a source and rules they are a whole gate, which passes and is `gate.yaml`.

        If a first line names a file of the examples, the rest is that file, and the page's commands run it.
        """
        if example := re.match(r"# (examples/\S+)\n", text):
            assert text[example.end() :] == Path(example[1]).read_text(encoding="utf-8")
            return
        Path("keys.yaml").write_text(text, encoding="utf-8")
        draft = RawSettings.load(Path("keys.yaml"))
        assert not draft.mistakes, draft.mistakes
        if draft.sources and draft.rules:
            places = {source.url or source.path or "" for source in draft.sources} - {os.environ.get("WAREHOUSE_URL")}
            assert not any("://" in place for place in places), "No server is reached but the test's own."
            # Under a name of its own, so that the page's history shows only the page's runs.
            result = pe.check(Path("keys.yaml").replace("gate.yaml"), name="trial")
            assert result.exit_code == 0, str(result)

    def rules(self, text):
        assert [parse_rule(line).text for line in text.splitlines()] == text.splitlines()

    def crontab(self, text):
        """The end of the example's, which its own tests run."""
        assert Path("examples/cron/crontab").read_text().endswith(text)


def steady(text):
    """Without the ids and the times of runs."""
    return re.sub(r"(?m)^[0-9a-f]{8}\b|(\d{4}-\d\d-\d\d|\d+ \w+ \d{4},) \d\d:\d\d UTC", "…", text)


def _shell(script):
    return subprocess.run(["sh", "-ec", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
