"""Takes the configs of ksops and SopsSecretGenerator as they are."""

from typing import Any, Literal

from msgspec.structs import asdict

from krm_sdk import Config, KrmError, KubeObject

from .spec import GeneratorSecret, KsopsSecret, Secret, Spec

# What makes the config a function's config must not pass to the Secret.
_FUNCTION_ANNOTATIONS = ("config.kubernetes.io/function", "config.k8s.io/function", "config.kubernetes.io/local-config")


class _Metadata(Config, frozen=True):
    name: str
    namespace: str = ""
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None


class _SecretFrom(Config, frozen=True):
    metadata: _Metadata
    type: str = ""
    files: list[str] | None = None
    binary_files: list[str] | None = None
    envs: list[str] | None = None


class _Envelope(Config, frozen=True):
    api_version: str
    kind: str
    metadata: dict[str, Any] | None = None
    files: list[str] | None = None


class _Ksops(_Envelope, frozen=True):
    secret_from: list[_SecretFrom] | None = None


class _SopsSecretGenerator(_Envelope, frozen=True):
    envs: list[str] | None = None
    type: str = ""
    behavior: Literal["", "create", "merge", "replace"] = ""
    disable_name_suffix_hash: bool = False


def from_foreign(config: KubeObject) -> Spec:
    return _from_ksops(config) if config.kind == "ksops" else _from_secret_generator(config)


def _from_ksops(config: KubeObject) -> Spec:
    given = config.decode(_Ksops)
    if given.files is None and given.secret_from is None:
        raise KrmError("nothing to decrypt", config, advice="give files or secretFrom")
    return Spec(files=given.files or [], secrets=[_ksops_secret(entry) for entry in given.secret_from or []])


def _ksops_secret(entry: _SecretFrom) -> Secret:
    fields = asdict(entry)
    fields |= asdict(fields.pop("metadata"))
    given = {name: value for name, value in fields.items() if value is not None}
    return KsopsSecret(**given, disable_name_suffix_hash=True)


def _from_secret_generator(config: KubeObject) -> Spec:
    given = config.decode(_SopsSecretGenerator)
    if not config.name:
        raise KrmError("this field is required: it names the Secret", config.at("metadata", "name"))
    annotations = config.copy(as_new=True).annotations
    secret = GeneratorSecret(
        name=config.name,
        namespace=config.namespace,
        labels=config.labels,
        annotations={key: text for key, text in annotations.items() if key not in _FUNCTION_ANNOTATIONS},
        type=given.type,
        files=given.files or [],
        envs=given.envs or [],
        behavior=given.behavior or "create",
        disable_name_suffix_hash=given.disable_name_suffix_hash,
    )
    return Spec(secrets=[secret])
