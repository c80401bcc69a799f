"""The `krmkit` command."""

import contextlib
import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn


def script() -> NoReturn:
    """Run the installed command. It skips garbage collection and teardown, a tenth of a small run."""
    gc.set_threshold(1_000_000)
    try:
        main()
    except SystemExit as stop:
        with contextlib.suppress(OSError, AttributeError):
            sys.stderr.flush()
            sys.stdout.flush()
        os._exit(stop.code if isinstance(stop.code, int) else 1)


def main(argv: Sequence[str] | None = None) -> NoReturn:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        status = _dispatch(arguments)
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        # Or the interpreter's own last flush would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except Exception as error:
        from krmkit.failure import explain
        from krmkit.report.terminal import report

        report(explain(error))
        status = 1
    sys.exit(status)


def _dispatch(arguments: list[str]) -> int:  # noqa: RET503
    """Run the command and return its status. Imports are late, since start-up is most of a small run."""
    command, *rest = arguments or [""]
    if command in ("render", "graph"):
        from .arguments import run_command

        return run_command(command, rest)
    if command in ("check", "build", "diff", "inventory", "explain", "path"):
        from .repository_arguments import COMMANDS

        return COMMANDS[command](rest)
    from krmkit.steps.engine.registry import function_named

    if "KUSTOMIZE_PLUGIN_CONFIG_ROOT" in os.environ and os.path.isabs(command):
        from .legacy_plugin import run_legacy_plugin

        return run_legacy_plugin(command)
    function = function_named(command)
    if rest or (command and not function) or sys.stdin is None or sys.stdin.isatty():
        from .usage import show_usage

        return show_usage(function, command, rest)

    import krm_sdk
    from krmkit.steps.engine.pipeline import as_function

    krm_sdk.main(lambda resources: as_function(resources, function), argv=[])
