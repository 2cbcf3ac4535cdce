"""The installation's own certificate authority, which vouches for its broker and for clients."""

import secrets
import socket
from datetime import UTC, datetime
from pathlib import Path

from daemon.certificates import AUTHORITY, CLIENT, Credential, server
from daemon.errors import SetupError
from daemon.store import store

# A board boots in 1970, and nobody is there to renew anything, so no date may matter.
_ALWAYS = datetime(1960, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


class Authority:
    """Made on first use."""

    def __init__(self, folder: Path) -> None:
        path = folder / "authority.pem"
        try:
            if not path.exists():
                title = f"DeepFusionNet CA {secrets.token_hex(4)}"
                store(path, Credential.made(title, AUTHORITY, _ALWAYS).secret_pem)
            self._own = Credential.read(path.read_bytes())
        except (OSError, ValueError, TypeError):
            raise SetupError(
                f"{path} cannot be read; delete it, and give each client the new ca.pem"
            ) from None
        self.public_pem = self._own.public_pem

    def for_broker(self, addresses: list[str]) -> str:
        return Credential.made(socket.gethostname(), server(addresses), _ALWAYS, self._own).secret_pem

    def for_client(self, name: str) -> str:
        return Credential.made(name, CLIENT, _ALWAYS, self._own).secret_pem
