"""JSON from outside, checked against the fields that are read. Other fields are skipped, and cost no memory."""

import codecs
from typing import Any

from pydantic import TypeAdapter, ValidationError

from controlarm.errors import UserError


def parse_json(content: bytes, shape: Any, origin: object, remedy: str) -> Any:
    try:
        return TypeAdapter(shape).validate_json(content.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        place = "".join(f"[{step!r}]" for step in fault["loc"])
        raise UserError(f"{origin}{place}: {fault['msg']}; {remedy}") from error
