"""The errors that reach a user, and help in wording them."""

import difflib
from collections.abc import Iterable, Mapping


class InputError(ValueError):
    """Bad input. With `option`, the message continues a sentence that starts with its name."""

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message, option)
        self.message = message
        self.option = option

    def __str__(self) -> str:
        return f"{self.option} {self.message}" if self.option else self.message


class InconclusiveError(RuntimeError):
    """The input is sound, but no answer could be confirmed within the stated limits."""


def refuse(options: Mapping[str, object], message: str) -> None:
    """Refuse the first of these options that was given."""
    for option, value in options.items():
        if value is not None:
            raise InputError(message, option)


def quoted(value: object, width: int = 60) -> str:
    """A user's value, cut short and with control characters escaped, for a one-line message."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A hint to append to a message, or nothing if no choice is close.

    >>> suggestion("gama", ["gamma", "h"])
    "; did you mean 'gamma'?"
    """
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower()[:100], by_lower_case, n=1)
    return f"; did you mean {by_lower_case[close[0]]!r}?" if close else ""
