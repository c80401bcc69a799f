"""The arguments of the commands that follow a Flux or Argo CD repository."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from krmkit.files import STEPS_FILE


def run_check(arguments: list[str]) -> int:
    from krmkit.commands.check import check_command
    from krmkit.report.check_formats import FORMATS

    parser = _parser("check", "Follow a Flux or Argo CD repository, and report what is wrong in it. It needs no key.")
    add = parser.add_argument
    add("--fix", action="store_true", help="write each network correction where its value comes from")
    add("--strict", action="store_true", help="fail on a warning too")
    add("--since", metavar="REV", help="fail only on the findings that this git revision did not have")
    add(
        "--ignore", action="append", default=[], type=_rule, metavar="RULE", help="excuse a rule or a topic; repeatable"
    )
    add("--schemas", action="append", default=[], metavar="DIR", help="a folder of CRDs or JSON schemas; repeatable")
    add("--format", choices=FORMATS, default="text", help="of the report, on stdout (default: text)")
    return check_command(_parse(parser, arguments))


def run_build(arguments: list[str]) -> int:
    from krmkit.commands.build import build_command

    parser = _parser("build", "Print one cluster's objects, as Flux or Argo CD would apply them. It needs no key.")
    return build_command(_parse(parser, arguments))


def run_diff(arguments: list[str]) -> int:
    from krmkit.commands.diff import diff_command
    from krmkit.report.changes.formats import FORMATS

    parser = _parser("diff", "Print what changes on each cluster, from a revision to the work tree. It needs no key.")
    parser.add_argument("revision", metavar="REV", help="a git revision, such as origin/main")
    parser.add_argument("--format", choices=FORMATS, default="text", help="of the output, on stdout (default: text)")
    return diff_command(_parse(parser, arguments))


def run_inventory(arguments: list[str]) -> int:
    from krmkit.commands.inventory import inventory_command
    from krmkit.report.inventory.formats import FORMATS

    parser = _parser("inventory", "Print each cluster's networks, administrators and key holders. It needs no key.")
    parser.add_argument("--format", choices=FORMATS, default="text", help="of the output, on stdout (default: text)")
    return inventory_command(_parse(parser, arguments))


def run_explain(arguments: list[str]) -> int:
    from krmkit.commands.explain import explain_command

    parser = _parser("explain", "Print a rule's page, or list the rules.")
    parser.add_argument("rule", nargs="?", type=_rule, metavar="RULE", help="a rule's id, or a topic (default: all)")
    return explain_command(parser.parse_args(arguments).rule)


def run_path(arguments: list[str]) -> int:
    from krmkit.commands.path import path_command

    parser = _parser("path", "Print where an integration, an example or a schema is installed, or list them.")
    parser.add_argument("name", nargs="?", metavar="NAME", help="a file or folder, such as examples/fleet")
    return path_command(parser.parse_args(arguments).name)


def _rule(text: str) -> str:
    from krmkit.rules.registry import unknown_rule

    if unknown := unknown_rule(text):
        raise ArgumentTypeError("; ".join(unknown))
    return text


def _source(text: str) -> tuple[str, str]:
    name, _, folder = text.partition("=")
    if not (name and folder):
        raise ArgumentTypeError("expected NAME=DIR")
    # A shell leaves a tilde alone after the sign.
    if not os.path.isdir(folder := os.path.expanduser(folder)):
        raise ArgumentTypeError(f"{folder} is not a folder")
    return name, folder


def _parser(command: str, description: str) -> ArgumentParser:
    return ArgumentParser(prog=f"krmkit {command}", description=description, allow_abbrev=False)


def _parse(parser: ArgumentParser, arguments: list[str]) -> Namespace:
    """Add the arguments that all these commands share, and read them."""
    add = parser.add_argument
    add("repo", nargs="?", default=os.curdir, metavar="REPO", help="the repository's root (default: here)")
    add("--entry", action="append", default=[], metavar="PATH", help="where a cluster's tree starts; repeatable")
    add("--cluster", action="append", default=[], metavar="NAME", help="keep to this cluster; repeatable")
    source = "read DIR for the source of this name or URL; repeatable"
    add("--source", action="append", default=[], type=_source, metavar="NAME=DIR", help=source)
    config = f"steps and a Repository config; repeatable (default: {STEPS_FILE} in REPO)"
    add("-c", "--config", action="append", default=[], metavar="FILE", help=config)
    add("--enable-helm", action="store_true", help="fetch remote charts, and render them too")
    add("--jobs", type=int, default=os.cpu_count(), metavar="N", help="builds to run at once (default: the CPUs)")
    options = parser.parse_intermixed_args(arguments)
    if options.jobs < 1:
        parser.error("--jobs needs a number from 1 up")
    return options


COMMANDS = {
    "check": run_check,
    "build": run_build,
    "diff": run_diff,
    "inventory": run_inventory,
    "explain": run_explain,
    "path": run_path,
}
