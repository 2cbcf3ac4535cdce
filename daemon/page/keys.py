"""The page's tokens, and whether it is shared with the network."""

import secrets
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from daemon.store import Kept

Role = Literal["operator", "sensor", "feed"]
ROLES: tuple[Role, ...] = ("operator", "sensor", "feed")


class _Stored(BaseModel):
    format: Literal[1] = 1
    shared: bool = False
    tokens: dict[Role, Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{16,}$")]] = {}


class Keys:
    def __init__(self, folder: Path) -> None:
        self._kept = Kept(folder / "page.json", _Stored, "share the page again")

    @property
    def is_shared(self) -> bool:
        return self._kept.value.shared

    def allows(self, token: str, role: Role) -> bool:
        """The operator's token is good for every role."""
        known = (own for name, own in self._kept.value.tokens.items() if name in (role, "operator"))
        return token.isascii() and any(secrets.compare_digest(token, own) for own in known)

    async def token(self, role: Role) -> str:
        """Made on first use."""
        if role not in self._kept.value.tokens:
            made = {name: secrets.token_urlsafe(16) for name in ROLES}
            await self._kept.change(lambda own: own.model_copy(update={"tokens": made | own.tokens}))
        return self._kept.value.tokens[role]

    async def forget(self, *roles: Role) -> None:
        def changed(own: _Stored) -> _Stored:
            return _Stored(shared=own.shared, tokens={r: t for r, t in own.tokens.items() if r not in roles})

        await self._kept.change(changed)

    async def share(self, on: bool) -> None:
        """Stopping also ends the links that were handed out."""
        await self._kept.change(lambda own: own.model_copy(update={"shared": on}))
        if not on:
            await self.forget("operator", "sensor")
