"""krmkit builds what Flux's own libraries build, or refuses what they refuse."""

import os
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from krm_sdk import KubeObject
from krmkit.load.flux.substitution import BadExpression, required_variables, substitute
from krmkit.load.source_artifact import SourceArtifact, packing_of
from krmkit.root import Root
from tests.check.harness import commit
from tests.cli.samples import write
from tests.oracles.comparing import REFUSED, SCALE, answer, in_order, printed_by_unit
from tests.oracles.repositories import generate

pytestmark = pytest.mark.xdist_group("flux-oracle")


@pytest.mark.parametrize("seed", range(40 * SCALE))
def test_a_generated_repository_builds_as_under_flux(krmkit, flux, seed):
    made = generate(Random(seed))
    write(made.files, "repo")
    for path, target in made.links.items():
        os.symlink(target, f"repo/{path}")
    commit({})
    wanted = answer(flux, source={"folder": os.path.abspath("repo"), "clone": True} | made.source, **made.request)
    done = krmkit("build", "repo")
    assert "internal error" not in done.err
    assert done.status == (wanted == REFUSED), done.err
    if wanted != REFUSED:
        stream = printed_by_unit(done.out).get("Kustomization/flux-system/web", "# nothing")
        assert in_order(flux.ask(stream=stream)) == in_order(wanted), done.err


def test_an_artifact_holds_what_flux_archives(flux, tmp_path):
    random, outcomes = Random(1), Counter()
    names = ["a", "b", "ab", "a.yaml", "b.png", ".github", ".sops.yaml", "a b", "[a]", "!a", "é"]
    pieces = [*names, "*", "*", "**", "**", "?", "*.yaml", "a*", "*b*", "[ab]", "[^a]", "[!a]", "[a-c]*", "[a", "a**"]
    pieces += ["\\[a\\]", "\\!a", "a\\", "[]a]", "[b-a]", "", "a ", "#a"]

    def patterns():
        paths = ("/".join(random.choices(pieces, k=random.choice([1, 1, 2, 3]))) for _ in range(random.randint(0, 4)))
        lines = (random.choice(["", "", "/", "!", "!/"]) + path + random.choice(["", "", "/"]) for path in paths)
        return random.choice(["", "", "", "\ufeff"]) + random.choice(["\n", "\r\n"]).join(lines)

    for number in range(150 * SCALE):
        top = tmp_path / str(number)
        folders = ["", *("/".join(random.choices(names[:3] + names[5:6], k=random.randint(1, 3))) for _ in range(4))]
        ignore_files = [
            os.path.join(folder, ".sourceignore") for folder in random.sample(folders, random.randint(0, 2))
        ]
        for folder in folders:
            (top / folder).mkdir(parents=True, exist_ok=True)
        for file in (top / folder / name for folder in folders for name in random.sample(names, 3)):
            file.touch()
        for file in ignore_files:
            (top / file).write_bytes(patterns().encode())
        root, spec = Root.of_repository(str(top)), {"ignore": random.choice(["", patterns()])}
        artifact = SourceArtifact(root, packing_of("GitRepository", KubeObject(spec), root, set(ignore_files)))
        held = {str(path.relative_to(top)): artifact.holds(str(path)) for path in Path(root.path).rglob("*")}
        wanted = flux.ask(source={"folder": root.path} | spec)
        assert {path for path in held if held[path]} == set(wanted), (number, spec)
        outcomes.update(held.values())
    assert min(outcomes[True], outcomes[False]) > 300


def test_an_expression_gives_what_flux_gives(flux):
    random, outcomes = Random(1), Counter()
    variables = {"A": "a/b.c-a/b.c", "B": "Hello World", "E": "", "N": "2", "P": "*.", "É": "summer"}
    operators = [":-", ":=", ":?", ":+", "=", "-", "+", ":", ",", ",,", "^", "^^", ",^", "#", "##", "%", "%%", ""]
    operators += ["/", "//", "/#", "/%", "", ":"]
    texts = ["a", "b.c", "/", "/", ":", "1", "-2", "3", "*", "*/", "?", "[a-c]", "[^a]", "[", "\\/", "\\\\", "\\", " "]
    texts += ["$", "$$", "}", "{", "o", "\n"]

    def expression(depth=0):
        name = random.choice([*variables, "A", "A", "UNSET", "#A", "#UNSET", "", "1"])
        parts = (
            expression(depth + 1) if depth < 2 and random.random() < 0.15 else random.choice(texts) for _ in range(4)
        )
        return (
            "${" + name + random.choice(operators) + "".join(list(parts)[: random.choice([0, 0, 1, 1, 2, 3, 4])]) + "}"
        )

    for _ in range(8000 * SCALE):
        text, strict = random.choice(["", "", "", "$", "$$", "x"]) + expression(), random.random() < 0.5
        try:
            is_unset = any(use.name not in variables for use in required_variables(text))
            ours = REFUSED if strict and is_unset else substitute(text, lambda name: variables.get(name, ""))
        except BadExpression:
            ours = REFUSED
        assert ours == answer(flux, text=text, variables=variables, strict=strict), (text, strict)
        outcomes[ours == REFUSED] += 1
    assert min(outcomes[True], outcomes[False]) > 2000
