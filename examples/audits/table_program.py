"""BAOAB as a program in any language would run it: `python table_program.py PROBES OUTPUTS`."""

import csv
import math
import sys

AXES = (1, 2, 3)


def baoab(row):
    h, mass = row["h"], [row[f"mass{i}"] for i in AXES]
    x, v = [row[f"x{i}"] for i in AXES], [row[f"v{i}"] for i in AXES]

    def kick():
        y = {i: x[i - 1] - row[f"centre{i}"] for i in AXES}
        for i in AXES:
            grad = sum(row[f"hessian{i}_{j}"] * y[j] for j in AXES) + row[f"cubic{i}"] * y[i] ** 3
            v[i - 1] -= h / 2 * grad / mass[i - 1]

    damping = math.exp(-row["gamma"] * h)
    kick()
    for i in range(len(AXES)):
        x[i] += h / 2 * v[i]
        spread = math.sqrt((1 - damping**2) * row["kT"] / mass[i])
        v[i] = damping * v[i] + spread * row[f"xi{i + 1}"]
        x[i] += h / 2 * v[i]
    kick()
    return x + v


def main(probes, outputs):
    with open(probes, newline="") as source, open(outputs, "w", newline="") as sink:
        rows = ({name: float(text) for name, text in row.items()} for row in csv.DictReader(source))
        csv.writer(sink).writerows([["x1", "x2", "x3", "v1", "v2", "v3"], *map(baoab, rows)])


if __name__ == "__main__":
    main(*sys.argv[1:])
