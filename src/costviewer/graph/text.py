"""Text from a file, made harmless to show."""


def printable(text: str) -> str:
    """With escapes in place of control characters, which terminals obey and XML forbids."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def quoted(text: str) -> str:
    """A name or a value inside a message."""
    return f"“{printable(shortened(text, 120))}”"


def as_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return ("'" if text.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(text)
