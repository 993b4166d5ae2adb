"""Send a message through the SMTP server that the environment names."""

import math
import os
import smtplib
import ssl
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from email.message import EmailMessage
from ipaddress import ip_address
from typing import NamedTuple, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from pipeline_eval.errors import DeliveryError, redact

VARIABLE = "PIPELINE_EVAL_SMTP_URL"
PAUSES: Sequence[float] = (2, 10)  # Seconds before each further try.
_FORM = "smtp://user:password@host:587 or smtps://user:password@host:465"
_NO_TLS = f"the server offers no STARTTLS. To send in the clear, add ?tls=off to {VARIABLE}"


class _Refusal(NamedTuple):
    """Why a recipient did not get the message, and whether another try may work."""

    reason: str
    temporary: bool

    @classmethod
    def of_reply(cls, code: int, text: bytes | str) -> Self:
        words = text.decode(errors="replace") if isinstance(text, bytes) else text
        return cls(f"the server answered {code} {' '.join(words.split())}", 400 <= code < 500)


class _Server(NamedTuple):
    """An SMTP server, and how to connect and log in to it."""

    host: str
    port: int
    user: str
    password: str
    implicit_tls: bool
    starttls: bool
    timeout: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """No error quotes the URL: where it is malformed, any part of it may be the password."""
        if not text:
            raise DeliveryError(f"no mail server is named. Set {VARIABLE} to {_FORM}.")
        with suppress(ValueError):
            url = urlsplit(text)
            options, secure = dict(parse_qsl(url.query, strict_parsing=True)), url.scheme == "smtps"
            timeout, tls = float(options.pop("timeout", 30)), options.pop("tls", "on")
            known = (url.scheme, tls) in (("smtp", "on"), ("smtp", "off"), ("smtps", "on")) and 0 < timeout < math.inf
            if known and url.hostname and not (options or url.path.strip("/") or url.fragment):
                login = unquote(url.username or ""), unquote(url.password or "")
                port = url.port or (465 if secure else 587)
                return cls(url.hostname, port, *login, secure, not secure and tls == "on", timeout)
        raise DeliveryError(
            f"{VARIABLE} must look like {_FORM}, with no options but ?timeout=SECONDS and, for smtp, ?tls=off."
            " Percent-encode any / ? # or [ in the password."
        )

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return ip_address(self.host).is_loopback
        return self.host == "localhost"

    @property
    def plain_login(self) -> str:
        return b64encode(f"\0{self.user}\0{self.password}".encode()).decode()

    def redacted(self, text: str) -> str:
        """A server may quote what it was sent."""
        for secret in (self.plain_login, b64encode(self.password.encode()).decode()) if self.password else ():
            text = text.replace(secret, "***")
        return redact(text, [self.password, " ".join(self.password.split())])


class Refused(DeliveryError):
    """The server did not take the message for some recipients."""

    def __init__(self, reason: str, reached: Sequence[str]) -> None:
        super().__init__(reason)
        self.reached = reached  # The addresses for which it did.


def send(message: EmailMessage, addresses: Sequence[str]) -> None:
    """Raises DeliveryError unless the server took the message for every address. No one who has it is tried again."""
    server = _Server.parse(os.environ.get(VARIABLE, "").strip())
    pending = everyone = list(addresses)
    refused: dict[str, _Refusal] = {}
    for pause in (0, *PAUSES):
        time.sleep(pause)
        refused = {to: why for to, why in refused.items() if to not in pending} | _try(server, message, pending)
        if not (pending := [to for to, why in refused.items() if why.temporary]):
            break
    if refused:
        reached = [to for to in everyone if to not in refused]
        raise Refused(server.redacted(_failure_text(server, refused, reached)), reached)


def _failure_text(server: _Server, refused: Mapping[str, _Refusal], reached: Sequence[str]) -> str:
    alike = defaultdict(list)
    for to, why in refused.items():
        alike[f"{why.reason} (tried {1 + len(PAUSES)} times)" if why.temporary else why.reason].append(to)
    failures = "; ".join(f"for {', '.join(names)}, {reason}" for reason, names in alike.items())
    return f"at {server.host}:{server.port}, {failures}." + (
        f" It was sent to {', '.join(reached)}." if reached else ""
    )


def _try(server: _Server, message: EmailMessage, recipients: Sequence[str]) -> dict[str, _Refusal]:
    """Who did not get the message, and why."""
    try:
        return {to: _Refusal.of_reply(*reply) for to, reply in _transmit(server, message, recipients).items()}
    except smtplib.SMTPRecipientsRefused as error:
        # After a 421 the server hangs up, and those that it had accepted get nothing either.
        *_, last = error.recipients.values()
        return {to: _Refusal.of_reply(*error.recipients.get(to, last)) for to in recipients}
    except smtplib.SMTPResponseException as error:
        why = _Refusal.of_reply(error.smtp_code, error.smtp_error)
    except ssl.SSLCertVerificationError as error:
        cure = "To trust a private authority, set SSL_CERT_FILE"
        why = _Refusal(f"the server's certificate was refused ({error.verify_message}). {cure}", temporary=False)
    except (smtplib.SMTPServerDisconnected, ssl.SSLEOFError) as error:
        why = _Refusal(f"the connection was lost ({error})", temporary=True)
    except ssl.SSLError as error:
        why = _Refusal(f"TLS failed ({error.reason}). Use smtps:// only for a port that starts in TLS", temporary=False)
    except smtplib.SMTPException as error:
        why = _Refusal(str(error).rstrip("."), temporary=False)
    except OSError as error:
        why = _Refusal(f"the server could not be reached ({error.strerror or error})", temporary=True)
    return dict.fromkeys(recipients, why)


def _transmit(server: _Server, message: EmailMessage, recipients: Sequence[str]) -> Mapping[str, tuple[int, bytes]]:
    context = ssl.create_default_context()  # smtplib's own verifies nothing.
    with closing(
        smtplib.SMTP_SSL(server.host, server.port, timeout=server.timeout, context=context)
        if server.implicit_tls
        else smtplib.SMTP(server.host, server.port, timeout=server.timeout)
    ) as smtp:
        smtp.ehlo_or_helo_if_needed()
        if server.starttls and smtp.has_extn("starttls"):
            smtp.starttls(context=context)
            smtp.ehlo_or_helo_if_needed()
        elif server.starttls and not server.is_loopback:
            raise smtplib.SMTPException(_NO_TLS)
        if server.user:
            _log_in(smtp, server)
        refused = smtp.send_message(message, message["From"].addresses[0].addr_spec, recipients)
        with suppress(OSError):  # The message has been accepted.
            smtp.quit()
        return refused


def _log_in(smtp: smtplib.SMTP, server: _Server) -> None:
    if (server.user + server.password).isascii():
        smtp.login(server.user, server.password)
    elif (reply := smtp.docmd("AUTH", f"PLAIN {server.plain_login}"))[0] != 235:  # `login` takes only ASCII.
        raise smtplib.SMTPAuthenticationError(*reply)
