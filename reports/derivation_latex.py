"""A derivation as LaTeX that needs only amsmath, to paste or `\\input` into a paper."""

from collections.abc import Iterable
from itertools import count

from kinverify.symbolic import printing
from kinverify.symbolic.steps import Section

# A display cannot break across pages, so a long list of equations is set in several.
_EQUATIONS_PER_DISPLAY = 6


def sections_latex(sections: Iterable[Section], label_prefix: str) -> str:
    return "\n".join(
        f"\\subsection*{{{section.title}}}\n{section_latex(section, label_prefix)}"
        for section in sections
    )


def section_latex(section: Section, label_prefix: str) -> str:
    """The steps of a section, with no heading. Equations are labelled <prefix><key>:<number>."""
    numbers, lines = count(1), []
    for step, following in zip(section.steps, [*section.steps[1:], None], strict=True):
        lines.append(step.latex_sentence)
        runs_on = following is not None and following.plain_sentence[0].islower()
        for start in range(0, len(step.equations), _EQUATIONS_PER_DISPLAY):
            end = start + _EQUATIONS_PER_DISPLAY
            stop = "," if runs_on or end < len(step.equations) else "."
            lines += [
                rf"\begin{{equation}}\label{{{label_prefix}{section.key}:{next(numbers)}}}",
                printing.display(step.equations[start:end], stop),
                r"\end{equation}",
            ]
        if step.check:
            lines.append(rf"\kinverifychecked{{{step.check}}}")
    # The penalty keeps a check on the page of its equation.
    return "\n".join(
        [_CHECKED, r"\begingroup\postdisplaypenalty=10000", *lines, r"\par\endgroup", ""]
    )


_CHECKED = (
    r"\providecommand{\kinverifychecked}[1]"
    r"{{\raggedleft\footnotesize\itshape Checked: #1.\par}\smallskip\noindent\ignorespaces}"
)
