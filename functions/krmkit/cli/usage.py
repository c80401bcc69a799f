"""The command's help."""

import sys
from difflib import get_close_matches
from importlib.resources import files

from krmkit import __version__
from krmkit.report.terminal import show
from krmkit.steps.engine.contract import implementation_of
from krmkit.steps.engine.registry import FUNCTIONS, PIPELINE, Function, function_named

HELP = """\
krmkit renders a cluster's facts into what runs on it.

usage: krmkit check [REPO] [--fix]                         check a Flux or Argo CD repository
       krmkit build [REPO] [--cluster NAME]                one cluster's objects, as they are applied
       krmkit diff REV [REPO]                              what changes on each cluster
       krmkit inventory [REPO]                             networks, administrators and key holders
       krmkit explain [RULE]                               a rule's page, or the list of rules
       krmkit render [PATH... | -] [-c FILE]... [-o DIR]   plain manifests in and out
       krmkit graph [PATH... | -] [-c FILE]...             draw addon order and trust as Mermaid
       krmkit path [NAME]                                  where an integration, example or schema is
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


def show_usage(function: Function | None, command: str, rest: list[str]) -> int:
    """Print the help that was asked for and return 0, or else print what is wrong with the arguments and return 2."""
    if function and rest == ["--doc"]:
        show(files(function.package).joinpath("reference.md").read_text(encoding="utf-8"))
    elif function and rest in (["--help"], ["-h"]):
        show(_function_help(function))
    elif not rest and command in ("--help", "-h", "help"):
        show(HELP)
    elif not rest and command in ("--version", "list"):
        show(_function_table() if command == "list" else f"krmkit {__version__}\n")
    else:
        is_wrong = rest or (command and not function)
        sys.stderr.write(_usage_error(command, rest) if is_wrong else _function_help(function) if function else HELP)
        return 2
    return 0


def _function_table() -> str:
    rows = [(function.name, function.kind, function.summary) for function in FUNCTIONS]
    rows = [
        ("COMMAND", "KIND", "JOB"),
        *rows,
        ("", PIPELINE, "Runs spec.steps, any of the above, in one process."),
    ]
    return "".join(f"{name:<15}{kind:<14}{summary}\n" for name, kind, summary in rows)


def _function_help(function: Function) -> str:
    return (
        f"{function.summary}\n\n"
        f"usage: krmkit {function.name} < resource-list.yaml   as kustomize and kpt run it\n"
        f"       krmkit {function.name} --doc                  the reference\n\n"
        "example: save this as krmkit.yaml, and run `krmkit render -c krmkit.yaml MANIFESTS`\n\n"
        f"{implementation_of(function).example}"
    )


def _usage_error(command: str, rest: list[str]) -> str:
    commands = [
        "check",
        "build",
        "diff",
        "inventory",
        "explain",
        "render",
        "graph",
        "path",
        "list",
        "--version",
        "--help",
        *(function.name for function in FUNCTIONS),
    ]
    if command in commands:
        hint = "; for files, use `krmkit render`" if function_named(command) else ""
        return f"krmkit: unexpected argument {rest[0]!r}{hint}; see `krmkit --help`\n"
    close = get_close_matches(command, commands, n=1)
    hint = f"did you mean `krmkit {close[0]}`?" if close else "see `krmkit --help`"
    return f"krmkit: unknown command {command!r}; {hint}\n"
