"""U = x^2/2 + cos(2x)/2 is not convex, and its gradient is Lipschitz with L = 3.

The non-Markovian coupling bounds the TV between two chains. For small gaps that bound is linear in
the gap, which weighted estimates show far below what counting could reach.
"""

import kinverify

PROBLEM = {"potential": "x^2/2 + cos(2*x)/2", "gamma": 1, "h": 0.05, "n": 40, "start": "0.5,0"}

for gap in (1e-1, 1e-4, 1e-12):
    result = kinverify.simulate(
        coupling="non-markovian", gap=(gap, 0), weighted=True, pairs=20_000, **PROBLEM
    )
    print(f"gap {gap:g}: P(not met) / gap = {result.not_met / gap:.3f} ± {result.stderr / gap:.3f}")
