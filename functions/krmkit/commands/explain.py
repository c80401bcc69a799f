"""`krmkit explain`: prints a rule's page, or lists the rules."""

from krmkit.report.terminal import show
from krmkit.rules.registry import TOPICS, rule_ids, rule_named


def explain_command(selector: str | None) -> int:
    if selector and "/" in selector:
        rule = rule_named(selector)
        excuse = f"To excuse one finding, put `# krmkit: ignore {rule.id}` on its line."
        show(f"{rule.id} ({rule.severity})\n\n{rule.page}\n\n{excuse}\n")
        return 0
    rules = [rule_named(id) for topic in ([selector] if selector else TOPICS) for id in rule_ids(topic)]
    width = max((len(rule.id) for rule in rules), default=0)
    show("".join(f"{rule.id:<{width}}  {rule.severity:<7}  {rule.summary}\n" for rule in rules))
    return 0
