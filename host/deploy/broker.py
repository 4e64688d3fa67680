"""A connection to a broker. Its URL can hold a password, so no message repeats it."""

import os
import ssl
import threading
from collections.abc import Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple, Self
from urllib.parse import SplitResult, unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from host.errors import FirenoseError

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_ANSWER_S = 10
_KEEPALIVE_S = 15


class Heard(NamedTuple):
    """One message from the broker."""

    topic: str
    message: bytes
    is_retained: bool  # and so of unknown age


class Broker:
    """While it is entered, what is published on `topics` arrives in `messages`. It reconnects by itself.

    It speaks MQTT 3.1.1 at QoS 0, which is all that The Things Stack does.
    """

    def __init__(self, url: str, topics: Sequence[str], ca_file: Path | None = None) -> None:
        self.messages: SimpleQueue[Heard] = SimpleQueue()
        self._topics = topics
        self._url = parts = parse_url(url)
        self._port = parts.port or _PORTS[parts.scheme]
        self._answered = threading.Event()
        self._refusal = ""
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.reconnect_delay_set(1, 5)
        if parts.username:
            password = unquote(parts.password) if parts.password else os.environ.get("FIRENOSE_MQTT_PASSWORD")
            client.username_pw_set(unquote(parts.username), password)
        if parts.scheme == "mqtts":
            client.tls_set_context(_tls_context(ca_file))
        elif ca_file:
            raise FirenoseError("--ca-file is for TLS: start the URL with mqtts://")

    @property
    def is_connected(self) -> bool:
        return self._client.is_connected()

    def publish(self, topic: str, message: bytes) -> None:
        """Never retained, and lost if the broker is away."""
        self._client.publish(topic, message)

    def __enter__(self) -> Self:
        try:
            self._client.connect(str(self._url.hostname), self._port, _KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            raise self._failure(error.verify_message, "name its CA with --ca-file") from None
        except (OSError, UnicodeError) as error:
            raise self._failure(getattr(error, "strerror", None) or "no answer", "check the URL") from None
        self._client.loop_start()
        if not self._answered.wait(_ANSWER_S) or self._refusal:
            self.__exit__()
            advice = (
                "check the user and password" if self._refusal else "check the port, and mqtt:// or mqtts://"
            )
            raise self._failure(self._refusal or "no answer", advice)
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _failure(self, cause: str, advice: str) -> FirenoseError:
        return FirenoseError(f"cannot connect to {self._url.hostname}:{self._port} ({cause}): {advice}")

    def _on_connect(self, client: Client, _data: None, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._refusal = str(reason)
        else:
            for topic in self._topics:  # one by one, since a broker may forbid some
                client.subscribe(topic)
        self._answered.set()

    def _on_message(self, _client: Client, _data: None, message: MQTTMessage) -> None:
        self.messages.put(Heard(message.topic, bytes(message.payload), message.retain))


def parse_url(url: str) -> SplitResult:
    """mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT], where the scheme may be left out."""
    try:
        parts = urlsplit(url if "://" in url else f"mqtt://{url}")
        has_more = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme in _PORTS and parts.hostname and parts.port != 0 and not has_more:
            return parts
    except ValueError:
        pass
    raise FirenoseError(
        "cannot read the broker's URL: write mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT], "
        "with any / ? # or % of the password percent-encoded"
    )


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise FirenoseError(f"cannot read a PEM certificate from {ca_file}: check --ca-file") from None
