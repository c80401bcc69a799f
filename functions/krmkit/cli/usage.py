"""The command's help."""

from krmkit.steps.engine.registry import FUNCTIONS, PIPELINE, Function, function_named

HELP = """\
krmkit renders a cluster's facts into what runs on it.

usage: krmkit check [REPO] [--fix]                         check a Flux or Argo CD repository
       krmkit render [PATH... | -] [-c FILE]... [-o DIR]   plain manifests in and out
       krmkit graph [PATH... | -] [-c FILE]...             draw addon order and trust as Mermaid
       krmkit                                              a KRM function, for kustomize and kpt
       krmkit FUNCTION                                     the same, with a ConfigMap or no config
       krmkit FUNCTION --help | --doc
       krmkit list | --version

example:
cat > krmkit.yaml <<'EOF'
apiVersion: krmkit.dev/v1
kind: ExpandAdmins
metadata:
  name: admins
spec:
  administrators: [admin@example.com]
EOF
krmkit render -c krmkit.yaml
"""


def function_table() -> str:
    rows = [(function.name, function.kind, function.summary) for function in FUNCTIONS]
    rows = [
        ("COMMAND", "KIND", "JOB"),
        *rows,
        ("", PIPELINE, "Runs spec.steps, any of the above, in one process."),
    ]
    return "".join(f"{name:<15}{kind:<14}{summary}\n" for name, kind, summary in rows)


def function_help(function: Function) -> str:
    return (
        f"{function.summary}\n\n"
        f"usage: krmkit {function.name} < resource-list.yaml   as kustomize and kpt run it\n"
        f"       krmkit {function.name} --doc                  the reference\n\n"
        "example: save this as krmkit.yaml, and run `krmkit render -c krmkit.yaml MANIFESTS`\n\n"
        f"{function.load().example}"
    )


def reference(function: Function) -> str:
    from importlib.resources import files

    return files(function.package).joinpath("reference.md").read_text(encoding="utf-8")


def complaint(arguments: list[str]) -> str:
    from difflib import get_close_matches

    commands = ["check", "render", "graph", "list", "--version", "--help", *(function.name for function in FUNCTIONS)]
    if arguments[0] in commands:
        hint = "; for files, use `krmkit render`" if function_named(arguments[0]) else ""
        return f"krmkit: unexpected argument {arguments[1]!r}{hint}; see `krmkit --help`\n"
    close = get_close_matches(arguments[0], commands, n=1)
    hint = f"did you mean `krmkit {close[0]}`?" if close else "see `krmkit --help`"
    return f"krmkit: unknown command {arguments[0]!r}; {hint}\n"
