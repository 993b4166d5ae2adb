"""Reads the gates of one command, and sorts its flags into those for every gate and those for their digest."""

import glob
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline_eval.config.delivery import delivery_settings
from pipeline_eval.config.dry_run import MESSAGE_KEYS, as_dry_run, with_mistakes_of_command
from pipeline_eval.config.fleet_clashes import with_clashes_refused
from pipeline_eval.config.notify import message_mistakes
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.errors import nearest
from pipeline_eval.outputs.deliver import Outputs
from pipeline_eval.outputs.digest import DigestOutputs
from pipeline_eval.outputs.formats import DIGEST_FILES
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.paths import STDOUT, is_gate_file, is_gate_pattern

DIGEST_KEYS = (*DIGEST_FILES, *MESSAGE_KEYS)
JOBS = 4  # By default, how many gates query their databases at once.
GateLike = str | os.PathLike[str] | RawSettings


class Fleet:
    """Gates that run together, their outputs and their digest's. A gate that must not run has that as a mistake."""

    def __init__(self, gates: list[RawSettings], digest: DeliverySettings) -> None:
        self.gates, self.digest = gates, DigestOutputs(digest)
        self.outputs = [Outputs(delivery_settings(raw)) for raw in gates]

    def clear(self) -> None:
        """Remove all earlier outputs, so that no `pass` outlives a command that is killed before a gate's turn."""
        self.digest.clear()
        for outputs in self.outputs:
            outputs.clear()

    @property
    def writes_to_stdout(self) -> bool:
        every = [self.digest.settings, *(outputs.settings for outputs in self.outputs)]
        return any(STDOUT in settings.files.values() for settings in every)


def load_gates(targets: Iterable[GateLike], *, skip_unset_rules: bool = False) -> list[RawSettings]:
    """A file that is named twice is one gate. A glob that matches nothing is a gate that cannot be read."""
    found: dict[object, Path | RawSettings] = {}
    for target in targets:
        if isinstance(target, RawSettings):
            found[id(target)] = target
            continue
        matches = sorted(glob.glob(str(target), recursive=True)) if is_gate_pattern(target) else []  # noqa: PTH207
        for path in map(Path, matches or [os.fspath(target)]):
            found.setdefault(os.path.abspath(path), path)  # noqa: PTH100  # A link has a name and a folder of its own.
    return [_load(gate, skip_unset_rules) if isinstance(gate, Path) else gate for gate in found.values()]


def _load(path: Path, skip_unset_rules: bool) -> RawSettings:
    if is_gate_file(path):
        return RawSettings.load(path, skip_unset_rules=skip_unset_rules)
    # It is not named, since it may be a URL with a password.
    return RawSettings(mistakes=("An argument is no gate file, whose name ends in .yaml or .yml.",), readable=False)


def digest_settings(keys: Mapping[str, Any]) -> tuple[DeliverySettings, list[str]]:
    """Where some output keys send a digest, and their mistakes."""
    raw = RawSettings().overridden({key: value for key, value in keys.items() if key in DIGEST_KEYS})
    others = [f"A digest has no key {key!r}. {nearest(key, DIGEST_KEYS)}" for key in keys if key not in DIGEST_KEYS]
    mistakes = [*raw.mistakes, *others]
    email, notify = raw.get("email"), raw.get("notify", ())
    if any(output.when == "changed" for output in filter(None, [email, *notify])):
        mistakes.append("`when: changed` is for one gate. For a digest, use `always` or `not_pass`.")
    mistakes += [mistake for _, mistake in message_mistakes(email, notify, has_history=True)]
    settings = replace(delivery_settings(raw), has_source=True)
    return settings, list(map(settings.hide, mistakes))


def read_fleet(
    targets: Iterable[GateLike],
    keys: Mapping[str, Any],
    *,
    mistakes: Iterable[str] = (),
    accept: bool = False,
    dry_run: bool = False,
) -> Fleet:
    """Output keys describe the digest, unless they are None. All other keys act on every gate."""
    for_digest = {key: value for key, value in keys.items() if key in DIGEST_KEYS and value is not None}
    for_gates = {key: value for key, value in keys.items() if key not in for_digest}
    digest, found = digest_settings({k: v for k, v in for_digest.items() if k in DIGEST_FILES or not dry_run})
    if for_gates.pop("name", None):
        found.append("`name` would give every gate the same name. Put it in each gate's file.")
    found += mistakes
    gates = [with_mistakes_of_command(raw.with_keywords(for_gates), found) for raw in load_gates(targets)]
    if dry_run:
        gates = [as_dry_run(raw, for_gates) for raw in gates]
    return Fleet(*with_clashes_refused(gates, digest, accept=accept))
