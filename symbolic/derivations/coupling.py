"""Coupling two chains: the least-energy control, the exact TV and the one-shot formula.

Each is proved for arbitrary matrices, so for every regime at once.
"""

from dataclasses import dataclass
from functools import cache

import sympy
from sympy import Determinant, Inverse, MatPow, MatrixSymbol, Symbol, Transpose

from kinverify.model.schemes import Scheme
from kinverify.symbolic.derivations.checked_steps import Notation
from kinverify.symbolic.derivations.composition import named_step
from kinverify.symbolic.derivations.control import ENERGY, control_steps
from kinverify.symbolic.derivations.steps import (
    Cite,
    Ref,
    Section,
    Sentence,
    Step,
    at_least,
    equal,
    greater,
    lemma,
    proof,
    say,
    unequal,
)
from kinverify.symbolic.errors import ProofError
from kinverify.symbolic.gaussian_integrals import (
    is_survival_probability,
    killed_density,
    normal_density,
    overlap,
)
from kinverify.symbolic.symbols import (
    Density,
    Inner,
    K,
    N,
    columns,
    minus,
    product,
    squared_norm,
    squares,
    total,
)

THETA = Symbol("Theta_n", positive=True)
_TV, _NOT_MET = Symbol("TV"), Symbol("P(not met)")
_SINGULAR = "the noise of one step is singular, so no step can cancel a gap outside its range"
_SHARED = "neighbouring steps share a draw, so a step's noise is not fresh"


@dataclass(frozen=True)
class Invertibility:
    """For which n a scheme's Gramian can be inverted."""

    # The first n at which det G_n is not 0 for all parameters; None if there is none.
    first: int | None
    # The hypothesis of every statement that inverts it, as a sentence.
    condition: Sentence
    opening: tuple[Step, ...] = ()


def invertibility(scheme: Scheme, notation: Notation) -> Invertibility:
    """By the Cayley-Hamilton theorem, the range of G_n stops growing at the size of the state."""
    step, size = named_step(scheme), len(scheme.visible)
    gramian = MatrixSymbol("G_n", size, size)
    ranks = range(1, len(scheme.state) + 1)
    first = next((n for n in ranks if not notation.is_zero(Determinant(step.gramian(n)))), None)
    if first is None:
        return Invertibility(None, ())
    if scheme.memory:
        words = "Let {} be such that {} is invertible."
        return Invertibility(first, say(words, at_least(N, first), gramian))
    name = MatrixSymbol(f"G_{first}", size, size) if first > 1 else step.later
    regular = unequal(Determinant(name) if size > 1 else name, 0)
    condition = say(
        "Let {} and {}, so that {} is invertible.", at_least(N, first), regular, gramian
    )
    sentence = say("The Gramian {} of {} increases with {} from {}", gramian, scheme.name, N, name)
    if first > 1:
        notation = notation.assume({name: step.gramian(first)})
        sentence = say(
            "The noise of one step of {} is singular, so {} has no inverse. From {} on, {} is "
            "invertible exactly when {} is",
            *(scheme.name, step.first, equal(N, first), gramian, name),
        )
    shown = notation.spelled_out(Determinant(name)) if size > 1 else []
    opening = notation.verify((*sentence, ", and"), *shown) if shown else Step((*sentence, "."))
    return Invertibility(first, condition, (opening,))


def coupling_sections(
    scheme: Scheme, notation: Notation, inverse: Invertibility
) -> tuple[list[Section], dict[str, str]]:
    """The three sections for a scheme, and why any of their quantities is undefined."""
    step, size, undefined = named_step(scheme), len(scheme.visible), {}
    if inverse.first is None:
        is_silent = notation.is_zero(step.first)
        cause = "the scheme has no noise" if is_silent else "the noise never reaches the position"
        undefined["energy"] = cause
        sections = _singular_sections(scheme, notation, cause)
    else:
        control = control_steps(size, inverse.condition, memory=bool(scheme.memory))
        sections = [section("control", *inverse.opening, *control)]
        sections.append(tv_section(size, inverse.condition))
    if inverse.first == 1 and not scheme.memory:
        return [*sections, one_shot_section(size)], undefined
    undefined["one_shot"] = _SHARED if scheme.memory else _SINGULAR
    words = "The one-shot formula of {} does not apply to {}: {}."
    sentence = say(words, Cite("summary", "Theorem 5.1"), scheme.name, undefined["one_shot"])
    reason = Step(sentence)
    if not scheme.memory:
        reason = notation.verify((*sentence, " Indeed"), equal(Determinant(step.later), 0))
    return [*sections, section("one-shot", reason)], undefined


def _singular_sections(scheme: Scheme, notation: Notation, cause: str) -> list[Section]:
    last = len(scheme.state)
    gramian, widest = squares(f"G_n G_{last}", len(scheme.visible))
    notation = notation.assume({widest: named_step(scheme).gramian(last)})
    no_control = say(
        "Under {} a general gap cannot be closed, as {}. By the Cayley-Hamilton theorem no Gramian "
        "{} has a larger range than {}, and",
        *(scheme.name, cause, gramian, widest),
    )
    no_overlap = say(
        "Two chains whose means differ by a vector outside the range of {} have mutually singular "
        "laws, so {}. Inside that range they are Gaussians of lower dimension.",
        *(gramian, equal(_TV, 1)),
    )
    return [
        section("control", notation.verify(no_control, equal(Determinant(widest), 0))),
        section("tv", Step(no_overlap)),
    ]


def section(key: str, *steps: Step) -> Section:
    return Section(key, steps)


