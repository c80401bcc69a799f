"""Runs inject-cidrs in process, and reads its output with an independent parser."""

import base64
import json
from dataclasses import dataclass
from types import SimpleNamespace

import yaml

from krm_sdk import KubeObject, ResourceList, Results, dump_objects, parse_objects, run
from krmkit.model.cluster import Cluster, Repository
from krmkit.model.resource import Resource
from krmkit.root import Root
from krmkit.rules.runner import run_rules
from krmkit.steps.engine.declarations import read_steps
from krmkit.steps.engine.pipeline import as_function
from tests.harness import Printed
from tests.rigs.apiserver import load_objects

POD4, POD6 = "10.32.0.0/14", "fd00:10:32::/56"
SVC4, SVC6 = "10.128.0.0/16", "fd00:10:128::/112"
DNS4, DNS6 = "10.128.0.10", "fd00:10:128::a"


@dataclass(frozen=True)
class Mix:
    name: str
    families: tuple

    def pick(self, ipv4, ipv6):
        return [ipv4 if family == 4 else ipv6 for family in self.families]

    def join(self, ipv4, ipv6):
        return ",".join(self.pick(ipv4, ipv6))

    @property
    def spec(self):
        return {"pods": self.pick(POD4, POD6), "services": self.pick(SVC4, SVC6), "endpoint": "api.example.com:8443"}

    def when(self, *, v4=(), v6=(), only6=(), dual=()):
        """The expectations that hold for this mix."""
        holds = [4 in self.families, 6 in self.families, self.families == (6,), len(self.families) == 2]
        return {
            k: v for on, part in zip(holds, (v4, v6, only6, dual), strict=True) if on for k, v in dict(part).items()
        }


V4, DUAL, DUAL6, V6 = MIXES = [Mix("ipv4", (4,)), Mix("dual", (4, 6)), Mix("dual6", (6, 4)), Mix("ipv6", (6,))]


@dataclass
class Outcome(Printed):
    before: str

    @property
    def objects(self):
        assert self.errors == []
        return load_objects(self.text)

    @property
    def found(self):
        """The rule and the field of each finding."""
        rules = ((result.tags.get("rule", ""), result.location.field) for result in self.results)
        return [(rule.removeprefix("networks/"), field) for rule, field in rules if rule]

    @property
    def changes(self):
        """Each setting that differs, by the last key of its path; None if it is gone."""
        assert self.errors == []
        found = {}
        for old, new in zip(self.before.split("\n---\n"), self.text.split("\n---\n"), strict=True):
            if old != new:
                old, new = (dict(_settings(load_objects(text), ())) for text in (old, new))
                for path in old | new:
                    if old.get(path) != new.get(path):
                        key = path[-1]
                        assert found.setdefault(key, new.get(path)) == new.get(path), f"{key} has two values"
        return found


def inject(text, spec=None, **more):
    config = {"apiVersion": "krmkit.dev/v1", "kind": "InjectCIDRs", "metadata": {"name": "t"}}
    text = text if isinstance(text, str) else dump(*text)
    output = run(as_function, ResourceList(parse_objects(text), KubeObject(config | {"spec": (spec or {}) | more})))
    outcome = Outcome(dump_objects(output.items), output.results, before=text)
    assert not any("internal error" in line for line in outcome.errors), outcome.errors
    return outcome


