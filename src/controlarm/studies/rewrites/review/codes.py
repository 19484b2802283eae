"""The code beside each text on a sheet."""

from controlarm.provenance.hashes import sha256_json

LETTERS = str.maketrans("0123456789abcdef", "BCDFGHJKMNPQRSTX")  # no spreadsheet takes these for a number or a date


def code_of(*content: object) -> str:
    """It tells a reader nothing, and changes with the content, so that no answer can land on the wrong item."""
    return sha256_json(content)[:10].translate(LETTERS)
