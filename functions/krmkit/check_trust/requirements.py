"""What kube-apiserver and kube-controller-manager need of their certificates and keys, to start and to log in."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from krm_sdk import KrmError, Location, View
from krmkit.trust.certificates import Cert, File
from krmkit.trust.data_keys import Unreadable, decoded
from krmkit.trust.kubeconfigs import certificates_in, current_entry
from krmkit.trust.mounts import locate
from krmkit.trust.roles import API_SERVER, CLIENT_SIGNERS, CONTROLLER_MANAGER, Meaning, Plane, Process, Role, Use

from .connections import check_api_server, check_etcd, check_kubeadm_clients, check_pods
from .findings import Finding, about_use
from .spec import Rule
from .survey import Survey

_SIGNING = "cluster-signing-"
_SIGNER_FLAGS = [f"{_SIGNING}{name}-" for name in (*CLIENT_SIGNERS, "kubelet-serving")]
# Each certificate's flag, with its key's.
_KEY_FLAGS = {
    "tls-cert-file": "tls-private-key-file",
    "kubelet-client-certificate": "kubelet-client-key",
    "proxy-client-cert-file": "proxy-client-key-file",
    "etcd-certfile": "etcd-keyfile",
    **{f"{start}cert-file": f"{start}key-file" for start in (_SIGNING, *_SIGNER_FLAGS)},
}
_ACCOUNT_KEY_FLAGS = {
    API_SERVER: "service-account-signing-key-file",
    CONTROLLER_MANAGER: "service-account-private-key-file",
}
_ACCOUNT_BUNDLE = "service-account-key-file"
_PRIVATE_KEY_FLAGS = (*_KEY_FLAGS.values(), *_ACCOUNT_KEY_FLAGS.values())
_SERVER_BUNDLE_FLAGS = ("kubelet-certificate-authority", "etcd-cafile", "oidc-ca-file")
_SNI = "tls-sni-cert-key"
# A whole value that a later tool fills in, such as ${KEY}, {{ key }} or <path:secrets#key>.
_PLACEHOLDER = re.compile(r"\s*(\$[{(]|\{\{|<).*[})>]\s*")
_ALLOWED_NAMES = "requestheader-allowed-names"


def check_requirements(plane: Plane, survey: Survey) -> Iterator[Finding]:
    for process in plane.processes:
        if process.program in (API_SERVER, CONTROLLER_MANAGER):
            program = _Program(process, plane, survey)
            yield from program.flags()
            yield from program.key_pairs()
            yield from program.signers()
            yield from program.clients()
            yield from program.kubeconfigs()
            yield from program.named_certificates()
            yield from program.account_keys()
            if process.program == API_SERVER:
                yield from program.account_bundles()
                yield from program.server_bundles()
                yield from check_etcd(process, plane, survey.pool)
                yield from check_pods(process, plane)
                if process.container is None:
                    yield from check_kubeadm_clients(process, plane, survey.store, survey.pool)


class _Program:
    """Each method yields one kind of finding about one process. What cannot be read is another rule's to report."""

    def __init__(self, process: Process, plane: Plane, survey: Survey) -> None:
        self.process = process
        self.plane = plane
        self.survey = survey
        self.store = survey.store
        signs = process.runs_controller("csrsigning", "certificatesigningrequest-signing-controller")
        self.uses = [
            use for use in plane.uses if use.process is process and (signs or not use.flag.startswith(_SIGNING))
        ]

    def flags(self) -> Iterator[Finding]:
        given = self.process.values
        general = [flag for part in ("cert-file", "key-file") if given(flag := _SIGNING + part)]
        specific = [
            flag for start in _SIGNER_FLAGS for part in ("cert-file", "key-file") if given(flag := start + part)
        ]
        if general and specific:
            fix = "remove the former, or under kubeadm make it and its key's flag empty, and give each signer its own"
            yield self._of_flag("bad-flags", general[0], f"the program does not start with --{specific[0]} too; {fix}")
        if any(not name.strip() for name in self._allowed_names()):
            yield self._of_flag("bad-flags", _ALLOWED_NAMES, "the program does not start with an empty name; remove it")
        # kubeadm adds the other flag. With no key at all, the list is likely to show only a part of the flags.
        rule: Rule = "bad-flags" if any(map(given, _PRIVATE_KEY_FLAGS)) else "incomplete"
        for pair in _KEY_FLAGS.items() if self.process.container else ():
            for flag, other in (pair, pair[::-1]):
                if given(flag) and not given(other):
                    yield self._of_flag(rule, flag, f"this is of no use without --{other}; add that")

    def key_pairs(self) -> Iterator[Finding]:
        for use in self.uses:
            for path in self.process.values(_KEY_FLAGS.get(use.flag, ""))[-1:]:
                file = self._locate(path)
                yield from self._pair(use, file, f"--{_KEY_FLAGS[use.flag]}, {file},")

    def signers(self) -> Iterator[Finding]:
        for use in (use for use in self.uses if use.flag.startswith(_SIGNING)):
            for version in use.content.versions:
                if (count := sum(not cert.problem for cert in version)) > 1:
                    problem = (
                        f"{use.file} holds {count} certificates, and the controller manager starts only with exactly 1"
                    )
                    yield about_use("signer-file", use, f"{problem}; leave out the chain, or use a self-signed signer")
            for cert in use.content.heads:
                if not cert.can_sign or not cert.allows(
                    "client auth" if use.role is Role.CSR_SIGNER else "server auth"
                ):
                    problem = f"nothing accepts what {cert} signs: it is no CA, or its usages forbid that"
                    yield about_use("signer-file", use, f"{problem}; use a CA with cert sign and no extended usage")

    def clients(self) -> Iterator[Finding]:
        allowed = self._allowed_names()
        for use in (use for use in self.uses if use.role is Role.CLIENT):
            server = use.meaning.logs_in_to
            for cert in (cert for cert in use.content.heads if not cert.problem):
                if server is Role.FRONT_PROXY_TRUST and allowed and cert.name not in allowed:
                    problem = f"the common name of {cert} is not among --{_ALLOWED_NAMES}, so aggregated APIs refuse it"
                    fix = f"add {cert.name!r} there" if cert.name else "give it one that is"
                    yield about_use("client-name", use, f"{problem}; {fix}")
                elif not cert.name and (server is Role.CLIENT_TRUST or use.flag == "kubelet-client-certificate"):
                    yield about_use("client-name", use, f"{cert} has no common name, so it logs in as nobody; set one")
                if not cert.allows("client auth") and not (server and self.plane.used_as(server)):
                    yield about_use("client-untrusted", use, f"no server accepts {cert}; add client auth to its usages")

    def kubeconfigs(self) -> Iterator[Finding]:
        for setting in self.process.settings:
            if setting.name.endswith("kubeconfig") and setting.value:
                file = self._locate(setting.value)
                with suppress(Unreadable, KrmError):
                    for document in self.store.documents(file):
                        yield from self._kubeconfig(document, file, setting.name, posixpath.dirname(setting.value))

    def server_bundles(self) -> Iterator[Finding]:
        for flag in _SERVER_BUNDLE_FLAGS:
            for path in self.process.values(flag)[-1:]:
                if any("BEGIN CERTIFICATE" not in text for text in self._texts(self._locate(path))):
                    problem = f"{self._locate(path)} holds no PEM certificate, so the API server cannot start"
                    yield self._of_flag("bad-flags", flag, f"{problem}; point at the key that does")

    def named_certificates(self) -> Iterator[Finding]:
        for value in self.process.values(_SNI):
            cert, _, key = value.partition(":")[0].partition(",")
            file, key_file = self._locate(cert.strip()), self._locate(key.strip())
            use = Use(Meaning(Role.SERVING), file, self.store.read(file), self._place_of(_SNI), flag=_SNI)
            yield from self._pair(use, key_file, str(key_file))

    def account_keys(self) -> Iterator[Finding]:
        """The API server signs service accounts' tokens, and the controller manager those that Secrets hold."""
        flag = _ACCOUNT_KEY_FLAGS[self.process.program]
        signing = [text for path in self.process.values(flag)[-1:] for text in self._texts(self._locate(path))]
        if not signing or not self.process.runs_controller("serviceaccount-token", "serviceaccount-token-controller"):
            return
        from krmkit.trust.pem import public_keys

        keys = {key for text in signing for key in public_keys(text, private_only=True, for_tokens=True)[:1]}
        verifying = [
            self._texts(locate(path, process, self.plane.name, self.store))
            for process in self.plane.processes
            if process.program == API_SERVER
            for path in process.values(_ACCOUNT_BUNDLE)
        ]
        known = [{key for text in texts for key in public_keys(text, for_tokens=True)} for texts in verifying]
        if not keys:
            problem = "the program starts only with an RSA or ECDSA private key here, in PEM and with no password"
            yield self._of_flag("key-pair", flag, f"{problem}; replace it")
        elif verifying and all(verifying) and all(map(keys.isdisjoint, known)):
            problem = f"no --{_ACCOUNT_BUNDLE} has this key's public half, so the tokens that it signs cannot log in"
            yield self._of_flag("key-pair", flag, f"{problem}; add it there")

    def account_bundles(self) -> Iterator[Finding]:
        for file in map(self._locate, self.process.values(_ACCOUNT_BUNDLE)):
            for text in self._texts(file):
                from krmkit.trust.pem import public_keys

                if not public_keys(text, for_tokens=True):
                    problem = f"{file} holds no RSA or ECDSA key, so the program does not start"
                    yield self._of_flag("key-pair", _ACCOUNT_BUNDLE, f"{problem}; replace it")

    def _kubeconfig(self, document: View, file: File, flag: str, folder: str) -> Iterator[Finding]:
        at = self._place_of(flag)
        if (cluster := current_entry(document, "clusters", "cluster")) and not cluster.get_bool(
            "insecure-skip-tls-verify"
        ):
            authorities: Sequence[Cert] = ()
            if data := cluster.get_str("certificate-authority-data"):
                authorities = certificates_in(data, file, at, self.store)
            elif path := cluster.get_str("certificate-authority"):
                authorities = self.store.read(self._locate(posixpath.join(folder, path))).certs
            master = self.process.values("master")[-1:] if flag == "kubeconfig" else []
            url = master[0] if master else cluster.get_str("server", default="")
            client = f"{self.process.program}'s kubeconfig, {file},"
            yield from check_api_server(
                client, url, cluster.get_str("tls-server-name"), authorities, self.plane, self.survey.pool
            )
        clients = [use for use in self.uses if use.flag == flag and use.role is Role.CLIENT]
        if user := current_entry(document, "users", "user"):
            if data := user.get_str("client-key-data"):
                key_file, embedded = file, data
            elif path := user.get_str("client-key"):
                key_file, embedded = self._locate(posixpath.join(folder, path)), ""
            else:
                return
            # Where it has several users, the key must be that of one of them.
            findings = [list(self._pair(use, key_file, f"the client key in {key_file}", embedded)) for use in clients]
            yield from findings[0] if findings and all(findings) else ()

    def _pair(self, use: Use, file: File, key: str, embedded: str = "") -> Iterator[Finding]:
        """The key is `file`, or is `embedded` in it as base64. One that is kept out of the list is no finding."""
        texts = [decoded(embedded)] if embedded else self._texts(file)
        fix = "take both from one Secret, with the certificate before its chain"
        planned = [cert for cert in use.content.heads if cert.is_planned and cert.file.kind]
        if planned and (owners := self.store.planned(file)) and not texts:
            if file.key not in ("tls.key", "tls-combined.pem") or set(planned).isdisjoint(owners):
                yield about_use("key-pair", use, f"{key} will not be the key of {planned[0]}; {fix}")
        elif texts and (written := [cert for cert in use.content.heads if cert.x509 is not None]):
            from krmkit.trust.pem import public_keys, write

            keys = {found for text in texts for found in public_keys(text, private_only=True)[:1]}
            if not keys:
                yield about_use("key-pair", use, f"{key} is no PEM private key, or has a password; replace it")
            elif keys.isdisjoint(found for cert in written for found in public_keys(write(cert))):
                yield about_use("key-pair", use, f"{key} is not the key of {written[0]}; {fix}")

    def _allowed_names(self) -> list[str]:
        names = self.process.entries(_ALLOWED_NAMES)
        return [] if any("$" in name for name in names) else names

    def _of_flag(self, rule: Rule, flag: str, message: str) -> Finding:
        return Finding(rule, self.process.owner, message, self._place_of(flag), flags=(flag,))

    def _place_of(self, flag: str) -> Location:
        return next(setting.field for setting in self.process.settings if setting.name == flag).location

    def _locate(self, path: str) -> File:
        return locate(path, self.process, self.plane.name, self.store)

    def _texts(self, file: File) -> list[str]:
        return [text for text in self.store.texts(file) if not _PLACEHOLDER.fullmatch(text)]
