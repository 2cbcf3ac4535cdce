"""Makes the certificates of the page and of the broker."""

import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from ipaddress import IPv4Address
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from sensors.address import LOOPBACK

_PEM = serialization.Encoding.PEM
Use = list[tuple[x509.ExtensionType, bool]]  # extensions, and whether each is critical

AUTHORITY: Use = [
    (x509.BasicConstraints(ca=True, path_length=0), True),
    (x509.KeyUsage(False, False, False, False, False, True, True, False, False), True),  # signs certificates
]
CLIENT: Use = [(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), False)]


def server(addresses: Iterable[str]) -> Use:
    """For this computer, by its names and these addresses."""
    own = socket.gethostname().lower().removesuffix(".local")
    names = ["localhost", *[own, f"{own}.local"] * bool(re.fullmatch(r"[a-z0-9.-]+", own))]
    hosts = [*map(x509.DNSName, names), *(x509.IPAddress(IPv4Address(one)) for one in (LOOPBACK, *addresses))]
    return [
        (x509.SubjectAlternativeName(hosts), False),
        (x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False),
    ]


@dataclass(frozen=True)
class Credential:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @classmethod
    def made(
        cls, title: str, use: Use, life: tuple[datetime, datetime], issuer: "Credential | None" = None
    ) -> Self:
        """With no issuer, it signs itself."""
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name(
            [x509.NameAttribute(NameOID.COMMON_NAME, title.encode()[:64].decode(errors="ignore"))]
        )
        signer, signer_name = (issuer.key, issuer.certificate.subject) if issuer else (key, name)
        builder = x509.CertificateBuilder(
            signer_name, name, key.public_key(), x509.random_serial_number(), *life
        )
        identifiers: Use = [  # which Python 3.13 demands
            (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False),
        ]
        for extension, is_critical in (*use, *identifiers):
            builder = builder.add_extension(extension, is_critical)
        return cls(builder.sign(signer, hashes.SHA256()), key)

    @classmethod
    def read(cls, pem: bytes) -> Self:
        key = serialization.load_pem_private_key(pem, None)
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise ValueError("its key is of another kind")
        return cls(x509.load_pem_x509_certificate(pem), key)

    @property
    def public_pem(self) -> str:
        return self.certificate.public_bytes(_PEM).decode()

    @property
    def secret_pem(self) -> str:
        """The certificate, and its key."""
        secret = self.key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return self.public_pem + secret.decode()
