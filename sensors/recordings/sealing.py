"""Recordings encrypted with age, which a public key can write and only the secret key can read."""

import io
import struct
import threading
from collections.abc import Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO

import pyrage
from pyrage.x25519 import Identity, Recipient

from sensors.files.errors import FileError
from sensors.files.saving import new_file

SEALED, AGE_MAGIC = ".age", b"age-encryption.org/"
_CHUNK_BYTES = 65_536  # age holds back a chunk until the next has begun
_PADDING = struct.Struct("<BQ")  # the head of an MCAP record
_PRIVATE_RECORD = 0x80  # which every reader skips
_SECRET = "AGE-SECRET-KEY-"
_MOST_KEY_BYTES = 100_000


def public_key(text: str) -> str:
    """Errors never quote it, since it may be the secret one."""
    if _SECRET in text.upper():
        raise ValueError(
            "that is the secret key, which must stay off this computer; give the public age1… one"
        )
    try:
        return str(Recipient.from_str(text.strip()))
    except pyrage.RecipientError:
        raise ValueError("give a public key that starts with age1, as `fusionnet keygen` prints it") from None


def make_key(path: Path) -> str:
    """In the form that age-keygen writes. Returns the public key."""
    key = Identity.generate()
    if path.exists():
        raise FileError(f"{path} already exists, and a key is never replaced; choose another name")
    with new_file(path, private=True) as file:
        file.write(f"# public key: {key.to_public()}\n{key}\n".encode())
    return str(key.to_public())


def read_keys(path: Path) -> list[Identity]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            words = [word for line in file.read(_MOST_KEY_BYTES).splitlines() for word in line.split()[:1]]
        if keys := [Identity.from_str(word) for word in words if word.upper().startswith(_SECRET)]:
            return keys
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeError:
        raise FileError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except pyrage.IdentityError:
        raise FileError(f"the key in {path} is cut short or mistyped") from None
    raise FileError(f"{path} holds no line that starts with {_SECRET}")


class Seal(io.BytesIO):
    """Takes an MCAP stream in pieces, and gives it back encrypted. pyrage only pulls, so it has a thread."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._taken_bytes, self._sealed = 0, io.BytesIO()
        self._pieces, self._is_hungry = SimpleQueue[bytes](), SimpleQueue[bool]()
        threading.Thread(
            target=self._encrypt, args=(list(map(Recipient.from_str, keys)),), daemon=True
        ).start()
        self._is_hungry.get()

    def tell(self) -> int:
        return self._taken_bytes + super().tell()

    def drain(self, is_last: bool = False) -> bytes:
        """Enough to decrypt all that was written, which must end with a whole record."""
        if not is_last:
            size = max(-self.tell() % _CHUNK_BYTES + 1 - _PADDING.size, 0)
            self.write(_PADDING.pack(_PRIVATE_RECORD, size) + bytes(size))
        plain = _emptied(self)
        self._taken_bytes += len(plain)
        for piece in [plain] * bool(plain) + [b""] * is_last:
            self._pieces.put(piece)
            is_hungry = self._is_hungry.get()
            assert is_hungry == bool(piece), "the encryption has stopped"
        return _emptied(self._sealed)

    def abandon(self) -> None:
        self._pieces.put(b"")

    def _encrypt(self, recipients: list[Recipient]) -> None:
        pieces, is_hungry = self._pieces, self._is_hungry

        class Source:
            piece = io.BytesIO()

            def read(self, size: int) -> bytes:
                if not (data := self.piece.read(size)):
                    is_hungry.put(True)
                    self.piece = io.BytesIO(pieces.get())
                return data or self.piece.read(size)

        try:
            pyrage.encrypt_io(Source(), self._sealed, recipients)
        finally:
            is_hungry.put(False)


def _emptied(buffer: io.BytesIO) -> bytes:
    data = buffer.getvalue()
    buffer.seek(0)
    buffer.truncate()
    return data


def unseal(path: Path, keys: list[Identity], out: BinaryIO) -> bool:
    """Writes all that can be read. Returns False if damage, and not a cut, kept some of it back."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}") from error
    with file:
        if file.read(len(AGE_MAGIC)) != AGE_MAGIC:
            raise FileError(f"{path} is not encrypted with age, or is cut short at its very start")
        file.seek(0)
        try:
            pyrage.decrypt_io(file, out, keys)
        except (pyrage.DecryptError, OSError) as error:
            if not out.tell():
                why = (
                    "was encrypted to another key"
                    if "No matching" in str(error)
                    else "is cut short or damaged at its very start"
                )
                raise FileError(f"{path} {why}") from error
            if isinstance(error, OSError) and error.errno:
                raise
            return not any(block.strip(b"\0") for block in iter(lambda: file.read(_CHUNK_BYTES), b""))
    return True
