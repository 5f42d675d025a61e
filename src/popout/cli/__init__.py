"""The `popout` command: argument parsing and printing.

Modules here import NumPy, Pillow and Numba only inside the commands, to keep `--help` quick.
"""

from popout.cli._main import main
from popout.cli._main import popout as commands

__all__ = ["commands", "main"]
