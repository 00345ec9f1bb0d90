"""Auditing code in another language, through a table of probes and a table of its outputs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinverify.model.errors import InputError
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.identify.judging import excused, held_to_order, judge
from kinverify.verify.auditing.identify.order import ladder
from kinverify.verify.auditing.probe.affine import fit_affine, misfit
from kinverify.verify.auditing.probe.measurements import (
    DOUBLE,
    SINGLE,
    Measurement,
    NoiselessPath,
    Readings,
    StepLaw,
)
from kinverify.verify.auditing.probe.settings import Design, Gradient, ProbeSetting
from kinverify.verify.auditing.results import Audit, Criteria, ProbeError, ProbeMethod
from kinverify.verify.auditing.tables.spreadsheets import NumberTable, read_sheet

_VERSION = 1
_FIRST_COLUMNS = "probe,h,gamma,kT,"
# Rows at the end of each group that test the affine map which the others give.
_TRIAL_SIZES = (1.0, 1.0, 30.0)
_COARSEST_TOLERANCE = 1e-3


def _columns(dimension: int, normals: int) -> list[str]:
    axes = range(1, dimension + 1)
    return [
        *_FIRST_COLUMNS.split(",")[:-1],
        *(f"{name}{i}" for name in ("mass", "x", "v", "centre", "cubic") for i in axes),
        *(f"hessian{i}_{j}" for i in axes for j in axes),
        *(f"xi{k}" for k in range(1, normals + 1)),
        *("group", "ladder", "time_scale", "version"),
    ]


def write_probes(file: Path, design: Design, draws: int, seed: int) -> int:
    """Writes the table, with `draws` normals for each coordinate, and returns its length."""
    if file.exists():
        with file.open(encoding="utf-8-sig", errors="replace") as old:
            if old.read(len(_FIRST_COLUMNS)) not in ("", _FIRST_COLUMNS):
                raise InputError(f"{file} exists and is no table of probes", "write_probes")
    rng, central = np.random.default_rng(seed), design.central()
    size, normals = 2 * central.dimension, draws * central.dimension
    plain = [*design.every(), central.anharmonic()]
    rungs = [*ladder(plain[0]), *ladder(central.anharmonic())]
    rows: list[Floats] = []
    for group, setting in enumerate(plain + rungs):
        grad, width = setting.grad, size + normals
        if grad.cubic is None:
            inputs = rng.normal(0, 0.25, width) + np.vstack([np.zeros(width), np.eye(width)])
            inputs = np.vstack([inputs, *(rng.normal(0, s, width) for s in _TRIAL_SIZES)])
            inputs[:, size:] = inputs[:, size:].clip(-6, 6)
        else:
            inputs = np.concatenate([setting.cubic_start, np.zeros(normals)])[None]
        cubic = 0 * grad.centre if grad.cubic is None else grad.cubic
        for row in inputs:
            system = setting.mass, setting.physical(row[:size]), grad.centre, cubic
            labels = group, group >= len(plain), setting.time_scale, _VERSION
            head = len(rows) + 1, setting.h, setting.gamma, setting.kT
            rows.append(np.concatenate([head, *system, grad.hessian.flat, row[size:], labels]))
    header = ",".join(_columns(central.dimension, normals))
    np.savetxt(file, rows, "%.17g", ",", header=header, comments="")
    return len(rows)


def audit_table(
    probes: Path, outputs: Path, scheme: Scheme | None, epsilon: float | None, criteria: Criteria
) -> Audit:
    table, dimension = _read_probes(probes)
    ends = _read_outputs(outputs, len(table), dimension)
    try:
        readings = _readings(table, ends, dimension, epsilon)
    except ProbeError as error:
        return Audit((excused(error.finding, scheme),))
    audit, _ = judge(readings, scheme, criteria)
    note = "a table cannot test the program's own generator, its setters or consecutive steps"
    audit = replace(audit.with_notes(note), method=ProbeMethod.INJECTION, steps=len(table))
    return held_to_order(audit, criteria.least_order)


def _read_probes(file: Path) -> tuple[Floats, int]:
    sheet = read_sheet(file, "probes")
    dimension, normals = (sum(n.startswith(word) for n in sheet.names) for word in ("mass", "xi"))
    columns = [name.lower().replace("_", "") for name in _columns(dimension, normals)]
    if "version" in sheet.names and np.any(
        sheet.values[:, sheet.names.index("version")] > _VERSION
    ):
        raise InputError(f"{file} is of a later version: upgrade kinverify", "probes")
    if not dimension or not set(columns) <= set(sheet.names):
        raise InputError(f"{file} is not a table that --write-probes wrote", "probes")
    table = sheet.values[:, [sheet.names.index(name) for name in columns]]
    table = table[np.argsort(table[:, 0])]
    is_sound = (
        np.isfinite(table).all()
        and np.all(table[:, [0, 1, *range(3, 4 + dimension), -2]] > 0)
        and np.all(table[:, 2] >= 0)
    )
    is_whole = np.array_equal(table[:, 0], 1 + np.arange(len(table))) and table[-1, -3] == 1
    if not (is_sound and is_whole):
        raise InputError(f"{file} has lost rows or been edited: write it again", "probes")
    return table, dimension


def _read_outputs(file: Path, rows: int, dimension: int) -> Floats:
    sheet, width = read_sheet(file, "outputs"), 2 * dimension
    values = sheet.values
    if values.shape == (2, rows, dimension):
        values = np.hstack(tuple(values))
    elif values.shape == (rows, 2, dimension):
        values = values.reshape(rows, width)
    elif values.shape == (width, rows):
        values = values.T
    if values.ndim != 2 or len(values) != rows:
        raise InputError(
            f"{file} must have {rows} rows, one for each probe, but has the shape {values.shape}",
            "outputs",
        )
    if values.shape[1] > width:
        label = values[:, sheet.names.index("probe") if "probe" in sheet.names else 0]
        is_numbered = np.array_equal(np.sort(label) - label.min(), np.arange(rows))
        if "probe" in sheet.names and not is_numbered:
            raise InputError(f"{file} does not have each probe's number once", "outputs")
        values = values[np.argsort(label)] if is_numbered else values
        if is_numbered and values.shape[1] == width + 1 and not _state_columns(sheet, dimension):
            return values[:, 1:]
    columns = _state_columns(sheet, dimension)
    is_v_first = any(name.startswith("v") for name in sheet.names[:1])
    if not columns and (values.shape[1] != width or is_v_first):
        raise InputError(
            f"{file} has {values.shape[1]} columns: give just the new x1..x{dimension} then "
            f"v1..v{dimension}, or a header that names each of them once",
            "outputs",
        )
    return values[:, columns] if columns else values


def _state_columns(sheet: NumberTable, dimension: int) -> list[int]:
    """The columns that the header calls positions and velocities, if it does so unambiguously."""
    columns = []
    for letter in "xv":
        pattern = re.compile(rf"(?:new|out)?{letter}(?:new|out)?(\d+)(?:new|out)?")
        matches = [(pattern.fullmatch(name), place) for place, name in enumerate(sheet.names)]
        numbered = sorted((int(match[1]), place) for match, place in matches if match)
        if not len(numbered) == len(dict(numbered)) == dimension:
            return []
        columns += [place for _, place in numbered]
    return columns


def _resolution(values: Floats) -> tuple[Floats, bool]:
    """How far saving may have moved each value, and whether they were single precision before."""

    def fewest(style: str, most: int) -> int:
        kept = (
            p for p in range(1, most) if all(float(f"{v:.{p}{style}}") == v for v in values.flat)
        )
        return next(kept, most)

    leading = np.floor(np.log10(np.maximum(np.abs(values), 1e-300)))
    resolution = np.maximum(10.0 ** (leading + 1 - fewest("g", 17)), 10.0 ** -fewest("f", 40)) / 2
    with np.errstate(over="ignore"):
        singles = values.astype(np.float32)
    is_single = (np.abs(singles - values) <= resolution) | (
        singles.astype(str).astype(float) == values
    )
    return resolution, bool(is_single.all())


def _groups(
    table: Floats, dimension: int
) -> Iterator[tuple[ProbeSetting, NDArray[np.intp], Floats]]:
    """Each group's setting, the places of its rows, and their inputs in thermal units."""
    cuts = np.cumsum([4, dimension, 2 * dimension, dimension, dimension, dimension**2])
    for group in np.unique(table[:, -4]):
        places = np.flatnonzero(table[:, -4] == group)
        head, mass, state, centre, cubic, hessian, rest = np.split(table[places], cuts, axis=1)
        square = hessian[0].reshape(dimension, dimension)
        grad = Gradient(square, centre[0], cubic[0] if cubic.any() else None)
        _, h, gamma, kT = map(float, head[0])
        setting = ProbeSetting(h, gamma, kT, mass[0], grad, float(rest[0, -2]))
        yield setting, places, np.hstack([setting.thermal(state), rest[:, :-4]])


