"""`kinverify audit`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Annotated

import typer

from kinverify.cli.options import Json, Seed, Status, option

EXAMPLE = "kinverify audit examples/audits/steps.py:baoab --scheme BAOAB"

Text = str | None


def audit(
    context: typer.Context,
    target: Annotated[
        Text,
        typer.Argument(
            metavar="[FILE.py:NAME]",
            help="A step function, an integrator class or a coupling. The file is run as Python.",
        ),
    ] = None,
    scheme: Annotated[
        Text, option("--scheme", "S", "The scheme that it should be; identified if not given.")
    ] = None,
    order: Annotated[Text, option("--order", "P", "The least weak order to accept.")] = None,
    invariant: Annotated[
        bool, typer.Option("--invariant", help="Test that the kernel keeps the Gibbs measure.")
    ] = False,
    bias: Annotated[
        Text, option("--bias", "B", "Accept this relative error in its variances at small steps.")
    ] = None,
    noise: Annotated[
        Text, option("--noise", "LAW", "The noise to accept: normal (the default) or uniform.")
    ] = None,
    velocities: Annotated[
        Text,
        option(
            "--velocities", "KIND", "What the code returns: on-site (the default) or half-step."
        ),
    ] = None,
    h: Annotated[Text, option("--h", "H", "Hold the step size at this value.")] = None,
    gamma: Annotated[
        Text, option("--gamma", "G", "Hold the friction at this value, which may be 0.")
    ] = None,
    mass: Annotated[Text, option("--mass", "M,...", "Hold the masses at these values.")] = None,
    kT: Annotated[Text, option("--kT", "T", "Hold the temperature at this value.")] = None,
    gamma_h: Annotated[
        Text, option("--gamma-h", "LOW,HIGH", "The range of gamma h; 1e-6,100 by default.")
    ] = None,
    dimension: Annotated[
        Text, option("--dimension", "D", "Call the code with this many coordinates only.")
    ] = None,
    dtype: Annotated[
        Text, option("--dtype", "TYPE", "float32 or float64; measured if not given.")
    ] = None,
    samples: Annotated[
        Text, option("--samples", "N", "Steps times coordinates on the real generator.")
    ] = None,
    false_alarm_rate: Annotated[
        str, option("--false-alarm-rate", "R", "Of all the statistical tests together.")
    ] = "1e-6",
    seed: Seed = "0",
    snapshot: Annotated[
        Text, option("--snapshot", "FILE", "Fail if the code departs from this snapshot.")
    ] = None,
    save_snapshot: Annotated[
        Text, option("--save-snapshot", "FILE", "Save the measured kernel, if the audit passes.")
    ] = None,
    coupling: Annotated[
        Text, option("--coupling", "LAW", "A coupling's meeting law: one-shot, maximal or any.")
    ] = None,
    n: Annotated[Text, option("--n", "N", "A coupling's horizon; 4 steps by default.")] = None,
    pairs: Annotated[Text, option("--pairs", "P", "Pairs to run; 10000 by default.")] = None,
    batch: Annotated[
        Text, option("--batch", "B", "Pass B chains or pairs at a time, as (B, d) arrays.")
    ] = None,
    meeting_tolerance: Annotated[
        Text, option("--meeting-tolerance", "E", "Chains this close have met; 0 by default.")
    ] = None,
    write_probes: Annotated[
        Text, option("--write-probes", "FILE.csv", "Write inputs for code in another language.")
    ] = None,
    draws: Annotated[
        Text, option("--draws", "K", "Normals per coordinate in that table; 4 by default.")
    ] = None,
    probes: Annotated[Text, option("--probes", "FILE.csv", "The table that was run.")] = None,
    outputs: Annotated[
        Text, option("--outputs", "FILE", "The program's new x and v, as CSV or .npy.")
    ] = None,
    json: Json = False,
) -> None:
    """Test an integrator or a coupling of your own, and say what is wrong with it."""
    from kinverify.reports.terminal.audit import audit_document, audit_lines
    from kinverify.reports.terminal.console import print_json, print_lines
    from kinverify.verify.auditing import api
    from kinverify.verify.auditing.results import AuditVerdict

    with _output_discarded():
        result = api.audit(**{k: value for k, value in context.params.items() if k != "json"})
    if json:
        print_json(audit_document(result))
    else:
        print_lines(*([result.findings[0].message] if write_probes else audit_lines(result)))
    if result.verdict is not AuditVerdict.PASS and not write_probes:
        raise typer.Exit(Status.FAILED if result.verdict is AuditVerdict.FAIL else Status.UNDECIDED)


@contextmanager
def _output_discarded() -> Iterator[None]:
    """The audited code may print at each of thousands of calls, from Python or from C."""
    original = sys.stdout
    original.flush()
    saved = os.dup(1)
    with open(os.devnull, "w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            original.flush()
            os.dup2(saved, 1)
            os.close(saved)
