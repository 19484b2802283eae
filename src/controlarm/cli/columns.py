"""The options that say how to read a user's sets, for every command that reads them as `audit` does."""

from collections.abc import Callable

import click

OPTIONS = [
    ("--text", "COLUMN", "The column of texts.  [default: text]"),
    ("--id", "COLUMN", "The column of ids.  [default: id]"),
    ("--group", "COLUMN", "Rows that share this, such as a patient or an article, overlap."),
    ("--image", "COLUMN", "The column of images, or of their paths from the table's folder."),
    ("--embedding", "COLUMN", "The column of embeddings, or a pattern such as 'dim_*'."),
    ("--ids", "RULE", "How ids spelt in two ways join: `distinct`, or a regular expression."),
]


def column_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, metavar, words in reversed(OPTIONS):
        command = click.option(name, metavar=metavar, help=words)(command)
    return command
