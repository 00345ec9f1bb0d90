"""Bayesian logistic regression on synthetic data, as a Python gradient and as a formula."""

import numpy as np

import kinverify

rng = np.random.default_rng(0)
features = rng.standard_normal((40, 3)).round(3)
labels = np.where(rng.logistic(size=40) < features @ [1.0, -2.0, 0.5], 1, -1)
signed = labels[:, None] * features


def gradient(x):
    """Of U = |x|^2 / 2 + sum of log(1 + exp(-signed . x)), for points of shape (points, 3)."""
    return x - (0.5 - 0.5 * np.tanh(x @ signed.T / 2)) @ signed


likelihood = (f"log(1 + exp({-a}*x1 + {-b}*x2 + {-c}*x3))" for a, b, c in signed)
formula = " + ".join(["(x1^2 + x2^2 + x3^2)/2", *likelihood])

PROBLEM = {"gamma": 3, "h": 0.1, "start": [0] * 6}
for name, potential in (
    ("Python gradient", {"gradient": gradient, "vectorized": True}),
    ("formula", {"potential": formula}),
):
    result = kinverify.simulate(
        coupling="non-markovian",
        n=30,
        gap=[0.5, 0, 0, 0, 0, 0],
        trajectory=kinverify.Curvature(5),
        pairs=4000,
        **PROBLEM,
        **potential,
    )
    print(f"{name:16} P(not met) {result.not_met:.3f}, mean {result.first.mean[:3].round(2)}")

bound = kinverify.lagged_bound(potential=formula, **PROBLEM)
print(f"within 0.01 of equilibrium after {bound.mixing_time(0.01)} steps, at 95% confidence")
