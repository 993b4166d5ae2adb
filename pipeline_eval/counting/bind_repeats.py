"""Write the SQL that keeps one of the predictions that share a key."""

from pipeline_eval.counting.tables import Tables
from pipeline_eval.query.repeats import Repeats
from pipeline_eval.query.scan import Scan


def superseded(tables: Tables, scan: Scan) -> str:
    """The condition under which `repeats` leaves a row out."""
    assert scan.time
    request = tables.request
    unjudged = " OR ".join(filter(None, [scan.immature, scan.outside]))
    repeats = Repeats(str(request.repeats), [column.value for column in scan.key], scan.time, unjudged)
    outputs = [sql for model in scan.models for sql in (*model.scores.values(), *model.flags.values())]
    outputs += [] if tables.truth else scan.actual_flags.values()
    tables.fault(
        repeats.tied([*(field.sql for field in scan.fields if not field.from_truth), *outputs]),
        tables.source.require(str(request.window.column)),
        f"holds {{}} in two rows of one key that differ, so neither is the {request.repeats}. Name a finer"
        " `time`, or keep one of them with a `query`.",
    )
    return repeats.superseded()
