"""Propose a gate's keys: guess the columns, try them on the data, and guess the rest from that trial."""

import shlex
from dataclasses import replace
from functools import partial
from typing import Any

from pipeline_eval.api.run import assess
from pipeline_eval.config.raw_settings import RawSettings, read_settings
from pipeline_eval.config.settings import Settings, validate
from pipeline_eval.errors import DataError, nearest
from pipeline_eval.init import chance, limits
from pipeline_eval.init.columns import Guess, guess_columns, named_columns, optional_columns
from pipeline_eval.init.profile import profiles
from pipeline_eval.query.request import DEFAULT_CUTOFF
from pipeline_eval.result.model import Evaluation

Keys = dict[str, Any]  # As flags give them. A value may be a Guess.
_EXTRAS = ("slices", "explain")  # Guesses that have no bearing on the figures.


def validate_flags(given: Keys) -> Settings:
    """The settings with stand-ins for the columns yet to be guessed, so that mistakes show before any data is read."""
    wanted = ["actual", *([] if given.keys() & {"score", "scores"} else _stand_ins(given))]
    return validate(read_settings(None, given | {key: f"({key})" for key in wanted if key not in given}), judging=False)


def _stand_ins(given: Keys) -> list[str]:
    if "cutoff" in given and "predicted" not in given:
        return ["scores" if given.get("multilabel") else "score"]
    return ["predicted"] if given.get("format") == "matrix" else ["predicted", "scores"]


def propose(given: Keys, settings: Settings) -> tuple[Keys, dict[str, str]]:
    """The given keys with guesses for the rest, and columns for keys that are only offered."""
    with profiles(settings.counting, named_columns(given)) as found_in_rows:
        keys, offers = guess_columns(found_in_rows, settings, given) | given, optional_columns(found_in_rows.columns)
    trial = _trial(keys)
    if "positive" in given and not limits.has_positives(trial):
        others = [label for label in trial.classes if label != trial.positive]
        raise DataError(
            f"No row is actually {trial.positive!r}, which is `positive`. {nearest(given['positive'], others)}"
        )
    open_to_doubt = isinstance(keys.get("positive"), Guess) and not keys["positive"].firm
    if "positive" not in given and (positive := limits.guess_positive(trial, guessed=open_to_doubt)):
        keys["positive"] = positive
        trial = _trial(keys) if keys.keys() & {"score", "scores"} else replace(trial, positive=positive.value)
    guess_limits = partial(limits.guess_limits, ordered="ordered" in given)
    if _lacks_cutoff(keys):
        serves = chance.is_ruled_out(trial, guess_limits(trial))
        if cutoff := limits.guess_cutoff(trial, default_serves=serves):
            keys["cutoff"] = cutoff
            trial = _trial(keys)
    found = guess_limits(trial)
    if not given.keys() >= {"actual", "rules"} and (doubt := chance.doubt(trial, found)):
        raise DataError(_with_guesses(f"No gate was written. {doubt}", keys))
    return {"rules": list(limits.guess_rules(trial, found)), **limits.guess_exclusions(trial), **keys}, offers


def _lacks_cutoff(keys: Keys) -> bool:
    return "score" in keys and not keys.keys() & {"predicted", "cutoff"}


def _trial(keys: Keys) -> Evaluation:
    guesses = {key: guess.value for key, guess in keys.items() if isinstance(guess, Guess)}
    cutoff = {"cutoff": DEFAULT_CUTOFF} if _lacks_cutoff(keys) else {}
    try:
        trial = evaluated(read_settings(None, keys | guesses | cutoff).without("explain", "errors"), judging=False)
    except DataError as error:
        raise DataError(_with_guesses(str(error), keys)) from None
    if not trial.rows.evaluated:
        raise DataError("No row has both a label and a prediction, so there is nothing to propose limits from.")
    return trial


def _with_guesses(message: str, keys: Keys) -> str:
    flags = [
        _as_flag(key, guess.value) for key, guess in keys.items() if isinstance(guess, Guess) and key not in _EXTRAS
    ]
    return f"{message}\nThis was with the guesses {' '.join(flags)}." if flags else message


def _as_flag(key: str, value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{label}={part}" for label, part in value.items()]
    text = ",".join(value) if isinstance(value, list) else str(value)
    return f"--{key}" if value is True else f"--{key} {shlex.quote(text)}"


def evaluated(raw: RawSettings, *, judging: bool) -> Evaluation:
    """A run that writes and sends nothing."""
    evaluation, error = assess(raw, judging=judging)
    if error:
        raise error
    return evaluation
