"""Throw-away certificates, with P-256 keys.

    root = make_ca("root")
    intermediate = make_ca("intermediate", issuer=root, path_length=0)
    client = make_leaf("alice", issuer=intermediate, groups=["devs"])
    server = make_leaf("api", issuer=root, usages=[SERVER], hosts=["127.0.0.1", "localhost"])

    root.cert_pem, root.key_pem, bundle(root, intermediate)   # text
    cert_file, key_file = client.write(tmp_path)
    client.with_chain(intermediate)          # presents, and writes, the intermediate too

For odd certificates, both makers take `key=` (re-issue or cross-sign), `usages=` (empty for no such
extension), and `expired=True`. Without `issuer` a certificate signs itself. `issue` takes raw extensions.
"""

import ipaddress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

CLIENT = ExtendedKeyUsageOID.CLIENT_AUTH
SERVER = ExtendedKeyUsageOID.SERVER_AUTH


@dataclass(frozen=True)
class Identity:
    cert: x509.Certificate
    key: ec.EllipticCurvePrivateKey
    chain: tuple["Identity", ...] = ()

    @property
    def cert_pem(self):
        return self.cert.public_bytes(serialization.Encoding.PEM).decode()

    @property
    def key_pem(self):
        return self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ).decode()

    def with_chain(self, *intermediates):
        return replace(self, chain=intermediates)

    def write(self, folder, name="tls"):
        """Write NAME.crt and NAME.key, and return their paths."""
        cert_file, key_file = Path(folder, f"{name}.crt"), Path(folder, f"{name}.key")
        cert_file.write_text(bundle(self, *self.chain))
        key_file.write_text(self.key_pem)
        return cert_file, key_file


def bundle(*identities):
    return "".join(identity.cert_pem for identity in identities)


def make_ca(name, *, path_length=None, usages=(), **options):
    extensions = [x509.BasicConstraints(ca=True, path_length=path_length), _key_usage(signs_certs=True)]
    return issue(name, extensions, usages=usages, **options)


def make_leaf(name, *, hosts=(), usages=(CLIENT,), **options):
    extensions = [x509.BasicConstraints(ca=False, path_length=None), _key_usage(signs_certs=False)]
    if hosts:
        extensions.append(x509.SubjectAlternativeName([_host(host) for host in hosts]))
    return issue(name, extensions, usages=usages, **options)


def issue(name, extensions=(), *, issuer=None, groups=(), usages=(), key=None, expired=False):
    key = key or ec.generate_private_key(ec.SECP256R1())
    signer = issuer.key if issuer else key
    organizations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    subject = x509.Name([*organizations, *([x509.NameAttribute(NameOID.COMMON_NAME, name)] if name else [])])
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=issuer.cert.subject if issuer else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
    )
    builder = builder.not_valid_before(now - timedelta(days=2))
    builder = builder.not_valid_after(now + timedelta(days=-1 if expired else 365))
    for extension in [
        *extensions,
        *([x509.ExtendedKeyUsage(list(usages))] if usages else []),
        # Python 3.13 verifies strictly, and wants both key identifiers.
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ]:
        critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
        builder = builder.add_extension(extension, critical)
    return Identity(builder.sign(signer, hashes.SHA256()), key)


def _key_usage(*, signs_certs):
    return x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=signs_certs,
        crl_sign=signs_certs,
        encipher_only=False,
        decipher_only=False,
    )


def _host(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