@cache
def tv_section(size: int, condition: Sentence = ()) -> Section:
    (a, gramian, root), (gap, mean) = squares("A G_n R", size), columns("dz m", size)
    x, shift = Symbol("s", real=True), Symbol("a", positive=True)
    whitening = equal(gramian, product(root, Transpose(root)))
    least = Inner(mean, product(Inverse(gramian), mean))
    result = sympy.erf(sympy.sqrt(ENERGY / 8, evaluate=False))
    Notation().require(1 - overlap(shift), result.subs(ENERGY, shift**2).doit())
    integral = sympy.Integral(Density(x) - Density(x - shift), (x, -sympy.oo, shift / 2))
    statement = say(
        "{} For two chains that start a gap {} apart, put {} and {}. After {} steps the total "
        "variation distance between their laws is",
        *(condition, gap, equal(mean, product(MatPow(a, N), gap)), equal(ENERGY, least), N),
    )
    whitened = say(
        "Both laws are Gaussian with the covariance {}, and their means differ by {}. The "
        "bijection {} keeps the distance, and makes them standard Gaussians whose means are {} "
        "apart, since",
        *(whitening, mean, Inverse(root), equal(shift, sympy.sqrt(ENERGY))),
    )
    integrated = say(
        "They differ only in the coordinate {} along that shift. With {} for the standard normal "
        "density, the first has the larger density up to the midpoint, so",
        *(x, Symbol("varphi")),
    )
    check = "the ratio of the densities, and the antiderivative with both its limits"
    distance = squared_norm(product(Inverse(root), mean))
    return section(
        "tv",
        *lemma("Total variation", Step(statement, (equal(_TV, result),)).named("distance")),
        *proof(
            Notation().define(whitening).verify(whitened, equal(distance, least)),
            Step(integrated, (equal(_TV, integral, result),), check),
        ),
    )


@cache
def one_shot_section(size: int) -> Section:
    a, q, root = squares("A Q R", size)
    gap, carried, whitened, noise, mirrored = columns("dz m_k w_k xi zeta", size)
    c, after, theta = sympy.symbols("c b theta_k", positive=True)
    square_root = equal(q, product(root, Transpose(root)))
    names = (
        equal(carried, product(MatPow(a, K), gap)),
        equal(whitened, product(Inverse(root), carried)),
        equal(theta, 1 / squared_norm(whitened), 1 / Inner(carried, product(Inverse(q), carried))),
    )
    named = Notation().define(square_root, *names[:2]).assume({theta: names[2].sides[1]})

    reflection = equal(mirrored, total(noise, minus(2 * theta * Inner(whitened, noise), whitened)))
    moved = equal(after, c - 2 * theta * Inner(whitened, noise))
    new_gap = total(product(c, carried), product(root, total(mirrored, minus(noise))))

    # A meeting shifts the noise along w_k by c/sqrt(theta), and rejection takes the rest.
    scale = 2 * sympy.sqrt(theta)
    along = (c - after) / scale
    rejected = (normal_density(along) - normal_density(along - 2 * c / scale)) / scale
    killed = (Density((after - c) / scale) - Density((after + c) / scale)) / scale
    for form in (rejected, killed.replace(Density, normal_density)):
        Notation().require(form, killed_density(c, after, theta))

    survival = sympy.erf(c / sympy.sqrt(8 * THETA))
    if not is_survival_probability(survival, c, THETA):
        raise ProofError("the one-shot formula is not the mass of the killed Brownian motion")
    inverted = sympy.Pow(sympy.sqrt(8 * THETA, evaluate=False), -1, evaluate=False)
    result = sympy.erf(inverted, evaluate=False)
    Notation().require(result.doit(), survival.subs(c, 1))
    formula = (equal(_NOT_MET, result), equal(THETA, sympy.Sum(theta, (K, 1, N))))
    setting = say(
        "The iterated one-shot coupling makes two chains meet at each step with the greatest "
        "possible probability, and otherwise reflects the noise. Let the matrix {} and the "
        "covariance {} of one step be invertible, write the noise as {} with {} and {} standard "
        "normal, and for a gap {} put",
        *(a, q, product(root, noise), square_root, noise, unequal(gap, 0)),
    )
    statement = say(
        "As in {}, with {} from {}, the probability that the chains have not met after {} steps is",
        *(Cite("summary", "Theorem 5.1"), theta, Ref("one-shot-terms", "above"), N),
    )
    reflected = say(
        "Suppose that under equal noises step {} would leave the gap {}, with {}. If the chains do "
        "not meet, the second receives the reflected noise {}, and the gap is a multiple of {} "
        "again:",
        *(K, product(c, carried), greater(c, 0), mirrored, carried),
    )
    unmet = say(
        "They meet if the noise {} is accepted for the second chain. With {} for the standard "
        "normal density, rejection leaves {} positive, with the density",
        *(total(noise, minus(c, whitened)), Symbol("varphi"), after),
    )
    summed = say(
        "This is the transition density of a Brownian motion that gains the variance {} and is "
        "killed at zero. Its mass is {}. Against an odd function it acts as a convolution with a "
        "normal density, under which variances add. So by induction on {}, from {},",
        *(4 * theta, sympy.erf(c * inverted.xreplace({THETA: theta}).doit()), N, equal(c, 1)),
    )
    return section(
        "one-shot",
        named.verify(setting, *names).labelled("one-shot-terms"),
        *lemma("One-shot coupling", Step(statement, formula).named("not-met")),
        *proof(
            named.define(reflection, moved).verify(
                reflected, reflection, moved, equal(new_gap, product(after, carried))
            ),
            Step(
                unmet,
                (equal(Symbol("p_k"), killed),),
                "the rejected part of the normal density, after the change of variable",
            ),
            Step(summed, formula, "the integral for one step, and the step of the induction"),
        ),
    )
