"""Hides a gate's secrets, and its values from the environment, in any text that an output may show."""

from collections.abc import Callable
from functools import cached_property, partial

from pipeline_eval.config.connect_args import secret_arguments
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.secrets import secret_values, secrets_in
from pipeline_eval.errors import redact
from pipeline_eval.paths import is_url

_SHORTEST_SECRET = 4  # Of those that are hidden outside their URL too. A shorter one would garble figures.


class Redactor:
    """Knows which texts in a gate's settings are secret or came from the environment, and hides them."""

    def __init__(self, raw: RawSettings) -> None:
        history = raw.get("history")
        places = [*(source.url or source.path or "" for source in raw.sources), history.url if history else ""]
        self._raw, self._urls = raw, [place for place in places if "://" in place]
        self.secret_variables = {value for setting in raw.written for value in secret_values(setting.variables)}
        in_urls = {secret for url in self._urls for secret in secrets_in(url)}
        in_options = {secret for source in raw.sources for secret in secret_values(source.storage)}
        in_options |= {secret for source in raw.sources for secret in secret_arguments(source.connect_args)}
        in_options |= set(secret_arguments(history.connect_args if history else {}))
        malformed = {url for url in self._urls if not is_url(url)}
        self.secrets = self.secret_variables | in_urls | in_options | malformed
        self.secrets |= {entry.url for entry in raw.get("notify", ())}  # Any part of one may be its token.

    def hide(self, text: str) -> str:
        """The text as outputs may show it: with ${NAME} for values from the environment, and *** for secrets."""
        return without_secrets(self._mask(text), self.secrets)

    def holds_secret(self, text: str) -> bool:
        """Whether a text has a password, a token, or the value of a variable that is named like one."""
        return redact(text, self.secrets) != text

    @cached_property
    def _mask(self) -> Callable[[str], str]:
        """Made on first use, since reading SQL loads a large library. Most gates have nothing to mask."""
        if not (self._urls or any(setting.variables for setting in self._raw.written)):
            return lambda text: text
        from pipeline_eval.config.masks import masked, masks_of

        return partial(masked, masks=masks_of(self._raw, self._urls))


def without_secrets(text: str, secrets: set[str]) -> str:
    return redact(text, [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET])
