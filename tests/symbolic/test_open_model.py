"""Schemes with memory, schemes without a velocity, and a user's own, against the numeric route."""

from itertools import pairwise

import pytest
import sympy

from kinverify.model import flows
from kinverify.model.flows import Flow, Stage
from kinverify.model.schemes import Scheme
from kinverify.symbolic.api import derive
from kinverify.symbolic.derivations.steps import Ref
from kinverify.symbolic.equations import text
from kinverify.symbolic.symbols import N
from tests.symbolic.reading import Reader, close, markov_step, recursion

POINT = ("0.7", "0.3", "1.9")


def implicit(gamma, t, arithmetic):
    damping = 1 / (1 + gamma * t)
    return Stage(v_from_v=damping, v_from_force=t * damping, var_v=2 * gamma * t * damping**2)


def hot(gamma, t, arithmetic):
    return Stage(v_from_v=arithmetic.exp(-gamma * t), var_v=2 * gamma * t)


def unit_memory(gamma, t, arithmetic):
    return Stage(x_from_force=t, x_from_r=arithmetic.sqrt(t / 2), var_r=arithmetic.number(1))


def unit_shift(gamma, t, arithmetic):
    return Stage(x_from_r=arithmetic.sqrt(t / 2))


def push(gamma, t, arithmetic):
    return Stage(x_from_force=t)


def shake(gamma, t, arithmetic):
    return Stage(var_x=2 * t)


def refresh(gamma, t, arithmetic):
    return Stage(v_from_v=arithmetic.number(3) / 5, var_v=arithmetic.number(16) / 25)


def faint(gamma, t, arithmetic):
    return Stage(v_from_v=1 - t**4 - t**7, var_v=1 - (1 - t**4) ** 2)


def overdamped(letter, stage, state=("x",)):
    return Flow(letter, "flow", stage, state, ("h", "alpha"))


IMPLICIT = Scheme("semi-implicit", (Flow("I", "implicit kick", implicit), flows.DRIFT))
# Two flows with one letter, whose coefficients would take the same names.
NAMESAKES = Scheme("a {} b", (Flow("O", "hot", hot), flows.DRIFT, Flow("O", "kick", implicit)))
ROOTS = Scheme(
    "roots", (overdamped("L", unit_memory, ("x", "r")), overdamped("N", unit_shift, ("x", "r")))
)
SPLIT = Scheme("split", (overdamped("W", shake), overdamped("F", push), overdamped("W", shake)))
# Generalised HMC refreshes the velocity by as much at every step size.
GHMC = Scheme("GHMC", (Flow("R", "refresh", refresh), flows.KICK, flows.DRIFT, flows.KICK))


@pytest.mark.parametrize(
    ("scheme", "order", "undefined"),
    [
        ("BBK", 1, {"one_shot"}),
        ("LM", 1, {"one_shot"}),
        ("SGHMC", 1, {"one_shot"}),
        ("overdamped", 1, set()),
        (IMPLICIT, 1, {"one_shot"}),
        (NAMESAKES, 0, set()),
        (ROOTS, None, {"one_shot", "order"}),
        (SPLIT, 1, set()),
        (GHMC, 0, {"one_shot"}),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_the_step_and_the_order(scheme, order, undefined):
    reader = Reader(scheme, *POINT)
    derivation = reader.derivation
    assert (derivation.order, set(derivation.undefined)) == (order, undefined)
    assert derivation.A.shape == (len(derivation.scheme.state),) * 2
    for ours, theirs in zip((derivation.A, derivation.Q), markov_step(scheme, *POINT), strict=True):
        assert close(reader.value(ours), theirs)


@pytest.mark.parametrize("scheme", ["BBK", "LM", ROOTS], ids=str)
def test_the_printed_covariance_allows_for_the_shared_draw(scheme):
    reader, n = Reader(scheme, *POINT), 7
    reader.learn(
        *next(s for s in reader.derivation.section("flows").steps if s.label == "names").equations
    )
    for name in ("A", "G_1", "Q"):
        value = reader.learn(reader.equations("flows", name)[-1])
        reader.values[sympy.Symbol(name)] = value[0]
    law = reader.learn(reader.equations("stationary", "S")[-1])
    assert close(law, recursion(scheme, *POINT, 10**5)[1])
    reader.values[N] = sympy.Integer(n)
    for equation in reader.equations("gramian", "F_n", "has one solution"):
        reader.learn(equation)
    printed = reader.value(reader.equations("gramian", "G_n")[0].sides[-1])
    assert close(printed, recursion(scheme, *POINT, n)[1])


def test_a_faint_friction_leaves_fewer_terms_of_the_stationary_law_known():
    """The velocity's variance is 1 - h^3 + ..., by the friction's h^7, which is not expanded."""
    scheme = Scheme("faint", (Flow("F", "faint", faint), flows.KICK, flows.DRIFT, flows.KICK))
    steps = derive(scheme).section("stationary").steps
    printed = [text(one) for step in steps for one in step.equations]
    assert "s_22 = 1 + O(h)" in printed


@pytest.mark.parametrize("scheme", ["overdamped", "LM"])
def test_no_velocity_is_mentioned_where_there_is_none(cli, scheme):
    printed = cli("derive", "--scheme", scheme).out
    assert "veloc" not in printed and "gamma" not in printed and "v_t" not in printed


@pytest.mark.parametrize("scheme", ["BAOAB", "EM", "GJF", "ABOBA", "SGHMC", IMPLICIT], ids=str)
def test_each_part_that_inverts_a_singular_first_gramian_says_n_is_at_least_2(scheme):
    derivation = derive(scheme)
    inverting = [
        section
        for section in (derivation.summary, *derivation.sections)
        if any("G_n^(-1)" in text(one) for step in section.steps for one in step.equations)
    ]
    assert {section.key for section in inverting} == {"summary", "gramian", "control", "tv"}
    for section in inverting:
        assert any("n >= 2 and det(G_2) != 0" in step.plain_sentence for step in section.steps)


@pytest.mark.parametrize("scheme", ["OBABO", "BBK", "LM", "exact", "BAB", "Kolmogorov"])
def test_it_starts_from_the_equation_and_each_lemma_has_a_proof(scheme):
    steps = [step for section in derive(scheme).sections for step in section.steps]
    assert next(step.label for step in steps if step.equations) == "diffusion"
    kinds = [step.block and step.block.kind for step in steps] + [None]
    assert "lemma" in kinds
    assert all(b in ("lemma", "proof") for a, b in pairwise(kinds) if a == "lemma")
    labels = [step.label for step in steps if step.label]
    assert len(set(labels)) == len(labels)
    assert {p.label for step in steps for p in step.sentence if isinstance(p, Ref)} <= set(labels)
