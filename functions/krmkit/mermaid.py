"""Users' text inside a Mermaid chart."""


def label(text: str) -> str:
    """Return a quoted Mermaid label in which no character is markup. A line break stays one."""
    lines = (
        "".join(c if c.isalnum() or c in " ._/:,=@+-" else f"#{ord(c)};" for c in line) for line in text.split("\n")
    )
    return '"' + "<br/>".join(lines) + '"'
