"""Showing results as mathematics in a notebook."""

from collections.abc import Callable
from typing import ClassVar


class Typeset:
    """The package sets `printer`, so that no lower layer has to import `reports`."""

    printer: ClassVar[Callable[[object, str], str | None]]

    def _repr_latex_(self) -> str | None:
        return Typeset.printer(self, "latex")

    def _repr_markdown_(self) -> str | None:
        return Typeset.printer(self, "markdown")
