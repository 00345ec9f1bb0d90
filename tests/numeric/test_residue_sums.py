from fractions import Fraction

import numpy as np
import pytest
from flint import acb, arb
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from kinverify import exact
from kinverify.model.precision import working_precision
from kinverify.numeric.one_shot import residue_sums, segment_sums
from kinverify.numeric.one_shot.residue_sums import ExponentialSum, sum_by_residues
from kinverify.numeric.quadratics import modes

STEPS = 1500


def waves(first, second, decay, phase):
    """2.01 + cos(first k + phase) + e^(-decay k) cos(second k), and its plain reciprocal sum."""
    factors = [acb(arb(201) / 100), acb(0, phase).exp(), acb(1)]
    rates = [acb(0), acb(0, first), acb(-decay, second)]
    values = (
        sum(f * (r * k).exp() for f, r in zip(factors, rates, strict=True)) for k in range(STEPS)
    )
    return ExponentialSum.real_part(factors, rates), sum(1 / value.real for value in values)


@settings(max_examples=8)
@given(st.floats(0.01, 0.1), st.floats(0.11, 0.2), st.floats(0, 0.001), st.floats(1, 2))
def test_residues_give_the_plain_sum(first, second, decay, phase):
    with working_precision(160):
        q, plain = waves(first, second, decay, phase)
        total = sum_by_residues(q, STEPS, 100)
        assume(total is not None)
        assert total.overlaps(plain) and total.rel_accuracy_bits() > 84


@pytest.mark.parametrize("fault", ["twice", "outside"])
def test_a_wrong_list_of_zeros_is_noticed(monkeypatch, fault):
    guess = residue_sums._guess_zeros

    def wrongly(q, n, height, count):
        zeros = guess(q, n, height, count)
        return [*zeros[:-1], zeros[-2] if fault == "twice" else zeros[-1].conjugate()]

    with working_precision(160):
        q, plain = waves(0.05, 0.13, 0.0005, 1)
        assert sum_by_residues(q, STEPS, 100).overlaps(plain)
        monkeypatch.setattr(residue_sums, "_guess_zeros", wrongly)
        assert sum_by_residues(q, STEPS, 100) is None


@pytest.mark.parametrize(("hessian", "gap"), [("diag(1,3)", "1,1,0,0"), ("diag(1,4)", "0,0,1,1")])
def test_many_oscillations_of_two_frequencies(monkeypatch, hessian, gap):
    options = {"gamma": "0.01", "h": "2e-3", "n": 70_000, "hessian": hessian, "gap": gap}
    totals = []

    def recording(*arguments):
        totals.append(sum_by_residues(*arguments))
        return totals[-1]

    monkeypatch.setattr(residue_sums, "sum_by_residues", recording)
    by_residues = exact(**options, digits=25).values["theta"].text
    assert any(total is not None for total in totals)
    monkeypatch.setattr(segment_sums, "_LEAST_PERIODS", np.inf)
    assert by_residues == exact(**options, digits=25).values["theta"].text


def test_a_cluster_of_eigenvalues_gives_the_same_digits_from_any_centre(monkeypatch):
    column = np.sin(np.arange(1, 15))
    hessian = np.eye(14) + np.outer(column, column)
    options = {
        "gamma": 1,
        "h": "0.1",
        "n": 50,
        "hessian": hessian,
        "gap": np.ones(28),
        "digits": 40,
    }
    centred = exact(**options).values["energy"].text
    monkeypatch.setattr(modes, "cluster_centre", lambda entries, size: Fraction(0))
    assert centred == exact(**options).values["energy"].text
