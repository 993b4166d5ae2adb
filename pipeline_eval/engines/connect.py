"""Choose the engine for a request. Each is imported only when it is chosen."""

from pipeline_eval.engines.base import Engine
from pipeline_eval.engines.registry import EMBEDDED, home_of
from pipeline_eval.errors import GateError
from pipeline_eval.query.request import Request, Source


def connect(request: Request) -> Engine:
    home = home_of(request.source)
    if request.truth and not _together(request.source, request.truth.source):
        raise GateError(
            f"No one engine can join {request.source} to {request.truth.source}. Put both in one database and leave"
            " the truth's `url` out, or export both to files."
        )
    if home == EMBEDDED:
        from pipeline_eval.engines.embedded.engine import Embedded

        return Embedded(request)
    from pipeline_eval.engines.databases import engine_for

    return engine_for(home)(request, home)


def _together(source: Source, truth: Source) -> bool:
    homes = {home_of(source), home_of(truth)}
    if homes == {EMBEDDED}:  # It joins any files and frames, and one database file.
        return len({source.url, truth.url} - {None}) <= 1
    if truth.path is None and truth.frame is None:
        return truth.url == source.url and truth.connection is source.connection
    return homes == {"spark"} and source.url is None