def _readings(table: Floats, ends: Floats, dimension: int, epsilon: float | None) -> Readings:
    if not np.isfinite(ends).all():
        probe = 1 + int(np.argmin(np.isfinite(ends).all(axis=1)))
        product = table[probe - 1, 1] * table[probe - 1, 2]
        hint = ": does a formula cancel there? --gamma-h sets the range" if product < 1e-3 else ""
        message = f"the output of probe {probe} is NaN or infinite, at gamma h = {product:.3g}"
        raise ProbeError("not-finite", message + hint)
    resolution, is_single = _resolution(ends)
    size = 2 * dimension
    kernels: tuple[list[Measurement], list[Measurement]] = [], []
    paths: tuple[list[NoiselessPath], list[NoiselessPath]] = [], []
    for setting, places, inputs in _groups(table, dimension):
        outputs, is_rung = setting.thermal(ends[places]), int(table[places[0], -3] > 0)
        fitted = slice(max(1, len(places) - len(_TRIAL_SIZES)))
        rounding = np.max(resolution[places][fitted] / setting.units)
        rounding /= 8 * max(1.0, np.abs(outputs[fitted]).max() / 4)
        precision = max(float(rounding), epsilon or (SINGLE if is_single else DOUBLE))
        if 64 * precision > _COARSEST_TOLERANCE:
            message = "the outputs have too few digits to judge by: save them with %.17g"
            raise ProbeError("precision", message, conclusive=False)
        if setting.grad.cubic is not None:
            paths[is_rung].append(
                NoiselessPath(setting, inputs[0, :size], outputs[0], 1, precision)
            )
            continue
        offset, matrix = fit_affine(inputs[fitted], outputs[fitted])
        kernel = StepLaw(matrix[:, :size], matrix[:, size:] @ matrix[:, size:].T)
        found = Measurement(setting, ProbeMethod.INJECTION, precision, kernel, offset)
        if misfit(offset, matrix, inputs, outputs) > 4 * found.tolerance:
            raise ProbeError(
                "not-affine",
                f"the outputs of probes {places[0] + 1} to {places[-1] + 1} are not affine in "
                "their inputs: does the program take all its normals from the xi columns, and "
                "keep the rows in order?",
            )
        kernels[is_rung].append(found)
    return Readings(kernels[0], paths[0], lambda: kernels[1], lambda: paths[1])
