"""Metrics for TensorBoard."""

from collections.abc import Mapping
from typing import Any, Self

from mbrl.errors import InputError
from mbrl.training.run_folder import RunFolder


class TensorBoardLogger:
    """Writes each number against `env_step` to the run's `tensorboard` folder."""

    def __init__(self, folder: RunFolder) -> None:
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError as error:
            raise InputError(
                "logger=tensorboard needs an extra: pip install 'value-mbrl[tensorboard]'"
            ) from error
        self.folder, self.new_writer = folder, SummaryWriter
        self.writer: Any = None
        self.rows = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.writer is not None:
            self.writer.close()

    def log(self, row: Mapping[str, Any]) -> None:
        rows = [row]
        if self.writer is None:
            # Made anew from the run's own metrics, so that a resume doubles or misses no point.
            place = self.folder.path / "tensorboard"
            for events in place.glob("events.out.tfevents.*"):
                events.unlink()
            self.writer = self.new_writer(str(place))
            rows = [*self.folder.rows_before(row), row]
        for each in rows:
            for key, value in each.items():
                if key != "env_step" and isinstance(value, int | float):
                    self.writer.add_scalar(key, value, int(each.get("env_step", self.rows)))
            self.rows += 1
        self.writer.flush()
