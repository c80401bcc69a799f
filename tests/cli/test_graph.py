"""`graph` draws the steps that are for each cluster."""

from tests.cli.samples import cluster, step, write


def plan(addon, selector):
    text = step("PlanAddons", f"{{backend: crs, addons: [{{name: {addon}, select: {{kind: Job}}}}]}}", name=addon)
    return text.replace("labels: {}", f"annotations: {{krmkit.dev/cluster-selector: 'krmkit.dev/cluster={selector}'}}")


def test_selectors_choose_what_is_drawn(krmkit):
    write({"s.yaml": plan("first", "a") + plan("second", "b"), "a.yaml": cluster("a"), "b.yaml": cluster("b")})
    single = krmkit("graph", "a.yaml", "-c", "s.yaml")
    assert ("first" in single.out, "second" in single.out, "the step is not run" in single.err) == (True, False, True)
    _, first, second = krmkit("graph", "a.yaml", "b.yaml", "-c", "s.yaml", "--each-cluster").out.split("%% ")
    assert (first[0], "first" in first, "second" in first) == ("a", True, False)
    assert (second[0], "first" in second, "second" in second) == ("b", False, True)
