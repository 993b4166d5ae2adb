"""Propose a gate's keys: guess the columns, try them on the data, and guess the rest from that trial."""

import shlex
from dataclasses import replace
from typing import Any

from pipeline_eval.api.run import assess
from pipeline_eval.config.raw_settings import RawSettings, read_settings
from pipeline_eval.config.settings import Settings, validate
from pipeline_eval.errors import DataError, nearest
from pipeline_eval.init import limits
from pipeline_eval.init.columns import Guess, guess_columns, optional_columns
from pipeline_eval.init.profile import profiles
from pipeline_eval.query.request import DEFAULT_CUTOFF
from pipeline_eval.result.model import Evaluation

Keys = dict[str, Any]  # As flags give them. A value may be a Guess.


def validate_flags(given: Keys) -> Settings:
    """The settings with stand-ins for the columns yet to be guessed, so that mistakes show before any data is read."""
    wanted = ["actual"] if "predicted" in given else ["actual", "score"]
    return validate(read_settings(None, given | {key: f"({key})" for key in wanted if key not in given}), judging=False)


def propose(given: Keys, settings: Settings) -> tuple[Keys, dict[str, str]]:
    """The given keys with guesses for the rest, and columns for keys that are only offered."""
    named = [given[key].strip() for key in ("actual", "predicted", "score") if key in given]
    with profiles(settings.counting, named) as columns:
        keys, offers = guess_columns(columns, settings, given) | given, optional_columns(columns)
    scored = "score" in keys
    trial = _trial({"cutoff": DEFAULT_CUTOFF} | keys if scored else keys)
    if "positive" in given and not limits.has_positives(trial):
        others = [label for label in trial.classes if label != trial.positive]
        raise DataError(
            f"No row is actually {trial.positive!r}, which is `positive`. {nearest(given['positive'], others)}"
        )
    later = {"positive": None if "positive" in given else limits.guess_positive(trial, guessed="positive" in keys)}
    if scored and "cutoff" not in given:
        later["cutoff"] = limits.guess_cutoff(trial, later["positive"].value if later["positive"] else trial.positive)
    keys |= {key: guess for key, guess in later.items() if guess}
    if any(later.values()):
        trial = _trial(keys) if scored else replace(trial, positive=keys["positive"].value)
    if isinstance(keys["actual"], Guess) and not limits.beats_chance(trial):
        raise DataError(
            f"No column looks like the actual labels: the predictions do no better than chance on the best guess,"
            f" {keys['actual'].value!r}. Name it with --actual. If it is in another table, write a gate with `truth`."
        )
    return {"rules": list(limits.guess_rules(trial)), **limits.guess_exclusions(trial), **keys}, offers


def _trial(keys: Keys) -> Evaluation:
    guesses = {key: guess.value for key, guess in keys.items() if isinstance(guess, Guess)}
    try:
        trial = evaluated(read_settings(None, keys | guesses), judging=False)
    except DataError as error:
        texts = {key: ",".join(value) if isinstance(value, list) else str(value) for key, value in guesses.items()}
        guessed = [f"--{key} {shlex.quote(text)}" for key, text in texts.items() if key != "slices"]
        raise DataError(f"{error}\nThis was with the guesses {' '.join(guessed)}." if guessed else error) from None
    if not trial.matrix:
        raise DataError("No row has both a label and a prediction, so there is nothing to propose limits from.")
    return trial


def evaluated(raw: RawSettings, *, judging: bool) -> Evaluation:
    """A run that writes and sends nothing."""
    evaluation, error = assess(raw, judging=judging)
    if error:
        raise error
    return evaluation
