"""Install the pinned programs that the demo and the tests drive, from conda-forge into .tools/.

Each tool gets a prefix of its own, and only the commands named below appear in .tools/bin, so a
package's dependencies never shadow anything on PATH. Tools that are up to date are left alone.
"""

import argparse
import asyncio
import os
import platform
import shlex
import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from rattler import Gateway, Subdir, VirtualPackage, install, solve
from rattler.exceptions import GatewayError, InstallerError, SolverError

CHANNEL = "conda-forge"
ROOT = Path(__file__).resolve().parent.parent / ".tools"
BIN = ROOT / "bin"
CACHE = ROOT / "cache"
# What Dockerfile.fn copies into images: Linux builds, whatever this machine runs.
IMAGE = ROOT / "image"


@dataclass(frozen=True)
class Tool:
    name: str
    specs: tuple[str, ...]
    commands: tuple[str, ...]
    suffix: str = ""  # Tells two versions of one command apart.
    needs_helpers: bool = False  # Looks for its prefix's other programs on PATH.

    @property
    def prefix(self) -> Path:
        return ROOT / self.name

    @property
    def subdir(self) -> Subdir:
        if self.prefix.parent == IMAGE:
            return Subdir("linux-aarch64" if platform.machine().lower() in ("arm64", "aarch64") else "linux-64")
        return Subdir.current()

    @property
    def stamp(self) -> Path:
        return self.prefix / ".installed"

    @property
    def fingerprint(self) -> str:
        # Packages embed their prefix, so a checkout that has moved needs them again.
        return f"{self!r} in {self.prefix}\n"

    def exposed(self, command: str) -> Path:
        return BIN / (command + self.suffix)


KUSTOMIZE = Tool("kustomize", ("kustomize ==5.8.1",), ("kustomize",))
SOPS = Tool("sops", ("go-sops ==3.13.1",), ("sops",))
HELM = Tool("helm", ("kubernetes-helm ==4.2.0",), ("helm",))
# For the programs in tests/go. krmkit itself never needs Go.
GO = Tool("go", ("go-nocgo ==1.26.3",), ("go", "gofmt"))
FOR_IMAGES = tuple(Tool(f"{IMAGE.name}/{tool.name}", tool.specs, ()) for tool in (KUSTOMIZE, SOPS, HELM))
GROUPS = {
    "demo": (KUSTOMIZE,),
    "action": (KUSTOMIZE, HELM),
    "image": FOR_IMAGES,
    "lint": (GO,),
    "test": (
        KUSTOMIZE,
        SOPS,
        *FOR_IMAGES,
        Tool("age", ("age ==1.3.1",), ("age", "age-keygen")),
        HELM,
        GO,
        Tool("helm3", ("kubernetes-helm ==3.19.0",), ("helm",), suffix="3"),
        # Its `registry serve` is the OCI registry that charts are fetched from.
        Tool("crane", ("crane ==0.21.6",), ("crane",)),
        Tool("kubectl", ("kubernetes-client ==1.34.3",), ("kubectl",)),
        Tool("kubernetes", ("kubernetes-server ==1.34.3",), ("kube-apiserver", "kube-controller-manager", "kubeadm")),
        # Argo CD's health checks are written in this version of Lua.
        Tool("lua", ("lua ==5.1.5",), ("lua",)),
        Tool("etcd", ("etcd ==3.4.16",), ("etcd",)),
        Tool("vault", ("vault ==2.0.1",), ("vault",)),
        Tool("podman", ("podman ==5.8.2", "runc ==1.4.1"), ("podman", "runc"), needs_helpers=True),
        Tool("python", ("python ==3.13.16",), ("python3.13",)),
    ),
}


def is_current(tool: Tool) -> bool:
    return (
        tool.stamp.exists()
        and tool.stamp.read_text() == tool.fingerprint
        and all(tool.exposed(command).exists() for command in tool.commands)
    )


def expose(tool: Tool) -> None:
    BIN.mkdir(parents=True, exist_ok=True)
    programs = tool.prefix / "bin"
    for command in tool.commands:
        entry = tool.exposed(command)
        entry.unlink(missing_ok=True)
        if tool.needs_helpers:
            entry.write_text(
                f'#!/bin/sh\nPATH="$PATH":{shlex.quote(str(programs))}\n'
                f'exec {shlex.quote(str(programs / command))} "$@"\n'
            )
            entry.chmod(0o755)
        else:
            entry.symlink_to(os.path.relpath(programs / command, BIN))


async def install_tool(tool: Tool, gateway: Gateway) -> str:
    """Install one tool, and say how that went."""
    started = time.monotonic()
    platforms = [tool.subdir, Subdir("noarch")]
    for spec in tool.specs:
        if not any(await gateway.query([CHANNEL], platforms, [spec], recursive=False)):
            return f"skipped: {CHANNEL} has no {spec} for {tool.subdir}"
    records = await solve([CHANNEL], tool.specs, gateway, platforms, virtual_packages=VirtualPackage.detect())
    shutil.rmtree(tool.prefix, ignore_errors=True)
    await install(
        records, tool.prefix, cache_dir=CACHE / "packages", platform=tool.subdir, show_progress=sys.stderr.isatty()
    )
    expose(tool)
    tool.stamp.write_text(tool.fingerprint)
    return f"installed in {time.monotonic() - started:.0f} s"


async def install_all(tools: list[Tool]) -> None:
    gateway = Gateway(cache_dir=CACHE / "repodata")
    for number, tool in enumerate(tools, start=1):
        print(f"[{number}/{len(tools)}] {', '.join(tool.specs)}", flush=True)
        print(f"      {await install_tool(tool, gateway)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=GROUPS)
    missing = [tool for tool in GROUPS[parser.parse_args().group] if not is_current(tool)]
    if not missing:
        print("The tools in .tools/bin are up to date.")
        return
    try:
        asyncio.run(install_all(missing))
    except (GatewayError, InstallerError, SolverError) as error:
        sys.exit(f"Cannot install from {CHANNEL}: {error}\nRun the command again to carry on from this tool.")


if __name__ == "__main__":
    main()
