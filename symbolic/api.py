"""`derive`: a scheme's closed forms, as a sequence of checked steps."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from kinverify.model.numbers import read_choice
from kinverify.model.progress import progress
from kinverify.model.schemes import Scheme, SchemeLike, read_linear_scheme
from kinverify.symbolic import closed_forms, special
from kinverify.symbolic.composition import compose
from kinverify.symbolic.coupling import coupling_sections
from kinverify.symbolic.diffusion import diffusion_section
from kinverify.symbolic.edges import edges
from kinverify.symbolic.generators import weak_error
from kinverify.symbolic.gramians import gramian_section
from kinverify.symbolic.order import order_section
from kinverify.symbolic.powers import power_section
from kinverify.symbolic.spectrum import spectrum_section
from kinverify.symbolic.stability import stability_section, stationary_section, why_never_stable
from kinverify.symbolic.steps import Section
from kinverify.symbolic.summary import summarise
from kinverify.symbolic.symbols import Expression


@dataclass(frozen=True, repr=False)
class Derivation:
    """`A`, `B` and `Q` are SymPy matrices in gamma, h and alpha alone."""

    scheme: Scheme
    sections: tuple[Section, ...]
    # The weak order for a general potential: 0 if inconsistent, and None if there is no error.
    order: int | None
    # Quantities that this scheme lacks for all parameters, each with the reason.
    undefined: Mapping[str, str]

    @property
    def A(self) -> Expression:
        return closed_forms.transition(self.scheme)

    @property
    def B(self) -> Expression:
        return closed_forms.noise(self.scheme)

    @property
    def Q(self) -> Expression:
        return closed_forms.covariance(self.scheme)

    @property
    def summary(self) -> Section:
        """The main results, in half a page, taken from the sections that prove them."""
        return summarise(self.sections)

    def section(self, key: str) -> Section:
        by_key = {section.key: section for section in (self.summary, *self.sections)}
        return by_key[read_choice(key, "section", by_key)]

    def __repr__(self) -> str:
        return f"<Derivation of {self.scheme}: {', '.join(s.key for s in self.sections)}>"

    def _repr_latex_(self) -> str:
        return "\n".join(section._repr_latex_() for section in self.sections)


def derive(scheme: SchemeLike = "OBABO") -> Derivation:
    """Derive a scheme's closed forms from its sub-flows, checking every step.

    >>> derive("OBABO").A[0, 0], derive("OBABO").order
    (-alpha*h**2/2 + 1, 2)
    """
    return _derive(read_linear_scheme(scheme))


@cache
def _derive(scheme: Scheme) -> Derivation:
    if scheme.is_diffusion:
        return Derivation(scheme, tuple(special.exact_sections()), None, {})
    if not scheme.has_velocity:
        sections = special.overdamped_sections(scheme)
        return Derivation(scheme, tuple(sections), weak_error(scheme).order, {})
    with progress(f"deriving {scheme}"):
        return _derive_splitting(scheme)


def _derive_splitting(scheme: Scheme) -> Derivation:
    one_step, notation = compose(scheme)
    couplings, undefined = coupling_sections(notation)
    if reason := why_never_stable(notation):
        undefined["stationary"] = reason
    scheme_edges = edges(notation)
    sections = (
        one_step,
        *([diffusion_section()] if scheme.has_friction else []),
        spectrum_section(scheme, notation),
        stability_section(notation),
        stationary_section(scheme, notation),
        power_section(scheme_edges),
        gramian_section(notation, scheme_edges),
        *couplings,
        order_section(scheme) if scheme.has_friction else special.kolmogorov_order_section(scheme),
    )
    order = weak_error(scheme).order if scheme.has_friction else None
    return Derivation(scheme, sections, order, undefined)
