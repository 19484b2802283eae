"""Names that become file names, git refs and parts of a stage's command."""

import re

import click

NAME = re.compile(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*")
LONGEST_NAME = 64


def check_name(_: click.Context, __: click.Parameter, name: str) -> str:
    if not NAME.fullmatch(name) or len(name) > LONGEST_NAME or name.endswith(".lock"):
        raise click.BadParameter(
            f"use at most {LONGEST_NAME} letters and digits, with single '.', '_' or '-' between them"
        )
    return name
