"""The output folder against a model, through any sequence of renders, edits by hand and kills."""

import contextlib
import io
import os
import re
import shutil
import signal
import sys
import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from krmkit.cli import main
from tests.cli.samples import cluster, config_map, step, tree, write

# Two of them are also a folder in a fleet, and one is both a file and a folder.
PATHS = ["a.yaml", "sub/b.yaml", "c1/a.yaml", "c2/deep/c.yaml", "d.yaml", "d.yaml/e.yaml"]
MINE = ["mine.yaml", "sub/mine.yaml", "c1/mine.yaml"]
CHANGING = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod"}
BINDING = "clusterrolebinding"


def render(*argv):
    with (
        contextlib.redirect_stderr(io.StringIO()) as said,
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())),
        pytest.raises(SystemExit) as stopped,
    ):
        main(["render", *argv, "-c", "steps.yaml", "-o", "out", "--jobs", "1"])
    return stopped.value.code, said.getvalue()


def is_killed(argv, operation):
    """Render in a process that gets SIGKILL just before its Nth change to the file system."""
    if process := os.fork():
        return os.waitpid(process, 0)[1] == signal.SIGKILL
    numbers = count(1)

    def watch(event, arguments):
        is_change = event in CHANGING or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if is_change and next(numbers) == operation:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(watch)
        render(*argv)
    finally:
        os._exit(0)


def set_sources(files, clusters, role):
    """Returns the arguments, and the text that each file of the render must hold."""
    shutil.rmtree("in", ignore_errors=True)
    texts = {path: config_map(re.sub(r"\W", "-", path)) + f"data: {{v: '{value}'}}\n" for path, value in files.items()}
    write(texts, "in")
    grant = f"{{grants: [{{clusterRole: {role}, clusterWide: true, subjects: [a@example.com]}}]}}"
    write({"steps.yaml": step("ExpandAdmins", grant) + "".join(map(cluster, clusters))})
    texts[BINDING] = f"  name: {role}\n"
    if not clusters:
        return ["in"], texts
    return ["in", "--each-cluster"], {f"{name}/{path}": text for name in clusters for path, text in texts.items()}


def visible():
    return {name: text for name, text in tree("out").items() if "/." not in f"/{name}"}


def assert_holds_exactly(wanted, mine):
    found = [(re.sub(f"{BINDING}.*", BINDING, name), text) for name, text in visible().items() if name not in mine]
    assert sorted(name for name, _ in found) == sorted(wanted)
    assert all(wanted[name] in text for name, text in found)
    assert not [name for name in tree("out") if "staged" in name]
    assert all(any(path.iterdir()) for path in Path("out").rglob("*") if path.is_dir())


sources = st.tuples(
    st.dictionaries(st.sampled_from(PATHS), st.integers(0, 1), min_size=1).filter(
        lambda files: not {"d.yaml", "d.yaml/e.yaml"} <= files.keys()
    ),
    st.sampled_from([(), (), ("c1",), ("c1", "c2"), ("c2", "c3")]),
    st.sampled_from(["admin", "view"]),
)


class OutputFolder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = contextlib.ExitStack()
        self.stack.enter_context(contextlib.chdir(self.stack.enter_context(tempfile.TemporaryDirectory())))
        self.mine = {}
        self.added = []

    def teardown(self):
        self.stack.close()

    @rule(given=sources, shards=st.sampled_from([[], ["1/2", "2/2"], ["2/2", "1/2"]]))
    def render(self, given, shards):
        argv, wanted = set_sources(*given)
        for flags in [["--shard", shard] for shard in shards if given[1]] or [[]]:
            before = tree("out")
            status, said = render(*argv, *flags)
            if "is no longer defined" in said and status:
                assert visible() == {name: text for name, text in before.items() if "/." not in f"/{name}"}
                status, said = render(*argv, *flags, "--allow-moves")
            if status:
                # The copy of an edited file keeps a folder from becoming a file.
                assert "d.yaml is not a regular file" in said
                assert self.added
                assert visible() == {name: text for name, text in before.items() if "/." not in f"/{name}"}
                return
        assert_holds_exactly(wanted, self.mine)
        assert render(*argv, "--check")[0] == 0

    @rule(given=sources, operation=st.integers(1, 30), shard=st.sampled_from(["1/1", "1/2", "2/2"]))
    def kill(self, given, operation, shard):
        argv, _ = set_sources(*given)
        is_killed([*argv, "--shard", shard] if given[1] else argv, operation)

    @precondition(lambda _: os.path.isdir("out"))
    @rule(role=st.sampled_from(["admin", "view"]), operation=st.none() | st.integers(1, 10))
    def render_in_place(self, role, operation):
        set_sources({"a.yaml": 0}, (), role)
        before = visible()
        if operation:
            is_killed(["out"], operation)
        status, said = render("out")
        names = [
            set(re.findall(r"ConfigMap\nmetadata:\n  name: (.*)", "".join(t.values()))) for t in (before, visible())
        ]
        assert names[0] == names[1]
        if status:
            assert re.search("would remove|would keep what a step|holds no manifest|is not a regular", said)
        else:
            assert re.findall(r"ClusterRole\n  name: (\w+)", "".join(visible().values())) == [role]

    @rule(name=st.sampled_from(MINE))
    def add_a_file(self, name):
        self.mine[name] = config_map(re.sub(r"\W", "-", name))
        write({name: self.mine[name]}, "out")

    @precondition(lambda self: visible().keys() - self.mine.keys())
    @rule(number=st.integers(0, 9), is_deleted=st.booleans())
    def edit_a_rendered_file(self, number, is_deleted):
        names = sorted(visible().keys() - self.mine.keys())
        path = Path("out", names[number % len(names)])
        if is_deleted and "by-hand" not in path.read_text():
            path.unlink()
        else:
            self.added.append(f"by-hand-{len(self.added)}\n")
            path.write_text(path.read_text() + config_map(self.added[-1].strip()))

    @invariant()
    def nothing_of_the_users_is_lost(self):
        files = tree("out")
        assert {name: files.get(name) for name in self.mine} == self.mine
        kept = "".join(text for name, text in files.items() if "staged" not in name)
        assert [name for name in self.added if name not in kept] == []


TestOutputFolder = OutputFolder.TestCase
TestOutputFolder.settings = settings(
    max_examples=15,
    stateful_step_count=12,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

ONE = ({"a.yaml": 0, "c1/a.yaml": 0, "d.yaml": 0}, (), "admin")
FLEET = ({"a.yaml": 1}, ("c1", "c2"), "view")
OTHER = ({"d.yaml/e.yaml": 0}, (), "view")


@pytest.mark.parametrize(("first", "killed", "last"), [(ONE, FLEET, OTHER), (FLEET, OTHER, ONE)])
def test_after_a_kill_at_any_file_operation_the_next_render_is_exact(tmp_path, monkeypatch, first, killed, last):
    monkeypatch.chdir(tmp_path)
    render(*set_sources(*first)[0])
    edited = Path("out/c1/a.yaml")
    write({edited: edited.read_text() + "# by hand\n", "out/c1/mine.yaml": "mine"})
    shutil.move("out", "start")
    for operation in count(1):
        shutil.copytree("start", "out")
        was_killed = is_killed(set_sources(*killed)[0], operation)
        argv, wanted = set_sources(*last)
        assert render(*argv)[0] == 0
        assert_holds_exactly(wanted, ["c1/mine.yaml"])
        assert "# by hand" in tree("out")["c1/.a.yaml.edited"]
        shutil.rmtree("out")
        if not was_killed:
            break
    assert operation > 15
