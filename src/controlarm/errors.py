"""The error that users see as one line, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """A fault that the user can mend. The message names the cause and the remedy."""


class Problems(list[str]):
    """Faults gathered from several checks, so that the user hears of them all at once."""

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.extend(line for line in str(error).splitlines() if line not in self)

    def refuse(self) -> None:
        if self:
            raise UserError("\n".join(self))