def checked(items, spec=None):
    """As `krmkit check` runs it. Gives the outcome, with the items as its edits would leave them, and the coverage."""
    items = [item if isinstance(item, KubeObject) else KubeObject.parse(dump(item)) for item in items]
    step = read_steps(
        [(KubeObject(obj("krmkit.dev/v1", "InjectCIDRs", "t", spec=(spec or {}) | {"mode": "check"})), "")]
    )
    cluster = Cluster("t", [Resource(item, item.source) for item in items], settings=step[0].config)
    cluster.repository = Repository(root=Root("."), is_own_url=lambda _: True)
    before, found = dump_objects(items), run_rules(cluster, ["networks"])
    assert dump_objects(items) == before
    for finding in found.findings:
        if finding.edit:
            finding.resource.item.become(finding.edit.corrected)
    gaps = {gap.subject: gap.why for gap in found.gaps}
    coverage = SimpleNamespace(gaps=gaps, addons=cluster.checked.get("networks", set()))
    return Outcome(
        dump_objects(items), Results(finding.to_result() for finding in found.findings), before=before
    ), coverage


def in_file(path, value):
    """A file beside the manifests, as `krmkit check` lists it."""
    return KubeObject.parse(value if isinstance(value, str) else dump(value), source=path).as_local_config()


def refusal(text, spec=None, *, rule=None, **more):
    """The one error of a run that must fail and leave its input alone, and that must be of any `rule` given."""
    outcome = inject(text, spec, **more)
    assert outcome.text == outcome.before
    assert outcome.lines("info") == []
    (error,) = outcome.errors
    assert rule is None or [one.tags["rule"] for one in outcome.results if str(one) == error] == [f"networks/{rule}"]
    return error


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):
    """Writes embedded files as people do."""


_Dumper.add_representer(
    str, lambda d, text: d.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)
)


def dump(*objects):
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, width=1000)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def obj(api_version, kind, name, *, meta=(), **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **dict(meta)}, **fields}


def config_map(name, data, **options):
    return obj("v1", "ConfigMap", name, data=data, **options)


def workload(image, *, name="addon", env=(), mounts=None, meta=(), **container):
    container = {"name": "main", "image": image, **container}
    pod = {"containers": [container]}
    if env:
        container["env"] = [{"name": k, "value" if isinstance(v, str) else "valueFrom": v} for k, v in env.items()]
    if mounts:
        container["volumeMounts"] = [{"name": "config", "mountPath": "/config"}]
        pod["volumes"] = [{"name": "config", "configMap": {"name": mounts}}]
    labels = {"app": name}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": dict(labels)}, "spec": pod}}
    return obj("apps/v1", "DaemonSet", name, meta=meta, spec=spec)


def flannel(meta=(), config_meta=(), **conf):
    conf = json.dumps({"Network": "10.244.0.0/16", "Backend": {"Type": "vxlan"}} | conf)
    return [
        config_map("net", {"net-conf.json": conf}, meta=config_meta or meta),
        workload("ghcr.io/flannel-io/flannel:v1", mounts="net", meta=meta),
    ]


def capi(name="c1", pods=(POD4,), services=(SVC4,), **options):
    network = {"pods": {"cidrBlocks": list(pods)}, "services": {"cidrBlocks": list(services)}}
    return obj("cluster.x-k8s.io/v1beta1", "Cluster", name, spec={"clusterNetwork": network}, **options)


_EMBEDDED = (
    "net-conf.json",
    "cni_network_config",
    "config",
    "config.conf",
    "kubeconfig.conf",
    "values",
    "valuesTemplate",
    "valuesContent",
    "values.yaml",
)


def _settings(value, path):
    key = path[-1] if path else None
    if isinstance(value, str) and (key in _EMBEDDED or str(key).startswith("antrea-")):
        value = yaml.safe_load(value)
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _settings(each, (*path, name))
    elif key == "env":
        yield from (((*path, each["name"]), each.get("value")) for each in value)
    elif key in ("args", "command"):
        for number, word in enumerate(value):
            flag, equals, text = word.partition("=")
            if equals:
                yield (*path, flag), text
            else:
                yield (*path, value[number - 1] if number and value[number - 1][0] == "-" else word), word
    elif key != "ipPools" and isinstance(value, list) and any(isinstance(each, dict) for each in value):
        for number, each in enumerate(value):
            yield from _settings(each, (*path, number))
    else:
        yield path, value
