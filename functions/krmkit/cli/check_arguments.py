"""The arguments of `krmkit check`."""

import argparse
import os

from krmkit.commands.check import check_command
from krmkit.files import STEPS_FILE
from krmkit.report.formats import FORMATS


def run_check(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="krmkit check",
        description="Follow a Flux or Argo CD repository, and check its networks and encryption. It needs no key.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("repo", nargs="?", default=os.curdir, metavar="REPO", help="the repository's root (default: here)")
    add("--entry", action="append", default=[], metavar="PATH", help="where a cluster's tree starts; repeatable")
    add(
        "-c",
        "--config",
        action="append",
        default=[],
        metavar="FILE",
        help=f"steps and a Repository config; repeatable (default: {STEPS_FILE} in REPO)",
    )
    add("--fix", action="store_true", help="write each network correction where its value comes from")
    add("--strict", action="store_true", help="fail on a warning too")
    add("--jobs", type=int, default=os.cpu_count(), metavar="N", help="builds to run at once (default: the CPUs)")
    add("--format", choices=FORMATS, default="text", help="of the report, on stdout (default: text)")
    options = parser.parse_intermixed_args(arguments)
    if options.jobs < 1:
        parser.error("--jobs needs a number from 1 up")
    return check_command(options)
