"""The command `serve`."""

import sys

import click

from lsqwork.cli.options import add_report_options
from lsqwork.cli.output import print_message
from lsqwork.options import Options
lazy from lsqwork.web import server

DEFAULT_PORT = 8642


@click.command(
    epilog="\b\nExamples:\n  lsqwork serve --lang ja\n  lsqwork serve --host 0.0.0.0 --allowed-host lsq.example.edu"
)
@click.option("--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--allowed-host", "allowed_hosts", metavar="NAME", multiple=True, help="A name by which students reach the server."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 selects a free port."
)
@click.option("--open/--no-open", "launch", default=None, help="Open a browser.  [default: from a terminal]")
@add_report_options("lang", "templates")
def serve(options: Options, host: str, allowed_hosts: tuple[str, ...], port: int, launch: bool | None) -> None:
    """Run the workbench as a web page: check, fit and derive.

    By default only this machine can open it. With --host and --allowed-host, a class needs only browsers.
    """

    def announce_url(url: str) -> None:
        print_message(options, "web.listening", address=url)
        if sys.stdout.isatty() and not allowed_hosts if launch is None else launch:
            click.launch(url)

    server.serve(host, port, allowed_hosts, options, announce_url)
