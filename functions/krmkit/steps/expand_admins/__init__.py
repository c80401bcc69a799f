"""expand-admins: administrator lists become bindings that grant exactly what was meant."""

from functools import partial

from msgspec import UNSET

from krm_sdk import KrmError, ResourceList
from krmkit.access.grants import LazyLocation
from krmkit.kube.marks import consume
from krmkit.steps.engine.caller import NO_INPUT
from krmkit.steps.engine.contract import Implementation
from krmkit.steps.engine.step import Step

from .bindings import make_bindings
from .configure import require_configurable
from .declared_providers import Providers
from .input_lists import find_sources, read_sources
from .inputs import find_providers, read_inputs
from .logins import configure_or_check_logins
from .other_steps import OtherSteps
from .own_lists import read_administrators, read_grants
from .rbac_manager import service_accounts
from .review import review_providers, review_stand_ins, review_subjects
from .spec import Spec
from .templates import fill

__all__ = ["IMPLEMENTATION"]

EXAMPLE = """\
apiVersion: krmkit.dev/v1
kind: ExpandAdmins
metadata:
  name: admins
spec:
  administrators: [admin@example.com]
  grants:
  - clusterRole: edit
    namespaces: [team-a]
    subjects: [{group: devs}, {serviceAccount: ci/deployer}]
"""


def run(resources: ResourceList, spec: Spec, step: Step) -> None:
    results = resources.results
    at = LazyLocation(step.at)
    cluster = spec.cluster and step.expand(spec.cluster, step.at("cluster"))
    filled = partial(fill, step=step, cluster=cluster)
    spec = filled(spec, at)
    if step.caller.gives_no_input:
        _refuse_what_needs_input(spec, step)
    inputs = read_inputs(step, cluster)
    if spec.configure_api_server:
        require_configurable(inputs.access, step.at("configureAPIServer"))
    sources = find_sources(inputs.access.objects, spec, at, results)
    providers = Providers(spec, find_providers(inputs, step, results), at.at("providers"), results)
    other_steps = OtherSteps(resources, step)

    taken = read_sources(sources, providers, inputs.namespaces, filled, other_steps, results)
    grants = [
        *read_administrators(spec, step.name, at, providers, results),
        *read_grants(spec, step.name, at, providers, inputs.namespaces, results),
        *taken.grants,
    ]
    if not (grants or sources or spec.grants is not UNSET or spec.configure_api_server or results.failed):
        problem = (
            "there is no list to expand; give administrators or grants, or add a Kyma Runtime or an RBACDefinition"
        )
        raise KrmError(f"{problem} to the input (`grants: []` removes all that this step made)", at)
    review_subjects(grants, providers.all, set(spec.allow_everyone), results)
    review_providers(providers.all, grants, results)
    review_stand_ins(inputs.stand_ins, grants, results)

    generated = service_accounts(taken.accounts, resources.items, step, results)
    generated += make_bindings(grants, step, results, per_subject=spec.binding_per_subject)
    if not results.failed:
        configure_or_check_logins(resources, spec, step, inputs, providers, grants)
    if not results.failed:
        other_steps.check_replacement(grants, generated, spec.sources)
        step.publish(resources, generated)
        for definition in taken.definitions:
            consume(definition)


def _refuse_what_needs_input(spec: Spec, step: Step) -> None:
    for index, provider in enumerate(spec.providers):
        if provider.leaves_names_to_input:
            problem = f"a provider with no usernamePrefix, usernameClaim or rules {NO_INPUT}"
            raise KrmError(problem, step.at("providers", index))
    for index, grant in enumerate(spec.grants or ()):
        if grant.namespace_selector is not None:
            raise KrmError(f"a namespaceSelector {NO_INPUT}", step.at("grants", index, "namespaceSelector"))


IMPLEMENTATION = Implementation(Spec, run, EXAMPLE, keeps_inventory=True)
