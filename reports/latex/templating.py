"""The templates, which hold layout and connecting words but no displayed mathematics."""

import re
import textwrap
from collections.abc import Callable
from functools import cache

import jinja2
from jinja2.runtime import Context

from kinverify.reports.latex.escaping import escape, listed, typewriter
from kinverify.reports.latex.formulas import Printer
from kinverify.reports.latex.naming import rate_text
from kinverify.reports.latex.prose import computed, formula, marked_words, point, prose, term
from kinverify.reports.latex.tables import lay_out
from kinverify.verify.selection import built_in
from kinverify.verify.sources import REFERENCES, source_label

_LINE_LENGTH = 100
_WITH_MATHEMATICS: tuple[Callable[..., object], ...] = (
    prose, formula, marked_words, computed, term, point, lay_out,
)  # fmt: skip


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kinverify.reports.latex"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "text": escape,
        "typewriter": typewriter,
        **{one.__name__: _in_notation(one) for one in _WITH_MATHEMATICS},
        "rate": rate_text,
        "listed": listed,
        "title_of": lambda name: built_in(name).title,
        "without_indent": lambda latex: latex.removesuffix(r"\smallskip\noindent"),
        "capital": _capital,
        "sentence": _sentence,
        "source_label": source_label,
    }
    environment.globals["REFERENCES"] = REFERENCES
    return environment


def _in_notation(write: Callable[..., object]) -> Callable[..., object]:
    """As a filter, which writes with the template's `printer` unless it is given another."""

    @jinja2.pass_context
    def with_printer(
        context: Context, value: object, printer: Printer | None = None, **options: object
    ) -> object:
        return write(value, printer or context["printer"], **options)

    return with_printer


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:] if text[:1].isascii() else text


def _sentence(text: str) -> str:
    text = text.strip()
    return _capital(text) + ("" if text.endswith((".", "?", "!")) else ".")


def render(template: str, **values: object) -> str:
    text = _environment().get_template(f"{template}.jinja").render(values)
    # An empty line would end a paragraph where a template only had nothing to say.
    text = re.sub(r"\n{3,}", "\n\n", re.sub(r"\n+(?=\\end\{)", "\n", text))
    lines = (_wrapped(line) for line in text.strip().split("\n"))
    return "\n".join(lines) + "\n"


def _wrapped(line: str) -> str:
    """To TeX the end of a line is a space, and short lines suit an editor and a diff."""
    if line.startswith("%") or len(line) <= _LINE_LENGTH:
        return line.rstrip()
    return textwrap.fill(line, _LINE_LENGTH, break_long_words=False, break_on_hyphens=False)
