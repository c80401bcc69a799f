"""Stands in for cert-manager, trust-manager and the kubelet, sharing no code with the functions."""

from tests.rigs import pki
from tests.trust.harness import container_of, one

_USAGES = {"client auth": pki.CLIENT, "server auth": pki.SERVER}


class Cluster:
    """One namespace. A Certificate is issued again, with a new key, when its spec changes."""

    def __init__(self):
        self.identities, self.files, self._specs, self._tops = {}, {}, {}, {}

    def apply(self, objects):
        self.objects = objects
        self.issue_all()
        for each in objects:
            if each["kind"] == "Bundle":
                sources = [source["secret"] for source in each["spec"]["sources"]]
                text = "".join(self.files["secret", source["name"]][source["key"]] for source in sources)
                self.files["configMap", each["metadata"]["name"]] = {each["spec"]["target"]["configMap"]["key"]: text}

    def issue_all(self):
        for each in self.objects:
            if each["kind"] == "Certificate":
                self._issue(each["spec"])

    def flags(self, workload):
        return dict(word[2:].split("=", 1) for word in container_of(self.objects, workload)["args"])

    def read(self, workload, flag):
        """The content of the file that a flag names."""
        folder, _, key = self.flags(workload)[flag].rpartition("/")
        (mount,) = [
            each for each in container_of(self.objects, workload)["volumeMounts"] if each["mountPath"] == folder
        ]
        volumes = one(self.objects, "Deployment", workload)["spec"]["template"]["spec"]["volumes"]
        (volume,) = [each for each in volumes if each["name"] == mount["name"]]
        if "secret" in volume:
            return self.files["secret", volume["secret"]["secretName"]][key]
        return self.files["configMap", volume["configMap"]["name"]][key]

    def _issue(self, spec):
        name = spec["secretName"]
        if self._specs.get(name) == spec:
            return
        issuer = one(self.objects, spec["issuerRef"].get("kind", "Issuer"), spec["issuerRef"]["name"])["spec"]
        signer, chain = None, ()
        if "ca" in issuer:
            parent = issuer["ca"]["secretName"]
            (above,) = [each for each in self.objects if each.get("spec", {}).get("secretName") == parent]
            self._issue(above["spec"])
            signer = self.identities[parent]
            chain = () if self._tops[parent] is signer else (signer, *signer.chain)
        usages = [_USAGES[usage] for usage in spec.get("usages", []) if usage in _USAGES]
        make = pki.make_ca if spec.get("isCA") else pki.make_leaf
        identity = make(spec["commonName"], issuer=signer, usages=usages).with_chain(*chain)
        self.identities[name], self._specs[name] = identity, spec
        self._tops[name] = self._tops[parent] if signer else identity
        self.files["secret", name] = {
            "tls.crt": pki.bundle(identity, *chain),
            "tls.key": identity.key_pem,
            "ca.crt": self._tops[name].cert_pem,
        }
