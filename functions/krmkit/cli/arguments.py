"""The arguments of `krmkit render` and `krmkit graph`."""

import argparse

from krmkit.files import STEPS_FILE
from krmkit.load.builds import DEFAULT_NAMESPACE, DEFAULT_RELEASE, HelmSettings
from krmkit.steps.inputs import Inputs

_DESCRIPTIONS = {
    "render": "Run the steps over plain manifests, and print the result.",
    "graph": "Draw the order of addons and the paths of trust, as Mermaid.",
}


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"krmkit {command}",
        description=_DESCRIPTIONS[command],
        epilog=f"example: krmkit {command} addons/ -c {STEPS_FILE}",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a file, a folder, a folder with a kustomization, a chart, or - for stdin",
    )
    add(
        "-c",
        "--config",
        action="append",
        default=[],
        metavar="FILE",
        help=f"steps, and objects that only they see; repeatable (default: {STEPS_FILE} in a PATH)",
    )
    _add_helm_flags(parser)
    if command == "render":
        add(
            "-o",
            "--output",
            metavar="DIR",
            help="write files under DIR, and remove those that it no longer renders",
        )
        add("--write-plaintext", action="store_true", help="let -o write decrypted data, with mode 0600")
        add("--diff", action="store_true", help="print what the steps changed, with secret values masked")
        add("--check", action="store_true", help="write nothing; print what would change in DIR, and fail if any would")
        add("--strict", action="store_true", help="fail on a warning too")
        add("--allow-empty", action="store_true", help="remove objects from DIR even if their input is empty or unread")
        add(
            "--subfolders",
            choices=("read", "skip", "refuse"),
            default="read",
            help="what to do with manifests in the subfolders of a plain folder (default: read)",
        )
        add("--allow-moves", action="store_true", help="let an object change folders, or a cluster's folder go")
        add("--each-cluster", action="store_true", help="render once for every cluster, into DIR/CLUSTER")
        add(
            "--shard",
            metavar="I/N",
            type=_shard,
            help="with --each-cluster, do only part I of N, counted from 1",
        )
        add("--jobs", metavar="N", type=job_count, help="clusters and builds to work on at once (default: the CPUs)")
    else:
        add("--each-cluster", action="store_true", help="draw once for every cluster")
    return parser


def _add_helm_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Helm").add_argument
    add("--enable-helm", action="store_true", help="run helm, for helmCharts and for a PATH that is a chart")
    add("--helm-release", metavar="NAME", default=DEFAULT_RELEASE, help="the release's name, for a chart PATH")
    add("--helm-namespace", metavar="NAME", default=DEFAULT_NAMESPACE, help="the release's namespace, for a chart PATH")
    add(
        "--helm-values",
        action="append",
        default=[],
        metavar="FILE",
        help="values for a chart PATH, which may be encrypted; repeatable",
    )
    add("--helm-kube-version", metavar="VERSION", default="", help="the Kubernetes version that charts are told")
    add("--helm-api-versions", metavar="LIST", default="", help="the APIs that charts are told of, with commas")


def _helm_settings(options: argparse.Namespace) -> HelmSettings:
    release = options.helm_release, options.helm_namespace, options.helm_values
    versions = list(filter(None, options.helm_api_versions.split(",")))
    return HelmSettings(options.enable_helm, *release, options.helm_kube_version, versions)


def _shard(text: str) -> tuple[int, int]:
    part, _, parts = text.partition("/")
    if not (part.isdecimal() and parts.isdecimal() and 1 <= int(part) <= int(parts)):
        raise argparse.ArgumentTypeError("expected I/N with I from 1 to N, such as 2/4")
    return int(part), int(parts)


def job_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a number from 1 up")
    return int(text)


def run_command(command: str, arguments: list[str]) -> int:
    parser = _parser(command)
    options = parser.parse_intermixed_args(arguments)
    if not options.paths and not options.config:
        parser.error("give a PATH, - for stdin, or -c FILE")
    if options.paths.count("-") > 1:
        parser.error("- can be given only once")
    if command == "graph":
        from krmkit.commands.graph import graph_command

        return graph_command(
            Inputs(options.paths, options.config, helm=_helm_settings(options)), each_cluster=options.each_cluster
        )
    for flag, given, needed, present in (
        ("--write-plaintext", options.write_plaintext, "-o DIR", options.output),
        ("--check", options.check, "-o DIR", options.output),
        ("--each-cluster", options.each_cluster, "-o DIR or --diff", options.output or options.diff),
        ("--allow-moves", options.allow_moves, "--each-cluster", options.each_cluster),
        ("--shard", options.shard, "--each-cluster", options.each_cluster),
        ("-o", options.output is not None, "a folder's name", options.output),
    ):
        if given and not present:
            parser.error(f"{flag} needs {needed}")
    if options.check and options.diff:
        parser.error("--check and --diff each print a diff; give one")
    from krmkit.commands.render import render_command

    return render_command(options, _helm_settings(options))
