"""Reads X.509 as Go does. This is the only module that loads `cryptography`."""

import re
import warnings
from contextlib import suppress

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePublicKey
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    PublicFormat,
    load_pem_private_key,
    load_pem_public_key,
)

from krmkit.encoded import from_base64

from .certificates import Cert, File

_BEGIN, _END = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
_USAGES = {"1.3.6.1.5.5.7.3.1": "server auth", "1.3.6.1.5.5.7.3.2": "client auth", "2.5.29.37.0": "any"}
_MALFORMED = (ValueError, TypeError, KeyError, x509.InvalidVersion, x509.DuplicateExtension)


def read(text: str, file: File, seen: dict[bytes, Cert]) -> list[Cert | None]:
    """Return each certificate of the text, or None for a damaged one. `seen` makes equal bytes one `Cert`."""
    found: list[Cert | None] = []
    # Cluster API's CAs have serial 0, on which cryptography warns.
    with warnings.catch_warnings(action="ignore"):
        for block in text.split(_BEGIN)[1:]:
            body, end, _ = block.partition(_END)
            try:
                der = from_base64(body) if end else b""
                if der not in seen:
                    seen[der] = _describe(x509.load_der_x509_certificate(der), file)
                found.append(seen[der])
            except (*_MALFORMED, x509.UnsupportedGeneralNameType):
                found.append(None)
    # OpenSSL's own forms, which some readers of a bundle trust and Go skips.
    return found + [None] * (text.count("BEGIN TRUSTED CERTIFICATE") + text.count("BEGIN X509 CERTIFICATE"))


def is_bundle(text: str) -> bool:
    """Whether the text holds certificates, all of them whole, and no key."""
    certs = read(text, File("", "", ""), {})
    return bool(certs) and all(certs) and "PRIVATE KEY-----" not in text


def public_keys(text: str, *, private_only: bool = False, for_tokens: bool = False) -> list[bytes]:
    """The public key of each key and certificate of the text that can be read without a password.

    Service accounts' tokens take only RSA and ECDSA keys.
    """
    found = []
    for block in re.finditer(r"-----BEGIN ([A-Z ]+)-----[^-]*+(?:-(?!----)[^-]*+)*+-----END \1-----", text):
        data = block[0].encode(errors="replace")
        with suppress(*_MALFORMED, UnsupportedAlgorithm), warnings.catch_warnings(action="ignore"):
            if block[1].endswith("PRIVATE KEY"):
                # Only its public half is used, and checking an RSA key takes long.
                key = load_pem_private_key(data, None, unsafe_skip_rsa_key_validation=True).public_key()
            elif private_only:
                continue
            elif block[1] == "CERTIFICATE":
                key = x509.load_pem_x509_certificate(data).public_key()
            else:
                key = load_pem_public_key(data)
            if not for_tokens or isinstance(key, RSAPublicKey | EllipticCurvePublicKey):
                found.append(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
    return found


def write(cert: Cert) -> str:
    assert cert.x509 is not None
    return cert.x509.public_bytes(Encoding.PEM).decode()


def is_signed_by(cert: Cert, signer: Cert) -> bool | None:
    """Return whether the signature verifies, or None if its algorithm cannot be checked here."""
    assert cert.x509 is not None and signer.x509 is not None
    try:
        cert.x509.verify_directly_issued_by(signer.x509)
    except InvalidSignature:
        return False
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None if _key_type_fits(cert.x509, signer.x509) else False
    return True


def _key_type_fits(cert: x509.Certificate, signer: x509.Certificate) -> bool:
    families = ("1.2.840.113549.1.1.", "1.2.840.10045.", "1.3.101.112")  # RSA, ECDSA and Ed25519
    signature, key = cert.signature_algorithm_oid.dotted_string, signer.public_key_algorithm_oid.dotted_string
    return all(key.startswith(family) for family in families if signature.startswith(family))


def _describe(parsed: x509.Certificate, file: File) -> Cert:
    cert = Cert(_common_name(parsed.subject), file)
    cert.x509 = parsed
    cert.issuer_name = _common_name(parsed.issuer)
    # Go compares names as bytes, and `x509.Name` does not.
    fields = _elements(parsed.tbs_certificate_bytes)
    _, _, cert.issuer, _, cert.subject, key_info, *_ = fields[1:] if fields[0][0] == 0xA0 else fields
    cert.key = _elements(key_info)[1]
    may_sign, cert.hosts = True, []
    for extension in parsed.extensions:
        match extension.value:
            case x509.BasicConstraints() as constraints:
                cert.is_ca, cert.path_length = constraints.ca, constraints.path_length
            case x509.KeyUsage() as usage:
                may_sign = usage.key_cert_sign or not any(_bits(usage))
            case x509.ExtendedKeyUsage() as usages:
                cert.usages = frozenset(_USAGES.get(oid.dotted_string, "other") for oid in usages) or None
            case x509.SubjectAlternativeName() as names:
                cert.hosts = [
                    *(f"DNS:{name.lower()}" for name in names.get_values_for_type(x509.DNSName)),
                    *(f"IP:{address}" for address in names.get_values_for_type(x509.IPAddress)),
                ]
            case x509.SubjectKeyIdentifier() as identifier:
                cert.key_id = identifier.digest
            case x509.AuthorityKeyIdentifier() as authority:
                cert.issuer_key_id = authority.key_identifier or b""
    # A version 1 certificate can be an anchor, though not an intermediate.
    cert.can_sign = may_sign and (cert.is_ca or parsed.version is x509.Version.v1)
    return cert


def _bits(usage: x509.KeyUsage) -> tuple[bool, ...]:
    return (
        usage.digital_signature,
        usage.content_commitment,
        usage.key_encipherment,
        usage.data_encipherment,
        usage.key_agreement,
        usage.crl_sign,
    )


def _common_name(name: x509.Name) -> str:
    values = name.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    return str(values[-1].value) if values else ""


def _elements(sequence: bytes) -> list[bytes]:
    """Return the members of a DER sequence that cryptography has already found well formed."""

    def span(at: int) -> tuple[int, int]:
        size = sequence[at + 1]
        start = at + 2 + (size & 0x7F if size & 0x80 else 0)
        return start, start + (int.from_bytes(sequence[at + 2 : start]) if size & 0x80 else size)

    members = []
    at, end = span(0)
    while at < end:
        following = span(at)[1]
        members.append(sequence[at:following])
        at = following
    return members
