"""Puts a delivery into the list: as folders where paths have effect, and otherwise one folder at a time."""

import re

from krm_sdk import KrmError, KubeObject, ResourceList, Results
from krmkit.definitions.namespaces import protection_for
from krmkit.kube import KUSTOMIZE
from krmkit.kube.grants import GRANTED_BY, granting_step, is_binding
from krmkit.kube.marks import GENERATED_BY, LOCAL_CONFIG
from krmkit.sops import has_sops_block
from krmkit.steps.engine.step import Step

from .delivery import CLUSTER, MANAGEMENT, MANAGEMENT_SECRETS, Delivery
from .inputs import PlanInputs, payload_copy
from .plan import Plan
from .spec import Spec
from .under_kustomize import refuse_stale_references, replace_sources_with_copies


def lay_out(
    delivery: Delivery, plan: Plan, spec: Spec, inputs: PlanInputs, step: Step, resources: ResourceList
) -> None:
    # Each source that a copy stands for, with its addon.
    taken: dict[KubeObject, str | None] = {item: planned.name for planned in plan.addons for item in planned.originals}
    taken |= plan.withheld | dict.fromkeys(delivery.rerouted)
    if CLUSTER in delivery.folders:
        taken |= dict.fromkeys(plan.target.objects)
    others = [item for item in plan.others if item not in taken]
    spaces = step.run.audiences.namespaces if step.run.audiences else {plan.target.namespace}
    for item in plan.others:
        if item.is_kind("Namespace", group="") and item.name in spaces:
            delivery.annotations.setdefault(item, {}).update(protection_for(item))

    if not step.caller.honours_paths:
        chosen = _emitted_folder(delivery, spec, step, resources.results)
        generated = delivery.folders.get(chosen, delivery.management)
        _annotate(others, others, delivery)
        if chosen != MANAGEMENT:
            # Nothing else may reach the cluster that this folder is for.
            rest = [item for item in inputs.visible if item not in taken and not item.is_local_config]
            taken |= dict.fromkeys(others + rest)
    elif delivery.folders:
        if spec.emit:
            resources.warning("every folder is written, so emit does nothing here; remove it", step.at("emit"))
        _refuse_second_plan(inputs, step)
        # Under kpt a path is the user's file, which has to stay.
        is_copied = step.caller.writes_in_place
        entry = [payload_copy(item) for item in others] if is_copied else others
        _annotate(others, entry, delivery)
        folders = {MANAGEMENT: entry + delivery.management, **delivery.folders}
        indexes = [_assign_files(folder, items, delivery, step) for folder, items in folders.items()]
        generated = [*delivery.management, *(item for items in delivery.folders.values() for item in items), *indexes]
        step.for_management([*folders[MANAGEMENT], *folders.get(CLUSTER, ()), *folders.get(MANAGEMENT_SECRETS, ())])
        if is_copied:
            generated += entry
            taken |= dict.fromkeys(others)
    else:
        generated = delivery.management
        _annotate(others, others, delivery)
        step.for_management([*others, *generated])

    if step.caller.finishes_build:
        if not delivery.folders:
            refuse_stale_references(plan, resources.results)
        resources.remove(*replace_sources_with_copies(list(taken), generated))
    # An annotation would break the MAC of the user's encrypted file, so under kpt that is left exactly as it is.
    untouched = {item for item in taken if step.caller.writes_in_place and has_sops_block(item)}
    for item, addon in taken.items():
        if item not in untouched:
            inputs.take(item, addon)
    for item in others:
        if item not in taken:
            inputs.release(item)
    resources.remove(*inputs.unmarked)
    _publish([item for item in generated if item not in delivery.verbatim], untouched, step, resources)
    resources.items += [item for item in generated if item in delivery.verbatim]


def _annotate(sources: list[KubeObject], delivered: list[KubeObject], delivery: Delivery) -> None:
    for source, item in zip(sources, delivered, strict=True):
        for key, text in delivery.annotations.get(source, {}).items():
            item.set_annotation(key, text)


def _emitted_folder(delivery: Delivery, spec: Spec, step: Step, results: Results) -> str:
    if spec.emit is None and delivery.folders:
        results.warning(
            f"these are only the management objects; they need the folders {', '.join(delivery.folders)}. "
            "Write all with `krmkit render -o`, or build each with emit; `emit: management` ends this warning",
            step.at("emit"),
        )
    wanted = spec.emit or MANAGEMENT
    for folder in (wanted, f"addons/{wanted}"):
        if folder == MANAGEMENT or folder in delivery.folders:
            return folder
    choices = ", ".join([MANAGEMENT, *delivery.folders])
    problem = f"the {spec.backend} backend makes no folder {wanted}"
    raise KrmError(problem, step.at("emit"), advice=f"choose one of {choices}")


def _refuse_second_plan(inputs: PlanInputs, step: Step) -> None:
    for item in inputs.visible:
        if item.is_kind("Kustomization", group=KUSTOMIZE) and inputs.other_plan_of(item):
            raise KrmError(
                f"{item.annotation(GENERATED_BY)} has written the same folders; list all addons in one step, use "
                "--each-cluster for several clusters, or delete the folders if you renamed the step",
                step.at(),
            )


def _assign_files(folder: str, items: list[KubeObject], delivery: Delivery, step: Step) -> KubeObject:
    """Give each item a file in the folder, and return the kustomization that lists them."""
    files: dict[str, None] = {}
    # The documents of one encrypted file stay together, as its MAC covers them all.
    shared: dict[str | None, str] = {}
    for item in items:
        # The steps for Argo CD's plugin are no resource, and have their file already.
        if item.group == "krmkit.dev" and item.path:
            continue
        if (source := delivery.verbatim.get(item)) and source in shared:
            item.path = shared[source]
            continue
        words = "_".join(filter(None, [item.kind, item.namespace, item.name]))
        # Lower case, as some file systems tell no difference.
        name = stem = re.sub(r"[^a-z0-9._-]", "_", words.lower())[:200].lstrip(".")
        number = 1
        while f"{name}.yaml" in files:
            number += 1
            name = f"{stem}_{number}"
        files[f"{name}.yaml"] = None
        item.path = shared[source] = f"{folder}/{name}.yaml"
    # `render` writes no local-config object, and `kpt live` must not apply this one.
    annotations = {LOCAL_CONFIG: "true"} if step.caller.writes_in_place else {}
    metadata = {"name": folder.replace("/", "-"), "annotations": annotations}
    body = {"resources": list(files), **({"patches": delivery.patches[folder]} if folder in delivery.patches else {})}
    index = step.marked({"apiVersion": f"{KUSTOMIZE}/v1beta1", "kind": "Kustomization", "metadata": metadata, **body})
    index.path = f"{folder}/kustomization.yaml"
    return index


def _publish(generated: list[KubeObject], untouched: set[KubeObject], step: Step, resources: ResourceList) -> None:
    """Publish the generated objects. The `untouched` sources are hidden meanwhile, or their copies would clash."""
    for item in filter(is_binding, generated):
        if mark := granting_step(item):
            item.set_annotation(GRANTED_BY, mark)
    before = list(resources.items)
    resources.remove(*untouched)
    step.publish(resources, generated)
    kept, known = {*resources.items, *untouched}, set(before)
    resources.items[:] = [item for item in before if item in kept] + [i for i in resources.items if i not in known]
