"""Making a new run folder only once the input has proved good, so a mistake leaves none behind."""

from contextlib import ExitStack

from mbrl.errors import InputError
from mbrl.training.run_folder import RunFolder


class LateFolder:
    """Opens an existing folder at once, and a new one at `make`. `stack` closes it."""

    def __init__(self, folder: RunFolder, stack: ExitStack) -> None:
        self.folder, self.stack, self.is_new = folder, stack, not folder.path.exists()
        self.earlier_summary = None if self.is_new else stack.enter_context(folder).summary

    def make(self) -> None:
        if self.is_new and self.stack.enter_context(self.folder).summary:
            raise InputError(f"{self.folder.path} has just been filled by another process")
