"""Follows a page of the docs, as a reader would.

A `yaml` block that starts with `# FILE` is saved as that file, and each `sh` block is run, unless it
starts with `# Not run`. Blocks share one shell, in the page's order.
"""

import re
import shlex

from tests.rigs.tools import REPOSITORY, require, run

_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_FILE = re.compile(r"# (\S+)\n")
_BETWEEN = "--- next block ---"


def follow(page, cwd, env=None):
    """What each `sh` block printed."""
    script = []
    for language, text in _BLOCK.findall((REPOSITORY / page).read_text()):
        assert language in ("sh", "yaml", "text", "mermaid"), f"{page}: a {language} block would not be run"
        if language == "yaml" and (name := _FILE.match(text)):
            path = shlex.quote(name[1])
            script.append(f'mkdir -p "$(dirname {path})"; printf %s {shlex.quote(text)} > {path}')
        elif language == "sh" and not text.startswith("# Not run"):
            if re.search(r"\bkpt (fn|pkg) ", text):
                require("kpt")
            script.append(f"{text}echo '{_BETWEEN}'")
    done = run("bash", "-euo", "pipefail", "-c", "\n".join(script), cwd=cwd, env=env, timeout=900)
    return done.stdout.split(f"{_BETWEEN}\n")[:-1]
