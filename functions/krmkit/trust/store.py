"""What each file holds: PEM from the list, or what cert-manager and trust-manager will put there."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from krm_sdk import KrmError, KubeObject, Location, View
from krmkit.kube.data_keys import field_of, keys_of
from krmkit.kube.references import Index
from krmkit.sops.data_keys import Unreadable, text_of

from .certificates import Cert, Content, File

CERT_MANAGER = "cert-manager.io"
TRUST_MANAGER = "trust.cert-manager.io"
DEFAULT_NAMESPACE = "cert-manager"
TRUST_NAMESPACE = "krmkit.dev/trust-namespace"
MOUNT_IT = "mount it from one, or see check-trust's spec.hostFiles"
_GROUPS = {"Certificate": CERT_MANAGER, "Issuer": CERT_MANAGER, "ClusterIssuer": CERT_MANAGER, "Bundle": TRUST_MANAGER}
_KEY_USAGES = {
    *("signing", "digital signature", "content commitment", "key encipherment", "key agreement"),
    *("data encipherment", "cert sign", "crl sign", "encipher only", "decipher only"),
}
_ISSUED_KEYS = ("tls.crt", "tls.key", "ca.crt")


class Store:
    """The certificates in each file. Bundles read from `trust_namespace`, ClusterIssuers from `cluster_namespace`."""

    def __init__(self, items: list[KubeObject], trust_namespace: str | None, cluster_namespace: str) -> None:
        self._index = Index(items)
        self.trust_namespace = trust_namespace
        self.cluster_namespace = cluster_namespace
        # Paths whose content the list does give: another file, or a field with whether it is base64.
        self.links: dict[File, File] = {}
        self.fields: dict[File, tuple[View, bool]] = {}
        self.plans: dict[KubeObject, Cert] = {}
        self._planned: dict[File, list[Cert]] = defaultdict(list)
        self._namespaces: dict[str, list[str]] = defaultdict(list)
        self._pem: dict[bytes, Cert] = {}
        self._unknown: dict[tuple[File, str], Cert] = {}
        self._contents: dict[File, Content] = {}
        for item in self.of_kind("Certificate"):
            self.plans[item] = self._describe(item)
        for item, cert in self.plans.items():
            cert.issuers = self._issuers(item, cert)
            for issued in Content(self._written(cert.file)).heads:
                if issued.x509 is not None:
                    cert.twins.append(issued)
                    issued.twins.append(cert)

    @property
    def certs(self) -> list[Cert]:
        """The certificates that have been read so far."""
        planned = (cert for certs in self._planned.values() for cert in certs)
        return [*self._pem.values(), *planned, *self._unknown.values()]

    def of_kind(self, kind: str) -> list[KubeObject]:
        return self._index.of_kind(kind, group=_GROUPS.get(kind, ""))

    def named(self, kind: str, namespace: str | None, name: str) -> list[KubeObject]:
        """Return the objects of this kind and name. A namespace of None matches any."""
        return self._index.find(kind, name, None if kind == "ClusterIssuer" else namespace, group=_GROUPS.get(kind, ""))

    def holders(self, file: File) -> list[KubeObject]:
        return self.named(file.kind, file.namespace, file.name) if file.kind in ("Secret", "ConfigMap") else []

    def read(self, file: File) -> Content:
        file = self.links.get(file, file)
        if file not in self._contents:
            self._contents[file] = Content(
                [[self.unknown(file, Unreadable("is one of its own sources", "break the loop"))]]
            )
            self._contents[file] = self._read(file)
        return self._contents[file]

    def parse(self, text: str, file: File, at: Location | None) -> list[Cert]:
        if "CERTIFICATE-----" not in text:
            return [self.unknown(file, Unreadable("holds no PEM certificate", "point at the key that does"), at)]
        from . import pem

        found = pem.read(text, file, self._pem) or [None]
        certs = [
            cert or self.unknown(file, Unreadable("holds a damaged certificate", "replace it"), at) for cert in found
        ]
        for cert in certs:
            cert.at = cert.at or at
        return certs

    def unknown(self, file: File, problem: Unreadable, at: Location | None = None) -> Cert:
        """Return the stand-in for a certificate that cannot be read."""
        return self._unknown.setdefault((file, str(problem)), Cert("", file, at, problem.problem, problem.advice))

    def mark_unknown(self, file: File, problem: Unreadable, at: Location) -> None:
        """Record that the file's content cannot be known, unless a link gives it."""
        self._contents[file] = Content([[self.unknown(file, problem, at)]], at)

    def plan(self, cert: Cert) -> Cert:
        """Record that cert-manager or kubeadm will write this certificate to its file."""
        self._planned[cert.file].append(cert)
        self._namespaces[cert.file.name].append(cert.file.namespace)
        return cert

    def planned(self, file: File) -> Sequence[Cert]:
        """The certificates that will be issued into this file's Secret, or to its path."""
        return self._planned.get(file._replace(key="tls.crt") if file.kind else file, ())

    def issued_in(self, secret: str) -> list[str]:
        """The namespaces in which a Certificate will write a Secret of this name."""
        return self._namespaces.get(secret, [])

    def provides(self, file: File) -> bool | None:
        """Return whether the file's Secret or ConfigMap will have its key, or None if the list does not say."""
        holders, bundles = self.holders(file), self.named("Bundle", None, file.name)
        targets = [key for bundle in bundles if (key := _target_key(bundle, file.kind))]
        keys = [*targets, *(_ISSUED_KEYS if self.planned(file) else ())]
        return file.key in keys or any(field_of(item, file.key) for item in holders) if holders or keys else None

    def texts(self, file: File) -> list[str]:
        """The file's text, once for each object that gives it in a readable form and not empty."""
        found = []
        for field, encoded in self._fields(self.links.get(file, file)):
            with suppress(Unreadable):
                found.append(text_of(field, encoded))
        return list(filter(None, found))

    def documents(self, file: File) -> list[View]:
        """The YAML or JSON in a file, once for each object that gives it."""
        fields = self._fields(self.links.get(file, file))
        if not fields:
            raise self._absence(file)
        documents = []
        for field, encoded in fields:
            text_of(field, encoded)
            documents.append(field.embedded(base64=encoded))
            try:
                documents[-1].keys()
            except KrmError:
                raise Unreadable("is not a YAML or JSON map", "correct it") from None
        return documents

    def signing_secret(self, issuer: KubeObject) -> File | None:
        name = issuer.get_str("spec", "ca", "secretName")
        namespace = self.cluster_namespace if issuer.kind == "ClusterIssuer" else issuer.namespace
        return File("Secret", namespace, name, "tls.crt") if name else None

    def issuers_of(self, certificate: KubeObject) -> list[KubeObject]:
        reference = certificate.at("spec", "issuerRef")
        kind = reference.get_str("kind") or "Issuer"
        if (reference.get_str("group") or CERT_MANAGER) != CERT_MANAGER or kind not in ("Issuer", "ClusterIssuer"):
            return []
        return self.named(kind, certificate.namespace, reference.get_str("name", default=""))

    def bundle_content(self, bundle: KubeObject) -> Content:
        namespace = self.trust_namespace or bundle.annotation(TRUST_NAMESPACE) or DEFAULT_NAMESPACE
        itself = File("Bundle", "", bundle.name)
        parts = []
        for source in bundle.each("spec", "sources"):
            if text := source.get_str("inLine"):
                parts.append(Content([self.parse(text, itself, source.location)], None, "PRIVATE KEY-----" in text))
            for kind, field in (("Secret", "secret"), ("ConfigMap", "configMap")):
                if name := source.get_str(field, "name"):
                    file = File(kind, namespace, name, source.get_str(field, "key", default=""))
                    parts += [self.read(part) for part in self._source_files(file)]
            if source.get_bool("useDefaultCAs") or any(source.has(key, "selector") for key in ("secret", "configMap")):
                problem = Unreadable(
                    "takes certificates from a selector or the default CAs, which can be any", "name each source"
                )
                parts.append(Content([[self.unknown(itself, problem, source.location)]]))
        certs = [cert for part in parts for cert in part.certs]
        certs = certs or [self.unknown(itself, Unreadable("has no sources", "add one"), bundle.location)]
        return Content([certs], bundle.at("spec", "sources").location, any(part.has_private_key for part in parts))

    def _source_files(self, file: File) -> list[File]:
        if file.key:
            return [file]
        keys = [key for item in self.holders(file) for key in keys_of(item)]
        keys += ["tls.crt", "ca.crt"] if self.planned(file) else []
        return [file._replace(key=key) for key in keys] or [file]

    def _read(self, file: File) -> Content:
        fields = self._fields(file)
        versions: list[Sequence[Cert]] = [*self._written(file)]
        places = [field.location for field, _ in fields]
        has_key = any("PRIVATE KEY-----" in text for text in self.texts(file))
        for cert in self.planned(file):
            if file.key in ("", "tls.crt", "tls-combined.pem", "ca.crt"):
                versions.append(self._issued(cert, file.key))
                has_key |= file.key == "tls-combined.pem"
                places += [cert.at] if cert.at else []
        for bundle in self.named("Bundle", None, file.name):
            if file.key and _target_key(bundle, file.kind) == file.key:
                content = self.bundle_content(bundle)
                versions += content.versions
                has_key |= content.has_private_key
                places += [content.at] if content.at else []
        at = places[0] if places else None
        return Content(versions or [[self.unknown(file, self._absence(file), at)]], at, has_key)

    def _fields(self, file: File) -> list[tuple[View, bool]]:
        if file in self.fields:
            return [self.fields[file]]
        return [field for item in self.holders(file) if (field := field_of(item, file.key))]

    def _written(self, file: File) -> list[list[Cert]]:
        """Return the file's PEM from each object that holds it. An empty value is cert-manager's placeholder."""
        versions = []
        for field, encoded in self._fields(file):
            try:
                if text := text_of(field, encoded):
                    versions.append(self.parse(text, file, field.location))
            except Unreadable as problem:
                versions.append([self.unknown(file, problem, field.location)])
        return versions

    def _absence(self, file: File) -> Unreadable:
        if not file.kind:
            return Unreadable("is a file that no object in the list holds", MOUNT_IT)
        if self.provides(file) is not None:
            return Unreadable("is missing or empty in its object", "correct the key")
        return Unreadable("is not in the list", "add it (as local config, if it is made elsewhere), or what issues it")

    def _describe(self, item: KubeObject) -> Cert:
        spec = item.at("spec")
        literal = re.search(r"(?i)(?:^|[,+])\s*CN=([^,+]*)", spec.get_str("literalSubject", default=""))
        file = File("Secret", item.namespace, spec.get_str("secretName", default=""), "tls.crt")
        name = literal[1] if literal else spec.get_str("commonName", default="")
        cert = Cert(name, file, spec.at("issuerRef").location)
        cert.is_ca = cert.can_sign = spec.get_bool("isCA", default=False)
        cert.usages = frozenset(spec.decode(list[str], "usages")) - _KEY_USAGES or None
        cert.hosts = [
            *(f"DNS:{name.lower()}" for name in spec.decode(list[str], "dnsNames")),
            *(f"IP:{address}" for address in spec.decode(list[str], "ipAddresses")),
        ]
        return self.plan(cert)

    def _issuers(self, item: KubeObject, cert: Cert) -> list[Cert]:
        found = []
        for issuer in self.issuers_of(item):
            if secret := self.signing_secret(issuer):
                heads = [*Content(self._written(secret)).heads, *self.planned(secret)]
                found += heads or [self.unknown(secret, self._absence(secret), issuer.at("spec", "ca").location)]
            elif issuer.has("spec", "selfSigned"):
                found.append(cert)
            else:
                problem = Unreadable("signs with a CA outside the list", "use a ca or selfSigned issuer")
                found.append(self.unknown(File(issuer.kind, issuer.namespace, issuer.name), problem, issuer.location))
        if found:
            return found
        kind = item.get_str("spec", "issuerRef", "kind") or "Issuer"
        namespace = "" if "Cluster" in kind else item.namespace
        missing = File(kind, namespace, item.get_str("spec", "issuerRef", "name", default=""))
        return [self.unknown(missing, Unreadable("is not a cert-manager issuer in the list", "add it"), cert.at)]

    def _issued(self, cert: Cert, key: str) -> list[Cert]:
        """Return what cert-manager will write to a key: the top of the chain in `ca.crt`, and the rest in `tls.crt`."""
        line, seen = [cert], {cert}
        for link in line:
            above = link.issuers
            if link.x509 is not None:
                # PEM brings its own chain, from the Secret that the Issuer signs with.
                files = (link.file._replace(key=name) for name in ("tls.crt", "ca.crt"))
                written = (other for file in files for version in self._written(file) for other in version)
                above = [other for other in written if other.subject == link.issuer]
            line += [other for other in above if other not in seen]
            seen.update(above)
        subjects = {link.subject for link in line}

        def is_top(link: Cert) -> bool:
            if link.x509 is None:
                return bool(link.problem) or link in link.issuers
            return link.issuer == link.subject or link.issuer not in subjects

        if key == "ca.crt":
            return [link for link in line if is_top(link)] or line
        roots = {link for link in line if link in link.issuers or link.issuer == link.subject}
        return [cert, *(link for link in line[1:] if link not in roots)] if key else [cert]


def _target_key(bundle: KubeObject, kind: str) -> str | None:
    field = {"Secret": "secret", "ConfigMap": "configMap"}.get(kind)
    return field and bundle.get_str("spec", "target", field, "key")
