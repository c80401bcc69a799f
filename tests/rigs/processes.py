"""Servers on loopback that a test starts and stops.

    with Daemon(["vault", "server", ...], log=tmp_path / "vault.log", env={...}) as vault:
        vault.wait_until(lambda: answers(port))    # raises Exited, with the log, if it dies first

`free_ports(n)` finds ports. Another process may take one before the server does: catch `PortTaken`
and start again. `wait_until(condition, "what")` polls for anything else.
"""

import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from tests.rigs.tools import environment, require

# Many test processes may share two cores.
PATIENCE = 180


class Exited(RuntimeError):
    """A server ended before it was ready."""


class PortTaken(Exited):
    """A server ended because its port was in use."""


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


def wait_until(condition, what, timeout=PATIENCE, pause=0.1):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
    return value


class Daemon:
    def __init__(self, argv, *, log, env=None):
        self.name = str(argv[0])
        self.log = Path(log)
        command = [require(self.name), *map(str, argv[1:])]
        with self.log.open("wb") as output:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment(env)
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # Its state is thrown away, and a graceful stop can take a minute.
        self._process.kill()
        self._process.wait()

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, ready):
        def alive_and_ready():
            if self._process.poll() is not None:
                error = PortTaken if "address already in use" in self.output() else Exited
                raise error(f"{self.name} exited with {self._process.returncode}:\n{self.output()[-3000:]}")
            return ready()

        try:
            wait_until(alive_and_ready, f"{self.name} to start")
        except TimeoutError as error:
            error.add_note(self.output()[-3000:])
            raise
