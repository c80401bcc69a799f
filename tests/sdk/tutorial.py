"""The SDK's pages by section, since some need kpt or a container engine."""

from tests.rigs.pages import follow_page
from tests.rigs.tools import REPOSITORY

PAGE = REPOSITORY / "docs" / "sdk.md"
REFERENCE = PAGE.with_name("sdk-reference.md")
SECTIONS = dict(section.split("\n", 1) for page in (PAGE, REFERENCE) for section in page.read_text().split("\n## ")[1:])
SETUP = ["A first function", "Settings and results"]
KPT, CONTAINER = "Under kpt", "In a container image"


def follow_sections(titles, folder):
    """Returns the number of commands that it ran."""
    page = folder / "page.md"
    page.write_text("".join(SECTIONS[title] for title in titles))
    return follow_page(page, folder)
