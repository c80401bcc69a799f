"""Builds the kustomizations and charts among the paths of `render` and `graph`."""

import os

from krm_sdk import KrmError, Location
from krmkit.files import kustomization_in, read_bytes
from krmkit.root import Root, tenant_root

from .builds import Build, BuildRequest, Decrypter, HelmSettings, Options, RunSteps
from .charts.build import build_chart
from .charts.staging import VALUES_FILE, is_encrypted_values
from .kustomize.build import build_kustomization
from .programs import build_pool


def build_all(
    jobs: list[BuildRequest], helm: HelmSettings, decrypter: Decrypter, run_steps: RunSteps, at_once: int | None
) -> list[Build | KrmError]:
    def attempt(job: BuildRequest) -> Build | KrmError:
        try:
            return _build(job, helm, decrypter, run_steps)
        except KrmError as error:
            return error

    with build_pool(at_once) as pool:
        return list(pool.map(attempt, jobs))


def _build(job: BuildRequest, helm: HelmSettings, decrypter: Decrypter, run_steps: RunSteps) -> Build:
    root, is_tenant = Root(job.folder), tenant_root(job.folder) is not None
    options = Options(
        # Outside git, nothing says where the repository ends.
        root=root if is_tenant or os.path.lexists(os.path.join(root.path, ".git")) else None,
        named_files=() if is_tenant else helm.values,
        fetches=True,
        runs_helm=helm.is_enabled,
        decrypter=decrypter,
        run_steps=run_steps,
        loads_within=root if job.is_subfolder else None,
        kube_version=helm.kube_version,
        api_versions=helm.api_versions,
    )
    if kustomization_in(job.folder):
        return build_kustomization([job.folder], options, generators=job.generators)
    build = build_chart(job.folder, options, helm)
    for name in sorted(os.listdir(job.folder)) if not helm.values else ():
        path = os.path.join(job.folder, name)
        if name != VALUES_FILE and name.endswith((".yaml", ".yml")) and is_encrypted_values(read_bytes(path)):
            problem = "Helm is not given this encrypted file; if it holds values, name it with --helm-values"
            build.warnings.warning(problem, Location(file=path))
    return build
