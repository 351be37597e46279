"""The command line. Commands import what they need when called, so that `--help` is quick."""

import atexit
import gc
import io
import logging
import signal
import sys

import typer

from visuomotor import __version__
from visuomotor.cli import exploration, learning, options, recordings, simulations
from visuomotor.core.errors import VisuomotorError

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.add_typer(simulations.commands)
app.add_typer(recordings.commands)
app.add_typer(exploration.commands)
app.add_typer(learning.commands)


@app.callback(invoke_without_command=True)
def about(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """Virtual electrophysiology of the primate eye-and-hand system. Times are in seconds."""
    if version:
        typer.echo(f"visuomotor {__version__}")
        raise typer.Exit


def main() -> None:
    # A scheduler's SIGTERM then cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The libraries' objects live until exit, and searching them for garbage would take a second.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("visuomotor")
    log.addHandler(handler := logging.StreamHandler())
    options.at_end.callback(log.removeHandler, handler)
    log.setLevel(logging.INFO)
    # Brian2 would add that it dropped the parts of a network whose error we report.
    logging.getLogger("brian2.core.base.unused_brian_object").disabled = True
    # Output that is not UTF-8, such as a pipe on Windows, lacks Greek letters and many signs.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with options.at_end:
            app(prog_name="visuomotor")
    except (VisuomotorError, OSError) as error:
        typer.echo(". ".join([f"Error: {error}", *getattr(error, "__notes__", ())]), err=True)
        sys.exit(2)
