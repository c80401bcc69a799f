"""Follows a kustomization's references before kustomize does, and stages what they lead to.

kustomize gets each kustomization and plugin config written anew from the values that were judged here, so that no
difference between the two YAML parsers can lead it elsewhere.
"""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from krm_sdk import Document, KrmError, KubeObject, Location, View, dump_objects, parse_documents, parse_objects
from krmkit.files import KUSTOMIZATIONS, kustomization_in, read_bytes
from krmkit.kube import API_GROUP, FOREIGN_GENERATORS
from krmkit.kube.key_path import KeyPath
from krmkit.kube.kustomization import PathReference, entries_of, inline_objects, is_remote, member, references
from krmkit.model.gap import Gap, GapError
from krmkit.root import AbsentError, is_under

from ..charts.dependencies import leave_out
from ..charts.files import Release
from ..charts.in_kustomization import stage_chart
from ..workspace import Workspace
from .flux_rewrite import rewritten_by_flux, unknown_fields
from .generated import stage_components
from .merge_schema import MergePatches
from .repeated_fields import without_repeated_fields

_MOST_LEVELS = 100
_MOST_VISITS = 10_000
_IDENTITY = ("apiVersion", "kind", "metadata")
_DECRYPTING = ((API_GROUP, "DecryptSops"), *FOREIGN_GENERATORS)
CHART_PLUGIN = "HelmChartInflationGenerator"
# kustomize tries a plugin's entry as YAML, and then as a path. No such path is a YAML map.
_PLAIN_PATH = re.compile(r"[\w./@+ -]+")
# And no file has a name this long, so a text that ends with it is no path.
NO_PATH = " " * 256
# The roles whose lists are written anew.
_LISTED = ("resource", "component", "plugin")
_NO_HELM, _USE_RELEASE = "Flux runs kustomize without Helm", "install the chart with a HelmRelease"


class _RemoteError(GapError):
    """An entry is a URL that may not be fetched."""


