"""Two chains start in opposite wells of U = (x^2 - 1)^2 / 4. Which coupling joins them?"""

import kinverify

PROBLEM = {
    "potential": "(x^2 - 1)^2 / 4",
    "gamma": 1,
    "h": 0.05,
    "n": 120,
    "start": "-1,0",
    "gap": "2,0",
}

for coupling in ("synchronous", "reflection", "hybrid", "switching", "one-shot", "non-markovian"):
    result = kinverify.simulate(coupling=coupling, pairs=20_000, **PROBLEM)
    outcome = f"{result.not_met:.3f} ± {result.stderr:.3f}" if result.can_meet else "cannot meet"
    print(f"{coupling:14} P(not met) {outcome:14} mean distance {result.distance.mean:.3f}")
