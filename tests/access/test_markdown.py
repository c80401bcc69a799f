"""Users' text, as a CommonMark parser with GitHub's tables reads it back."""

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from krmkit.report import markdown

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"`|\\*_~<>[]()!#&$@:-. a1", "<b>", "&amp;", "www.example.com", "```"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(texts)
@example("[x](https://example.com) | @team\\|")
def test_a_cell_holds_the_same_text_and_nothing_else(value):
    lines = markdown.table(["a", "b", "c"], [[markdown.code(value), markdown.text(value), "end"]])
    name, sentence, end = [token.children for token in PARSER.parse("\n".join(lines)) if token.type == "inline"][3:]
    assert [(token.type, token.content) for token in name] == [("code_inline", value)]
    assert "".join(token.content for token in sentence) == " ".join(value.split())
    assert {token.type for token in sentence} <= {"text", "code_inline"}
    assert not any(set(token.content) & set("@#$/") for token in sentence if token.type == "text")
    assert end[0].content == "end"


def test_a_line_break_starts_no_line():
    assert markdown.code("a\n# b") == r"`a\n# b`"
    assert markdown.text("ask @ana, twice") == "ask `@ana,` twice"


def test_no_line_closes_a_block():
    (token,) = PARSER.parse("\n".join(markdown.block(["```", "# heading"], "diff")))
    assert (token.type, token.info, token.content) == ("fence", "diff", "```\n# heading\n")


def test_a_name_with_its_issuer_is_not_taken_for_a_login():
    for name in ("https://id.example.com#ana@example.com", "https://id.example.com:8443#repo:o@1/r@2:pull_request"):
        assert markdown.code(name) == f"`{name}`"
    assert markdown.code("https://ana:1#x@example.com") == "`https://(hidden)@example.com`"
