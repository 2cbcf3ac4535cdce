"""The certificate that lets a phone's browser give up its camera. Nobody vouches for it but ourselves."""

import socket
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from daemon.errors import SetupError
from daemon.store import store

_LIFE = timedelta(days=800)  # Apple's systems refuse more than 825


def tls_context(folder: Path, addresses: list[str]) -> tuple[ssl.SSLContext, str]:
    """With the certificate's fingerprint. It is kept, since a browser warns again of each new one."""
    path, context = folder / "page-certificate.pem", ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        if not path.exists() or _read(path).not_valid_after_utc < datetime.now(UTC):
            store(path, _made(addresses))
        context.load_cert_chain(path)
        return context, _read(path).fingerprint(hashes.SHA256()).hex(":").upper()
    except (OSError, ValueError) as error:
        raise SetupError(f"{path} is no usable certificate and key; delete it to get a new one") from error


def _read(path: Path) -> x509.Certificate:
    return x509.load_pem_x509_certificate(path.read_bytes())


def _made(addresses: list[str]) -> str:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    title = f"DeepFusionNet on {socket.gethostname()[:40]}"
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, title)])
    hosts = [x509.DNSName("localhost"), *(x509.IPAddress(IPv4Address(one)) for one in addresses)]
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _LIFE)
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (certificate.public_bytes(pem) + secret).decode()
