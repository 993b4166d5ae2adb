"""Open an engine for a single gate, in the form in which `api` asks for it."""

from contextlib import ExitStack, closing

from pipeline_eval.counting import run
from pipeline_eval.engines import connect as engines
from pipeline_eval.engines import offline
from pipeline_eval.engines.base import Engine
from pipeline_eval.engines.registry import EngineSpec
from pipeline_eval.query.request import Request


class SingleGate:
    """An engine in the session of one request. Closing it ends both."""

    def __init__(self, engine: Engine, request: Request) -> None:
        self.engine, self.request = engine, request
        with ExitStack() as stack:
            stack.enter_context(run.gate_session(stack.enter_context(closing(engine)), request))
            self.close = stack.pop_all().close


def connect(request: Request) -> SingleGate:
    return SingleGate(engines.connect(*request.sources), request)


def Offline(request: Request, spec: EngineSpec) -> SingleGate:
    return SingleGate(offline.Offline(spec), request)


def CountRun(gate: SingleGate, *, look: bool = True, condense: bool = False) -> run.CountRun:
    return run.CountRun(gate.engine, gate.request, look=look, preaggregate=condense)
