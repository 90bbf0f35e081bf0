"""The graphopt command, which is the C program inside this package."""

import os
import signal
import sys
from typing import NoReturn

from ._library import PACKAGE


def main() -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(PACKAGE / "bin" / "graphopt", ["graphopt", *sys.argv[1:]])


if __name__ == "__main__":
    main()
