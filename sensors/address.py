"""Where a broker is, and what a client calls itself there."""

import secrets
import socket
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

LOOPBACK, EVERY_INTERFACE = "127.0.0.1", "0.0.0.0"
DEFAULT_PORT = 1883


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Errors never quote the URL, which may hold a password."""
        form = "write mqtt://HOST or mqtt://HOST:PORT"
        try:
            parts = urlsplit(url.strip() if "://" in url else f"mqtt://{url.strip()}")
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            raise ValueError(f"the host or port is not valid; {form}") from None
        if parts.scheme != "mqtt":
            raise ValueError(f"only plain MQTT is supported; {form}")
        if not host or port == 0 or parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError(form)
        username, password = (unquote(part) if part else None for part in (parts.username, parts.password))
        return cls(host, port or DEFAULT_PORT, username, password)

    def __str__(self) -> str:
        return f"mqtt://[{self.host}]:{self.port}" if ":" in self.host else f"mqtt://{self.host}:{self.port}"


def client_id() -> str:
    """Random, so that no client evicts another; and within the 23 characters that every broker takes."""
    return f"fusionnet-{secrets.token_hex(6)}"


def free_port(preferred: int = 0) -> int:
    """A loopback port that nothing is listening on: the preferred one, if possible."""
    try:
        listener = socket.create_server((LOOPBACK, preferred))
    except OSError:
        listener = socket.create_server((LOOPBACK, 0))
    with listener:
        return int(listener.getsockname()[1])