class Stager:
    """Stages a kustomization and its bases. `build_configs` builds a folder that is listed as a plugin."""

    def __init__(
        self, work: Workspace, build_configs: Callable[[str, tuple[str, ...]], list[KubeObject]], above: tuple[str, ...]
    ) -> None:
        self._work = work
        self._build_configs = build_configs
        self._trail = above
        # The kustomizations, and the nodes and characters of aliases, in each folder: every mention is read again.
        self._visits: dict[str, tuple[int, int, int]] = {}
        self._count = 0
        self.charts: list[Release] = []
        # The name and behavior of each builtin Secret generator, and the objects that decrypting generators made.
        self.secret_generators: list[tuple[str, str]] = []
        self.generated: list[KubeObject] = []
        # The generator whose decrypted objects each added component holds, by the component's name.
        self.decrypted: dict[str, KubeObject] = {}
        self.decrypted_values: set[tuple[KeyPath, str]] = set()
        # The krmkit steps that kustomizations list, by the entry that stands for each.
        self.steps: dict[str, KubeObject] = {}
        # Whether a value can be copied from one object to another.
        self.copies_values = False
        self.merges = MergePatches()
        self.added_patches: list[View] = []
        # Each folder's kustomization as kustomize gets it, and the folders whose builds lack something.
        self.staged: dict[str, Document] = {}
        self.incomplete: set[str] = set()
        # Whether what is left out could have changed the objects that are there, as a component or a patch can.
        self.lacks_changes = False

    def visit_top(
        self, folder: str, fields: Mapping[str, Any], generators: list[KubeObject], *, is_generated: bool
    ) -> Document:
        """Return the top kustomization with the fields and generators added. The caller stages it."""
        self._trail += (folder,)
        written = Document() if is_generated else self._read(folder)
        edited = self._follow(written, folder, generators)
        if self._work.options.rewrites_as_flux and not is_generated:
            self._work.build.dropped_fields += [field.location for field in unknown_fields(written)]
            edited = rewritten_by_flux(edited, has_resources=bool(entries_of(written, "resources")))
        if fields:
            self.added_patches = entries_of(added := KubeObject(dict(fields)), "patches")
            _merge(edited, self._follow(added, folder, [], is_added=True), as_flux=self._work.options.rewrites_as_flux)
        self.staged[folder] = edited
        return edited

    def _leave_out(self, cause: Gap | KrmError, *, changes_others: bool = False) -> None:
        """Record what the build goes without. Raise a fault, unless the build may go on."""
        if isinstance(cause, Gap):
            self._work.build.left_out.append(cause)
        elif self._work.options.goes_on:
            self._work.build.faults += cause.results
        else:
            raise cause
        self.incomplete.update(self._trail)
        self.lacks_changes |= changes_others

    def _read(self, folder: str) -> Document:
        found = [path for name in KUSTOMIZATIONS if os.path.isfile(path := os.path.join(folder, name))]
        name = self._work.build.name_of(found[0])
        if len(found) > 1:
            raise KrmError(f"{os.path.basename(found[1])} is beside it", Location(file=name), advice="keep one")
        content = self._work.read(found[0], "kustomization", Location(file=name))
        if self._work.options.goes_on:
            content, repeated = without_repeated_fields(content, name)
            self._work.build.dropped_fields += repeated
        kustomization = next(iter(parse_documents(content, source=name)), Document())
        # Report what cannot be written anew now, at its line.
        kustomization.to_portable_yaml()
        # Flux takes an empty one, and kustomize does not.
        if self._work.options.loads_within is None and all(
            key in _IDENTITY[:2] or kustomization.get(key) is None for key in kustomization.keys()
        ):
            raise KrmError(
                "this kustomization is empty", Location(file=name), advice="give it `resources: []` at least"
            )
        return kustomization

    def _visit(self, folder: str, at: View) -> None:
        name = self._work.build.name_of(folder)
        if folder in self._trail:
            raise KrmError(f"{name} includes itself through this entry", at, advice="remove one entry of the cycle")
        if not (file := kustomization_in(folder)):
            raise AbsentError(f"{name} has no kustomization", at, advice="add one, or list its files")
        self._work.resolve(file, at.location)
        if len(self._trail) > _MOST_LEVELS:
            raise KrmError(f"kustomizations are nested deeper than the limit of {_MOST_LEVELS}", at)
        aliases = self._work.aliases
        if folder in self._visits:
            self._count += self._visits[folder][0]
            aliases.add(*self._visits[folder][1:], at.location)
            self.incomplete.update(self._trail if folder in self.incomplete else ())
        else:
            count, nodes, characters = self._count, aliases.nodes, aliases.characters
            self._trail += (folder,)
            edited = self.staged[folder] = self._follow(self._read(folder), folder, [])
            self._trail = self._trail[:-1]
            self._work.stage.write(file, edited.to_portable_yaml().encode())
            self._count += 1
            self._visits[folder] = self._count - count, aliases.nodes - nodes, aliases.characters - characters
        if self._count > _MOST_VISITS:
            problem = f"bases multiply here to more than the limit of {_MOST_VISITS:,}"
            raise KrmError(problem, at, advice="split the build")

    def _follow(
        self, written: Document, folder: str, generators: list[KubeObject], *, is_added: bool = False
    ) -> Document:
        """Stage all that a kustomization refers to, and return it as kustomize must read it."""
        edited = written.copy()
        lists: dict[str, list[str]] = {}
        omitted: list[PathReference] = []
        for reference in references(written):
            entries = lists.setdefault(reference.field, []) if reference.role in _LISTED else []
            try:
                if reference.role == "plugin":
                    entries += self._plugins(reference, folder, generators)
                elif reference.role in _LISTED:
                    entries += self._resources(reference, folder, is_added=is_added)
                else:
                    self._input(reference, folder, edited)
            except (AbsentError, _RemoteError) as error:
                self._omit(reference, error)
                omitted += [reference] * (reference.role not in _LISTED)
        for path in sorted({_item_around(one.at.field_path) for one in omitted}, reverse=True):
            edited.remove(*path)
        if components := self._generate(generators, folder):
            lists["components"] = components + lists.get("components", [])
        for field, entries in lists.items():
            if (listed := member(edited, field)).get() != entries and (listed.is_list() or listed.get() is None):
                listed.set(value=entries)
        self._note_secrets(written, "secretGenerator", "literals")
        self.secret_generators += map(_name_and_behavior, filter(View.is_map, entries_of(written, "secretGenerator")))
        self.copies_values |= bool(entries_of(written, "replacements") or entries_of(written, "vars"))
        self.merges.needs_schema |= member(written, "openapi").has()
        if old := entries_of(written, "helmChartInflationGenerator"):
            if self._work.options.refuses_plugins:
                raise KrmError(_NO_HELM, old[0], advice=_USE_RELEASE)
            raise GapError("this old field is not followed", old[0], advice="write it as helmCharts")
        charts, settings = entries_of(written, "helmCharts"), member(written, "helmGlobals")
        for chart in reversed([one for one in charts if not self._chart(folder, one, settings, edited)]):
            edited.remove(*chart.field_path)
        return edited

    def _omit(self, reference: PathReference, error: KrmError) -> None:
        """Go on without an entry that is missing or remote, if the options allow that."""
        is_remote = isinstance(error, _RemoteError)
        if reference.role == "values" or (is_remote and not self._work.options.leaves_out_remote):
            raise error
        why = "this remote base is not fetched, so the unit was built without it"
        cause = Gap(why=why, at=reference.at.location) if is_remote else error
        self._leave_out(cause, changes_others=reference.role != "resource")
        self._work.build.remote_entries += [reference.at.location] * is_remote

    def _resources(self, reference: PathReference, folder: str, *, is_added: bool) -> list[str]:
        """Stage a resource or component, and return the entries that replace its entry."""
        if self._is_fetched(reference, folder):
            return [reference.entry]
        path = self._work.stage.join(folder, reference.entry, reference.at)
        if os.path.isdir(path):
            real = self._work.resolve(path, reference.at.location)
            self._visit(real, reference.at)
        else:
            self._file(reference, folder)
            real = path
        needs_rewriting = real != path or (os.path.isabs(reference.entry) and (is_added or os.path.isfile(path)))
        return [os.path.join(os.curdir, os.path.relpath(real, folder)) if needs_rewriting else reference.entry]

    def _input(self, reference: PathReference, folder: str, edited: View) -> None:
        """Stage a patch or another input. It gets a new name if kustomize could read its entry as something else."""
        stage, entry, real = self._work.stage, reference.entry, ""
        if reference.is_inline or reference.is_text_or_path:
            self._work.aliases.count(entry, reference.at.location)
        if reference.is_inline and reference.is_text_or_path:
            stage.write(os.path.join(folder, name := stage.new_name()), entry.encode())
            edited.set(*reference.at.field_path, value=name)
        elif (real := self._file(reference, folder)) and reference.key and _may_be_written_anew(real):
            stage.link(os.path.join(folder, name := stage.new_name()), real)
            edited.set(*reference.at.field_path, value=f"{reference.key}={name}")
        if reference.role == "patch" and not reference.field.startswith("replacements"):
            self.merges.note(edited, reference, read_bytes(real) if real else entry)

    def _file(self, reference: PathReference, folder: str) -> str:
        """Stage a file, and return its real path. Empty if the entry is not a local file."""
        if reference.is_inline or self._is_fetched(reference, folder):
            return ""
        at, options = reference.at.location, self._work.options
        path = self._work.stage.join(folder, reference.entry, reference.at)
        real = self._work.admit(path, reference.role, at)
        if not is_under(real, folder):
            if options.loads_within is None:
                problem = "kustomize reads only the files in or below a kustomization's folder"
                raise KrmError(problem, at, advice="move this one there, or list a folder that has a kustomization")
            options.loads_within.resolve(real, at)
        self._work.stage.link(path, real)
        if reference.role not in ("generator input", "values"):
            self._work.read(real, reference.role, at)
        elif reference.role == "generator input" and not reference.key and not reference.field.startswith("configMap"):
            self._work.secrets.append(read_bytes(real, at=at).decode(errors="replace"))
        return real

    def _is_fetched(self, reference: PathReference, folder: str) -> bool:
        entry = reference.entry
        is_url = entry.lower().startswith(("http:", "https:"))
        may_clone = reference.role in ("resource", "component", "plugin") and is_remote(entry)
        if not is_url and (not may_clone or os.path.isfile(os.path.join(folder, entry))):
            return False
        if not self._work.options.fetches or reference.role == "plugin":
            raise _RemoteError(
                "this entry is remote, and is not fetched", reference.at, advice="copy it into the repository"
            )
        return True

    def _plugins(self, reference: PathReference, folder: str, generators: list[KubeObject]) -> list[str]:
        """Return the entries that replace a plugin's entry. Add the decrypting generators to `generators`."""
        written, is_built = self._configs(reference, folder)
        kept: list[KubeObject] = []
        texts: list[str] = []
        for config in written:
            at = config.location if config.source and not is_built else reference.at.location
            if config.api_version == "builtin" and not config.has("items"):
                kept += (staged := self._builtin(config, folder))
                texts += [one.to_portable_yaml() for one in staged]
            elif self._work.options.refuses_plugins:
                problem = f"{config.kind} is a plugin, and Flux runs only kustomize's built-in ones"
                advice = "list encrypted files under resources" if (config.group, config.kind) in _DECRYPTING else ""
                fault = KrmError(problem, at, advice=advice or "commit what it makes, and remove it")
                self._leave_out(fault, changes_others=reference.field != "generators")
            elif reference.field == "generators" and (config.group, config.kind) in _DECRYPTING:
                config.source = at.file
                generators.append(config)
            elif config.group == API_GROUP and self._work.options.run_steps:
                config.source = at.file
                self.steps[name := self._work.stage.new_name()] = config
                self._work.build.step_files.append(at.file)
                texts.append(name)
            elif config.group == API_GROUP:
                raise GapError("this step is not run, since nothing says that kustomize runs plugins here", at)
            elif (config.group, config.kind) in _DECRYPTING:
                raise KrmError(f"{config.kind} is a generator", at, advice="list it under generators")
            else:
                problem = f"{config.kind} is a plugin, and krmkit runs no program that a repository chooses"
                advice = "pipe `kustomize build --enable-alpha-plugins --enable-exec` into `krmkit render -`"
                raise GapError(problem, at, advice=advice)
        if not (is_built or reference.is_inline) and len(kept) == len(written):
            # The file keeps its name, which kustomize gives as the origin of what it generates.
            path = self._work.stage.join(folder, reference.entry, reference.at)
            if (
                _PLAIN_PATH.fullmatch(entry := os.path.relpath(path, folder))
                and os.path.basename(path) not in KUSTOMIZATIONS
            ):
                self._work.stage.write(path, "---\n".join(texts).encode())
                return [entry]
        return [text if text in self.steps else text + NO_PATH for text in texts]

    def _configs(self, reference: PathReference, folder: str) -> tuple[list[KubeObject], bool]:
        """Return the plugin configs in an entry, and whether they had to be built."""
        if reference.is_inline:
            self._work.aliases.count(reference.entry, reference.at.location)
            return inline_objects(reference.entry), False
        self._is_fetched(reference, folder)
        path = self._work.stage.join(folder, reference.entry, reference.at)
        if not os.path.isdir(path):
            real = self._file(reference, folder)
            return parse_objects(read_bytes(real), source=self._work.build.name_of(real)), False
        real = self._work.resolve(path, reference.at.location)
        if real in self._trail or not kustomization_in(real):
            # Reports which of the two it is.
            self._visit(real, reference.at)
        return self._build_configs(real, self._trail), True

    def _builtin(self, config: KubeObject, folder: str) -> list[KubeObject]:
        # Report what cannot be written anew now, at its line.
        config.to_portable_yaml()
        edited = config.copy()
        for reference in references(config, is_builtin=True):
            self._input(reference, folder, edited)
        self._note_secrets(config, "literals")
        if config.kind == "SecretGenerator":
            self.secret_generators.append(_name_and_behavior(config))
        self.copies_values |= config.kind == "ReplacementTransformer"
        return [edited] if config.kind != CHART_PLUGIN or self._chart(folder, config, config, edited) else []

    def _chart(self, folder: str, chart: View, settings: View, edited: View) -> bool:
        """Stage a chart, and return False if it is left out."""
        self._work.build.with_charts.append(chart.location.file)
        if self._work.options.refuses_plugins:
            self._leave_out(KrmError(_NO_HELM, chart, advice=_USE_RELEASE))
            return False
        left_out = len(self._work.build.left_out)
        try:
            self.charts.append(stage_chart(self._work, folder, chart, settings, edited))
        except GapError as error:
            if not self._work.options.leaves_out_charts:
                raise
            leave_out(self._work, member(chart, "name").get_text() or "", error, chart.location)
            return False
        finally:
            self.incomplete.update(self._trail if self._work.build.left_out[left_out:] else ())
        return True

    def _generate(self, generators: list[KubeObject], folder: str) -> list[str]:
        build = self._work.build
        if (decrypter := self._work.options.decrypter) is None:
            why = "what this generator decrypts needs a key, so the unit was built without it"
            for config in generators:
                self._leave_out(Gap(why=why, at=config.location))
            return []
        components = []
        for config in generators:
            objects = decrypter.generate(config, build.name_of(folder), build.warnings)
            self._work.aliases.count(dump_objects(objects), config.location)
            self.generated += objects
            for item in objects:
                # A Secret that is made of several files has only its config for a source.
                item.source = build.name_of(os.path.realpath(item.source or config.source))
                self.note_decrypted(item, item.source)
            components += (names := stage_components(objects, folder, self._work.stage))
            self.decrypted |= dict.fromkeys(names, config)
        return components

    def note_decrypted(self, item: KubeObject, file: str) -> None:
        """Keep an object's values out of messages, and know them again in the output."""
        self._work.build.files.setdefault(file, "generator input")
        leaves = [leaf for leaf in item.leaves() if leaf.path[0] not in _IDENTITY]
        self._work.secrets.extend(leaf.text for leaf in leaves)
        self.decrypted_values.update((leaf.path, leaf.text) for leaf in leaves if leaf.path != ("type",))

    def _note_secrets(self, config: View, *field: str) -> None:
        for literal in entries_of(config, *field):
            key, equals, value = str(literal.get()).partition("=")
            self._work.secrets.append(value if equals and key else key + value)


