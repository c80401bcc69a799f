"""`krmkit build` prints what Flux applies."""

from tests.live.team import pods
from tests.live.test_decryption import secret
from tests.plan_addons.harness import make, stream, write
from tests.rigs.apiserver import load_objects
from tests.rigs.tools import run

TRACKING = ("kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace")


def repository(tenant):
    def config_map(name, **fields):
        return [make("v1", "ConfigMap", name, **fields)]

    here = {"targetNamespace": tenant.namespace}
    scale = {"target": {"kind": "Deployment"}, "patch": "- {op: add, path: /spec/replicas, value: '${COUNT}'}"}
    variables = {
        "substitute": {"NAME": "inline"},
        "substituteFrom": [
            {"kind": "ConfigMap", "name": "settings"},
            {"kind": "Secret", "name": "hidden"},
        ],
    }
    web = here | {
        "namePrefix": "flux-",
        "images": [{"name": "addon", "newName": "mirror/addon", "newTag": "2"}],
        "patches": [scale],
        "components": ["../../components/extra"],
        "commonMetadata": {"labels": {"addon": "common"}, "annotations": {"note": "${NAME}"}},
        "postBuild": variables,
    }
    return {
        "cluster/sync.yaml": [tenant.source(), tenant.unit("root", "./cluster")],
        "cluster/units.yaml": [tenant.unit("web", "./apps/web", **web), tenant.unit("loose", "./apps/loose", **here)],
        "cluster/settings.yaml": [
            *config_map(
                "settings", namespace=tenant.namespace, data={"NAME": "a", "COUNT": "3", "HOST": "a.example\n"}
            ),
            secret("hidden", tenant.namespace, stringData={"HOST": "b.example", "ZONE": "eu"}),
        ],
        "apps/web/kustomization.yaml": [
            {"resources": ["all.yaml"], "configMapGenerator": [{"name": "made", "literals": ["zone=${ZONE^^}"]}]}
        ],
        "apps/web/all.yaml": [
            pods("shop", None, "1"),
            *config_map("values", data={"url": "${NAME}.${HOST}", "level": "${LEVEL:=info}", "kept": "$${HOME}"}),
            *config_map("script", labels={"kustomize.toolkit.fluxcd.io/substitute": "disabled"}, data={"a": "${B}"}),
        ],
        "components/extra/kustomization.yaml": [{"kind": "Component", "resources": ["extra.yaml"]}],
        "components/extra/extra.yaml": [make("v1", "ServiceAccount", "extra")],
        "apps/loose/a.yaml": config_map("unfilled", data={"name": "${NAME}"}),
        "apps/loose/list.yaml": [{"apiVersion": "v1", "kind": "List", "items": config_map("listed")}],
        "apps/loose/deep/b.yml": config_map("deep"),
        "apps/loose/own/kustomization.yaml": [{"resources": ["c.yaml"], "nameSuffix": "-own"}],
        "apps/loose/own/c.yaml": config_map("c"),
        "apps/loose/own/unlisted.yaml": config_map("unlisted"),
        "apps/loose/ignored.yaml": config_map("ignored"),
        "apps/loose/local.yaml": config_map("local", annotations={"config.kubernetes.io/local-config": "true"}),
        "apps/loose/notes.txt": stream(config_map("text")),
        ".sourceignore": "ignored.yaml\n",
    }


def content(obj):
    """Return the object without what the server and Flux add to track it."""
    metadata = obj["metadata"]
    labels = {key: value for key, value in metadata.get("labels", {}).items() if key not in TRACKING}
    annotations = {key: value for key, value in metadata.get("annotations", {}).items() if "requestedAt" not in key}
    return obj | {"metadata": (labels, annotations), "status": None}


def as_created(server, obj):
    """Return the object with the server's defaults, and with nothing of the stored one."""
    twin = obj | {"metadata": obj["metadata"] | {"name": f"{obj['metadata']['name']}-twin"}}
    return server.apply(twin, dry_run=True)


def inventory_id(obj):
    group = obj["apiVersion"].rpartition("/")[0]
    return "_".join([obj["metadata"]["namespace"], obj["metadata"]["name"], group, obj["kind"]])


def test_build_prints_the_objects_that_flux_applies(tenant):
    write(tenant.folder, repository(tenant))
    tenant.push()
    tenant.server.apply(tenant.unit("root", "./cluster"))
    tenant.attempt("root")
    assert [tenant.attempt(name)["reason"] for name in ("root", "web", "loose")] == ["ReconciliationSucceeded"] * 3

    printed = load_objects(run("krmkit", "build", tenant.folder, "--entry", "cluster").stdout)
    applied = [entry["id"] for unit in tenant.units().values() for entry in unit["status"]["inventory"]["entries"]]
    assert sorted(map(inventory_id, printed)) == sorted(applied)
    for obj in printed:
        assert content(as_created(tenant.server, obj)) == content(tenant.server.get(obj))
    assert tenant.get("ConfigMap", "flux-values")["data"] == {
        "url": "inline.b.example",
        "level": "info",
        "kept": "${HOME}",
    }
    assert tenant.get("Deployment", "flux-shop", "apps/v1")["spec"]["replicas"] == 3
