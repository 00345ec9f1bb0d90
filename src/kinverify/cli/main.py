"""The `kinverify` command: its sub-commands, and how errors become exit statuses."""

import io
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from kinverify.cli.options import Status
from kinverify.model.errors import InconclusiveError, InputError
from kinverify.model.progress import listening
from kinverify.model.text import printable
from kinverify.model.threads import spare_the_collector
from kinverify.reports.terminal.console import progress_bar

COMMANDS = ("check", "exact", "worst", "derive", "simulate", "mixing", "audit", "report", "sweep")

app = typer.Typer(
    help="Verify kinetic Langevin integrators and their couplings.",
    epilog="Example: kinverify check",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _name in COMMANDS:
    _module = import_module(f"kinverify.cli.{_name}")
    app.command(_name, epilog=f"\b\nExample:\n  {_module.EXAMPLE}")(getattr(_module, _name))


@app.callback(invoke_without_command=True)
def _top_level(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from importlib import metadata

        typer.echo(f"kinverify {metadata.version('kinverify')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def _stop(prefix: str, message: str, status: Status) -> NoReturn:
    typer.echo(f"{prefix}: {printable(message)}", err=True)
    sys.exit(status)


def main(arguments: list[str] | None = None) -> NoReturn:
    if arguments is None:
        spare_the_collector()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console's encoding may lack a letter of the user's own text.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with listening(progress_bar):
            status = app(arguments, prog_name="kinverify", standalone_mode=False)
    except InputError as error:
        option = f"--{error.option.replace('_', '-')} " if error.option else ""
        _stop("error", option + error.message, Status.BAD_INPUT)
    except InconclusiveError as error:
        _stop("inconclusive", str(error), Status.UNDECIDED)
    except MemoryError:
        _stop("inconclusive", "out of memory", Status.UNDECIDED)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        _stop("error", cause, Status.BAD_INPUT)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(Status.INTERRUPTED)
    except _USAGE_ERROR as error:
        _stop("error", error.format_message(), Status.BAD_INPUT)
    except Exception as error:
        # Python's own status, 1, would read as a refutation.
        sys.__excepthook__(type(error), error, error.__traceback__)
        _stop("internal error", "this is a fault in kinverify, and no verdict", Status.CRASHED)
    sys.exit(status or Status.AS_EXPECTED)


# Typer does not export the parent of its usage errors.
_USAGE_ERROR: type[typer.BadParameter] = typer.BadParameter.__mro__[1]
