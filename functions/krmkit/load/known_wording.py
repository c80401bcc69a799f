"""The words that may be kept of what kustomize and Helm print: their own wording, and the build's names and paths."""

import re
from collections.abc import Iterator
from contextlib import suppress

from krm_sdk import KrmError, parse_objects
from krmkit.encoded import searchable
from krmkit.files import read_bytes
from krmkit.quoting import HIDDEN, is_quotable
from krmkit.sops import is_ciphertext
from krmkit.sops.objects import SECRET_FIELDS

from .workspace import Workspace

# The words of both programs' errors, and of the Go libraries and git below them.
_WORDING = """
a about above absolute access accumulating add additional address after alias allowed already ambiguous an anchor and
annotation any api apiversion apply are args argument array as associated at authentication authority automatically bad
base be been before behavior below bool both bound build builtin but by byte cached call calling can cannot certificate
change character chart check checkout clone closed column command common compatible component config configmap
configmapgenerator configure configuring conflict conflicting connect connection constraint contain content context
convert converting could couldn create creating current cycle data deadline decode decoding default defined definition
delimiter denied dependencies dependency deprecated depth detected dial did different directive directory disabled do
doc document does doesn don download duplicate edit either element empty encountered end entry env eof err error
evaluate evaluating exactly exceeded exclusive executing execution exist exit expected experimental external fail
failure false fatal fetch field fieldpath fieldspec file filter find fix flag float64 following for forbidden format
found from function generator get git given go got gotpl group gvk has have head helm host http https id illegal
illegally image in include incompatible index input install instead int int64 integer interface into invalid is it item
iterate its json key kind known kube kubernetes kubeversion kustomization kustomize kv label least length line list
literal load loader loading local lock look lookup make malformed malformedyamlerror many map mapped mapping mappingnode
marshal match matching may meet merge merging metadata mismatch missing more multiple must mutually name namespace need
negative network new nil no node nogrp nokind non noname nons not nothing nover null number object oci of on one only
open operation option or origin out output outside over parse parsing patch patchesjson6902 patchesstrategicmerge
patchtransformer path permission please plugin pointer possible previous properties property protocol pull range reached
read reading ref reference referral refused registered registry release remote remove render repeat replace replacement
replacementtransformer replica repo repositories repository request require resolve resource result root run running
same scalar scalarnode schema secret secretgenerator security select selector sequence sequencenode set should signed
slice sm source spec specification specified specify start status strategic stream string struct such support sync
syntax tag target tcp template test testing than that the there this timeout tls to token too transformer trouble true
trying type unable unauthorized unclosed undefined under unexpected unique unknown unmarshal unmarshaling unreachable
unrecognized unspecified unsupported up update url use using valid validation value var version want warning was were
when which while will with within without wrong x509 yaml yml you your
"""
_WORD = re.compile(r"[^\W_]+")
# An object as kustomize names it, a line of a template, a key in Helm's values, or a chart's address.
_PLACE = re.compile(
    r"[A-Z]\w*\.(v\d\w*|\[noVer\])\.[\w.\[\]-]+/[\w.:\[\]-]+|[\w.-]+(/charts/[\w.-]+)*/templates/[\w./-]+(:\d+){0,2}"
    r"|<\$?\.Values[\w.]*>|(https?|oci)://[\w.:/+-]+"
)
_KEY = re.compile(r"""([\w./-]+)["']?:(?=\s)""")
# The fields whose values are names or paths. Each may hold a list.
_NAMING_FIELD = re.compile(
    r"""\b(?:apiVersion|kind|group|version|name|namespace|namePrefix|nameSuffix|releaseName|repo|repository|path"""
    r"""|fieldPaths?|resources|components)["']?:(?:[ ]+\[[^\n]*?\]|(?:\s+- +[^\s,}]+)+|[ ]+[^\s,}]+)"""
)
_TEMPLATE_ACTION = re.compile(r"\{\{[^{}]*\}\}")


def only_known_words(said: str, work: Workspace) -> str:
    """Hide each stretch between two spaces that holds an unknown word, or a word of a Secret's value."""
    paths = _words(" ".join([work.build.folder, *work.build.files]))
    known, secret = _words(_WORDING), _words(" ".join(work.secrets))
    for text in _texts(work):
        for pattern in (_KEY, _NAMING_FIELD, _TEMPLATE_ACTION):
            known |= _words(" ".join(pattern.findall(text)))
        secret |= _words(" ".join(_secret_values(text)))
    secret = {word for word in secret - paths if len(word) > 2}
    known |= paths | _words(HIDDEN)

    def is_known(word: str) -> bool:
        return len(word) == 1 or is_quotable(word) or not known.isdisjoint(_stems(word))

    def shown(stretch: str) -> str:
        bare = stretch.strip("\"'`()").rstrip("\"'`:;,.)")
        is_public = _PLACE.fullmatch(bare) or all(map(is_known, _words(stretch)))
        return stretch if is_public and secret.isdisjoint(_words(stretch)) else HIDDEN

    return re.sub(r"(\(hidden\) )+(?=\(hidden\))", "", " ".join(map(shown, said.split())))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _stems(word: str) -> set[str]:
    return {word.removesuffix(ending) for ending in ("", "s", "es", "d", "ed")}


def _texts(work: Workspace) -> Iterator[str]:
    """Yield the build's manifests and charts."""
    yield from (content.decode(errors="replace") for content in work.chart_texts)
    for file, role in work.build.files.items():
        if role != "generator input":
            with suppress(KrmError):
                yield read_bytes(file).decode(errors="replace")


def _secret_values(text: str) -> Iterator[str]:
    """Yield the clear values of the Secrets in a manifest, as written and decoded."""
    with suppress(KrmError):
        for item in parse_objects(text) if "Secret" in text else ():
            for leaf in item.leaves() if item.kind == "Secret" else ():
                if leaf.path[0] in SECRET_FIELDS and not is_ciphertext(leaf.text):
                    yield from (leaf.text, searchable(leaf.text))
