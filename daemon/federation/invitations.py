"""Who may join a coordinator. An invitation holds a site's key, and the coordinator's authority."""

import json
from pathlib import Path
from typing import Literal

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from pydantic import BaseModel, Field

from daemon.certificates import Credential
from daemon.config.fields import Name
from daemon.errors import SetupError
from daemon.mqtt.authority import Authority
from daemon.store import store, stored_value
from sensors.files.saving import new_file

_MOST_BYTES = 100_000


class Invitation(BaseModel):
    format: Literal[1] = 1
    name: Name
    authority: str
    credential: str = Field(repr=False)

    @classmethod
    def read(cls, path: Path) -> "Invitation":
        try:
            with path.open(encoding="utf-8-sig") as file:
                invitation = cls.model_validate_json(file.read(_MOST_BYTES))
            x509.load_pem_x509_certificate(invitation.authority.encode())
            Credential.read(invitation.credential.encode())
        except (OSError, ValueError, TypeError):
            raise SetupError(f"{path} is not an invitation as `fusionnet federate invite` wrote it") from None
        return invitation


class Invitations:
    """The coordinator's. Its authority is apart from the broker's."""

    def __init__(self, installation: Path) -> None:
        self._folder = installation / "federation"
        self._path = self._folder / "sites.json"

    def invite(self, name: str, out: Path, force: bool) -> None:
        """It takes the place of an earlier invitation of that name."""
        authority = Authority(self._folder)
        invitation = Invitation(
            name=name, authority=authority.public_pem, credential=authority.for_client(name)
        )
        key = Credential.read(invitation.credential.encode()).key.public_key()
        public = key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        with new_file(out, force, private=True) as file:
            file.write(invitation.model_dump_json(indent=2).encode())
        store(self._path, json.dumps(self._stored() | {name: public.decode()}, indent=2) + "\n")

    def public_keys(self) -> dict[str, bytes]:
        return {name: key.encode() for name, key in self._stored().items()}

    def certificate(self) -> Path:
        store(path := self._folder / "coordinator.pem", Authority(self._folder).for_broker([]))
        return path

    def _stored(self) -> dict[str, str]:
        return stored_value(self._path, dict[Name, str], {}, "invite the sites again")
