"""Settings for the broker: how to reach one, and how the daemon's own is run."""

import ssl
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, NoReturn

from pydantic import AfterValidator, Field, SecretStr

from daemon.config.fields import Folder, Port, Section
from daemon.errors import SetupError
from sensors.address import DEFAULT_PORT, LOOPBACK, TLS_PORT, Address

_WEBSOCKET_PORT = 9001
OptionalPort = Annotated[int, Field(ge=0, le=65535)]  # 0 opens none


def _url(text: str) -> str:
    Address.parse(text)
    return text


class BrokerConfig(Section):
    url: Annotated[str, AfterValidator(_url)] | None = Field(None, repr=False)
    username: str | None = None
    password: SecretStr | None = None
    password_file: Folder | None = None
    ca_file: Folder | None = None
    cert_file: Folder | None = None
    key_file: Folder | None = None
    embedded_port: Port = DEFAULT_PORT
    lan: bool = False
    require: Literal["password", "tls", "certificate"] = "password"
    tls_port: OptionalPort | None = None
    websocket_port: OptionalPort | None = None

    @property
    def lan_ports(self) -> dict[str, int]:
        """By their settings' names. Beside an unusual plain port, the others follow it."""
        plain = self.embedded_port
        usual = (TLS_PORT, _WEBSOCKET_PORT) if plain == DEFAULT_PORT else (plain + 1, plain + 2)
        tls, websocket = (
            other % 2**16 if own is None else own
            for own, other in zip((self.tls_port, self.websocket_port), usual, strict=True)
        )
        return {"embedded_port": plain, "tls_port": tls, "websocket_port": websocket}

    @property
    def address(self) -> Address:
        """It reads the files that the settings name."""
        named = Address.parse(self.url) if self.url else Address(LOOPBACK, self.embedded_port)
        if self.url and not named.is_tls and (self.ca_file or self.cert_file or self.key_file):
            raise SetupError("certificates are for TLS, so start the broker's address with mqtts://")
        username, password = named.username or self.username, named.password or self._password()
        if self.url and password and not username:
            raise SetupError("the broker's password needs broker.username beside it")
        return replace(
            named, username=username, password=password, trust=self._trust() if named.is_tls else None
        )

    def _password(self) -> str | None:
        if not self.password_file:
            return self.password.get_secret_value() if self.password else None
        if self.password:
            raise SetupError("give broker.password or broker.password_file, and not both")
        try:
            text = _readable("password_file", self.password_file).read_text("utf-8-sig")
            lines = [line for line in text.split("\n") if line.strip()]
        except UnicodeError:
            lines = []
        if len(lines) != 1 or "\0" in lines[0]:
            raise SetupError(f"{self.password_file} must hold the password alone, on one line of UTF-8")
        if lines[0] != lines[0].strip():
            fix = "remove it, or give such a password as broker.password"
            raise SetupError(f"the password in {self.password_file} starts or ends with a space; {fix}")
        return lines[0]

    def _trust(self) -> ssl.SSLContext:
        """The broker's certificate and name are always verified."""
        ca, certificate, key = (
            _readable(name, path) if (path := getattr(self, name)) else None
            for name in ("ca_file", "cert_file", "key_file")
        )
        if key and not certificate:
            raise SetupError("broker.key_file needs broker.cert_file beside it")
        try:
            context = ssl.create_default_context(cafile=ca)
        except ssl.SSLError:
            raise SetupError(f"broker.ca_file: {ca} holds no certificate in PEM form") from None
        try:
            if certificate:
                context.load_cert_chain(certificate, key, _no_passphrase)
        except ssl.SSLError:
            where = f"{certificate} and {key} are" if key else f"{certificate} is"
            raise SetupError(
                f"broker.cert_file: {where} not a certificate with its key, in PEM form"
            ) from None
        return context


def _readable(setting: str, path: Path) -> Path:
    try:
        path.open("rb").close()
    except OSError as error:
        # Its name is left out, in case the secret itself was given in its place.
        raise SetupError(f"the file that broker.{setting} names cannot be read: {error.strerror}") from None
    return path


def _no_passphrase() -> NoReturn:
    raise SetupError("the client's key has a passphrase, which nobody is there to type; save it without one")
