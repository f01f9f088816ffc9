"""No back end at all, for `"sandbox": "none"`: a listed environment and the run's folders, and no walls."""

import os
import re
from collections.abc import Mapping, Sequence

from skilleval.execution.sandbox.command_setting import Cell
from skilleval.execution.sandbox.processes import Launch
from skilleval.execution.staging import TEMPORARY_FOLDER


def launch(argv: Sequence[str], cell: Cell) -> Launch:
    """With nothing mounted, the paths that the model knows are swapped for the real ones."""
    real = {mount.target: str(mount.source) for mount in cell.mounts}
    variables = {name: _swap(value, real) for name, value in cell.variables.items()}
    variables["PATH"] = os.pathsep.join([*cell.program_folders, *os.get_exec_path()])
    # A command that names /tmp may mean a file that is really there.
    real.pop(TEMPORARY_FOLDER, None)
    return Launch([_swap(word, real) for word in argv], variables, cell.mounts[0].source)


def as_mounted(output: str, cell: Cell) -> str:
    return _swap(output, {str(mount.source): mount.target for mount in reversed(cell.mounts)})


def _swap(text: str, paths: Mapping[str, str]) -> str:
    whole_path = rf"(?<![\w.~-])(?:{'|'.join(map(re.escape, sorted(paths, key=len, reverse=True)))})(?![\w-])"
    return re.sub(whole_path, lambda found: paths[found[0]], text) if paths else text
