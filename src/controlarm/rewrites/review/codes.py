"""The code beside each text on a sheet."""

from controlarm.provenance.hashes import sha256_json

LETTERS = str.maketrans("0123456789abcdef", "BCDFGHJKMNPQRSTX")  # no spreadsheet takes these for a number or a date


def code_of(*content: object) -> str:
    """It tells nothing, and changes with the text, so that no answer can land on a text that was not shown."""
    return sha256_json(content)[:10].translate(LETTERS)
