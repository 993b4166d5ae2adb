"""Make the engine that can read some sources."""

from pipeline_eval.engines.base import Engine
from pipeline_eval.engines.spec import EMBEDDED
from pipeline_eval.lazy import imported
from pipeline_eval.query.request import Source


def connect(source: Source, truth: Source | None = None) -> Engine:
    """The engine that can read a source, and join it to a truth. It reaches a server when its first session begins."""
    sources, spec = [source, truth] if truth else [source], EMBEDDED
    if not all(map(_is_only_a_path, sources)):  # A run on files loads no database's declaration.
        from pipeline_eval.engines.choice import choose

        spec = choose(source, truth)
    engine: Engine = imported(*spec.engine_class.split(":"))(spec, sources)
    return engine


def _is_only_a_path(source: Source) -> bool:
    return source.url is source.connection is source.frame is None and not source.connect_args