def _item_around(path: KeyPath) -> KeyPath:
    """Return the innermost list item that holds a field, or else its top field."""
    return path[: max((depth for depth, key in enumerate(path) if isinstance(key, int)), default=0) + 1]


def _name_and_behavior(generator: View) -> tuple[str, str]:
    name = member(generator, "name").get_text() or generator.get_text("metadata", "name") or ""
    return name, member(generator, "behavior").get_text() or "create"


def _may_be_written_anew(file: str) -> bool:
    """Return whether the file may be a kustomization, a plugin's config or a chart's file that the stage changes."""
    return file.endswith((*KUSTOMIZATIONS, "values.schema.json", ".tgz")) or b"builtin" in read_bytes(file)


def _merge(kustomization: View, fields: View, *, as_flux: bool) -> None:
    """Add fields as Flux and `kustomize edit` do: a list grows, an image is updated, and anything else is replaced."""
    for key in fields.keys():
        field, new = member(kustomization, key), fields.at(key)
        if field.is_map() and new.is_map():
            field.update({(name,): new.at(name) for name in new.keys()})
        elif key == "images" and field.is_list():
            for image in new.each():
                _set_image(field, image, as_flux=as_flux)
        elif field.is_list() and new.is_list() and key != "buildMetadata":
            field.set(value=[*field.each(), *new.each()])
        else:
            field.set(value=new)


def _set_image(images: View, new: View, *, as_flux: bool) -> None:
    old = next((image for image in images.each() if image.get("name") == new.get("name")), None)
    if old is None:
        images.append(value=new)
        return
    if not as_flux:
        old.set(value=new)
    if new.get("newName"):
        old.set("newName", value=new.at("newName"))
    if new.get("newTag") or new.get("digest"):
        old.update({(key,): new.at(key) for key in ("newTag", "digest")})
