"""The entry point of the `lsqwork` process. It applies the process-wide settings that a library must not."""

import os
import signal
import sys
from types import FrameType

lazy from lsqwork.cli import main


def run() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # lsqwork distributes row batches over the cores itself
    signal.signal(signal.SIGTERM, _exit_on_signal)
    try:
        main(prog_name="lsqwork")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _exit_on_signal(signal_number: int, _frame: FrameType | None) -> None:
    """Unwind the stack, so that temporary files are removed and worker processes are stopped."""
    signal.signal(signal_number, signal.SIG_IGN)  # a repeated signal must not interrupt the cleanup
    sys.exit(128 + signal_number)


if __name__ == "__main__":
    run()
