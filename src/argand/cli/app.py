"""The `argand` program: its commands, and how it ends."""

import gc
import io
import os
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from argand.cli.commands import analyze, certify, demo, fit, predict
from argand.cli.reproduce import reproduce
from argand.errors import InputError, MissingExtraError
from argand.report.escapes import printable

app = App(
    name="argand",
    help="Complex-valued neural networks that come with a guarantee. Try `argand demo` first.",
    default_parameter=Parameter(negative_iterable=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: list[Callable[..., None]] = [demo, fit, predict, certify, analyze, reproduce]
for place, command in enumerate(_COMMANDS):
    app.command(command, sort_key=place)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and give its status: 2 for bad input, 1 for a failure of the machine."""
    try:
        app(arguments, print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except (CycloptsError, InputError, MissingExtraError) as error:
        return _fail(str(error), 2)
    except KeyboardInterrupt:
        return _fail("interrupted.", 130)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except MemoryError as error:
        return _fail(f"out of memory. {error}", 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 1)
    return 0


def main() -> int:
    """The entry point of the process."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Importing torch makes a million lasting objects, which the collector would scan over and over.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()  # and once more on the way out
    return status


def _fail(message: str, status: int) -> int:
    print(f"argand: {printable(message)}", file=sys.stderr)
    return status
