"""Where a broker is, and what a client calls itself there."""

import secrets
import socket
import ssl
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import unquote, urlsplit

LOOPBACK, EVERY_INTERFACE = "127.0.0.1", "0.0.0.0"
DEFAULT_PORT, TLS_PORT = 1883, 8883


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    is_tls: bool = False
    trust: ssl.SSLContext | None = field(default=None, compare=False)  # None trusts what the system does

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Errors never quote the URL, which may hold a password."""
        form = "write mqtt://HOST or mqtt://HOST:PORT, with mqtts:// for TLS"
        try:
            parts = urlsplit(url.strip() if "://" in url else f"mqtt://{url.strip()}")
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            raise ValueError(f"the host or port is not valid; {form}") from None
        if parts.scheme not in ("mqtt", "mqtts"):
            raise ValueError(form)
        if not host or port == 0 or parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError(form)
        username, password = (unquote(part) if part else None for part in (parts.username, parts.password))
        is_tls = parts.scheme == "mqtts"
        return cls(host, port or (TLS_PORT if is_tls else DEFAULT_PORT), username, password, is_tls)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"mqtt{'s' * self.is_tls}://{host}:{self.port}"

    @property
    def tls(self) -> ssl.SSLContext | None:
        return (self.trust or _system_trust()) if self.is_tls else None


_system_trust = cache(ssl.create_default_context)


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
