"""The `corpuscle` command."""

import os
import signal
import sys

from . import _native


def main() -> int:
    # The command handles Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(os.path.abspath(sys.argv[0]), ["corpuscle", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
