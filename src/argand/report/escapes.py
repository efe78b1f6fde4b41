"""Keeps users' text from acting on a terminal."""


def printable(words: str) -> str:
    """`words` with control characters, and bytes that were not text, spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in words)
