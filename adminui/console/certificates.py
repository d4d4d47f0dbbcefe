"""A private certificate authority for mTLS between workers and pods."""

import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from agenthost.disk import write_whole

AUTHORITY_LIFE = timedelta(days=3650)
CLOCK_SKEW = timedelta(hours=1)

# The names are upstream's, so that either kind of pod takes these files. A pod's certificate cannot act as a client.
HOLDERS = {
    "console": ("agentweaver-worker", ExtendedKeyUsageOID.CLIENT_AUTH),
    "pod": ("agentweaver-agenthost", ExtendedKeyUsageOID.SERVER_AUTH),
}

_PEM = serialization.Encoding.PEM


class Unusable(Exception):
    """Its text says what is wrong with the folder, and what to do."""


@dataclass(frozen=True)
class _Pair:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    def save(self, folder: Path) -> None:
        key = self.key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        write_whole(folder / "tls.key", key)
        write_whole(folder / "tls.crt", self.certificate.public_bytes(_PEM))


def issue(folder: Path, life: timedelta) -> datetime:
    """New certificates for both sides, from the folder's authority: old and new then trust each other."""
    authority = _authority(folder)
    if authority.certificate.not_valid_after_utc < datetime.now(UTC) + life:
        ends = f"{authority.certificate.not_valid_after_utc:%Y-%m-%d}"
        raise Unusable(f"The authority ends on {ends}. Ask for fewer --days, or start a new one in an empty folder.")
    for holder, (name, usage) in HOLDERS.items():
        extensions = [x509.SubjectAlternativeName([x509.DNSName(name)]), x509.ExtendedKeyUsage([usage])]
        pair = _sign(name, life, extensions, authority)
        pair.save(folder / holder)
        write_whole(folder / holder / "ca.crt", authority.certificate.public_bytes(_PEM))
    return pair.certificate.not_valid_after_utc


def expiry(folder: Path) -> datetime | None:
    """When the certificate in this folder ends. None unless it, its key and an authority can all be loaded."""
    try:
        context = ssl.create_default_context(cafile=folder / "ca.crt")
        context.load_cert_chain(folder / "tls.crt", folder / "tls.key", password="")
        return x509.load_pem_x509_certificate((folder / "tls.crt").read_bytes()).not_valid_after_utc
    except (OSError, ValueError):
        return None


def _authority(folder: Path) -> _Pair:
    home = folder / "ca"
    if not any((folder / name).exists() for name in ("ca", *HOLDERS)):
        _sign("Warmgate pods", AUTHORITY_LIFE, [], None).save(home)
    try:
        key = serialization.load_pem_private_key((home / "tls.key").read_bytes(), None)
        certificate = x509.load_pem_x509_certificate((home / "tls.crt").read_bytes())
        if isinstance(key, ec.EllipticCurvePrivateKey) and certificate.public_key() == key.public_key():
            return _Pair(certificate, key)
    except (OSError, ValueError, TypeError):
        pass
    raise Unusable(f"{home} does not hold the authority's tls.crt and tls.key. Restore them, or use an empty folder.")


def _sign(name: str, life: timedelta, extensions: list[x509.ExtensionType], by: _Pair | None) -> _Pair:
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    signer, is_authority = by.key if by else key, by is None
    usage = x509.KeyUsage(not is_authority, False, False, False, False, is_authority, is_authority, False, False)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(by.certificate.subject if by else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(datetime.now(UTC) - CLOCK_SKEW)
        .not_valid_after(datetime.now(UTC) + life)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    return _Pair(builder.sign(signer, hashes.SHA256()), key)
