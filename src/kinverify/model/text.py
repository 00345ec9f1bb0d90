"""Users' text, kept as text wherever it is written."""


def printable(text: str) -> str:
    """One line of text, with control characters spelled out so that a terminal cannot obey them."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
