"""The `riata` command."""

import signal
import sys

from riata._native import command


def main() -> int:
    """Runs the command and returns its exit status."""
    # Python's own handler would wait for the command to finish.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
