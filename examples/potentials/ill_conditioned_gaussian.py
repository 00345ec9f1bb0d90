"""A Gaussian target with curvatures 1 and 100 along the diagonals.

With the gap trajectory that knows the Hessian, the non-Markovian coupling attains the exact TV.
"""

import kinverify

PROBLEM = {
    "hessian": [[50.5, 49.5], [49.5, 50.5]],
    "gamma": 2,
    "h": 0.1,
    "n": 30,
    "gap": "0.3,0,0,0",
}

exact = kinverify.exact(digits=4, **PROBLEM)
print(f"exact TV {float(exact.tv):.4f}, exact one-shot {float(exact.one_shot):.4f}")
for coupling, trajectory in (
    ("non-markovian", "optimal"),
    ("non-markovian", "force-free"),
    ("one-shot", None),
):
    result = kinverify.simulate(coupling=coupling, trajectory=trajectory, **PROBLEM)
    print(f"{coupling:14}{trajectory or '':11} {result.not_met:.4f} ± {result.stderr:.4f}")
