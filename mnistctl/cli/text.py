"""Making text fit to show."""


def printable(text: str) -> str:
    """`text` with its control characters written out, as in \\x1b, so that a terminal cannot obey them."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def wrapped(text: str, indent: int) -> str:
    """`text` broken between words to fit the terminal, after `indent` columns. Paths and options stay whole."""
    import shutil
    import textwrap

    narrowest = 20
    width = max(narrowest, shutil.get_terminal_size().columns - indent)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    lines = [piece for line in text.split("\n") for piece in wrapper.wrap(line)]
    return ("\n" + " " * indent).join(lines)
