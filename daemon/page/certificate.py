"""The certificate that lets a phone's browser give up its camera. Nobody vouches for it but ourselves."""

import socket
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes

from daemon.certificates import Credential, server
from daemon.errors import SetupError
from daemon.store import store

_LIFE = timedelta(days=800)  # Apple's systems refuse more than 825
_TITLE = "DeepFusionNet on "


def tls_context(folder: Path, addresses: list[str]) -> tuple[ssl.SSLContext, str]:
    """With the certificate's fingerprint. It is kept, since a browser warns again of each new one."""
    path, context = folder / "page-certificate.pem", ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        if not path.exists() or _is_ours_and_over(_read(path)):
            store(path, _made(addresses))
        context.load_cert_chain(path)
        return context, _read(path).fingerprint(hashes.SHA256()).hex(":").upper()
    except (OSError, ValueError) as error:
        raise SetupError(f"{path} is no usable certificate and key; delete it to get a new one") from error


def _read(path: Path) -> x509.Certificate:
    return x509.load_pem_x509_certificate(path.read_bytes())


def _is_ours_and_over(certificate: x509.Certificate) -> bool:
    """The owner's own is never replaced, least of all by a clock that is wrong."""
    is_ours = certificate.subject.rfc4514_string().startswith(f"CN={_TITLE}")
    return is_ours and certificate.not_valid_after_utc < datetime.now(UTC)


def _made(addresses: list[str]) -> str:
    now = datetime.now(UTC)
    life = now - timedelta(days=1), now + _LIFE
    return Credential.made(_TITLE + socket.gethostname(), server(addresses), life).secret_pem
