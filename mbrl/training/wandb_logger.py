"""Metrics for Weights & Biases. Whatever goes wrong there, the run goes on."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from mbrl.errors import InputError
from mbrl.training.run_folder import TASK_PRESETS, RunFolder, flatten

_NAMED_PARTS = ("algorithm", "model_loss", "env", "method", "problem")
_LONGEST_TAG = 64

log = logging.getLogger(__name__)


class WandbLogger:
    """One W&B run for each run folder, across resumes.

    With no key, or no answer within `timeout` seconds, it logs offline, for `wandb sync` to upload.
    The `group` is by default shared by the runs that differ only in their seed.
    """

    def __init__(
        self,
        folder: RunFolder,
        project: str | None = None,
        entity: str | None = None,
        group: str | None = None,
        tags: Sequence[str] = (),
        mode: str | None = None,
        timeout: float = 20,
    ) -> None:
        if mode not in (None, "online", "offline"):
            raise InputError(f"logger.mode must be online, offline or null, not {mode!r}")
        if type(timeout) not in (int, float) or not 0 < timeout < 1e6:
            raise InputError(f"logger.timeout must be a number of seconds above 0, not {timeout!r}")
        if not isinstance(tags, list | tuple):
            raise InputError(f"logger.tags must be a list, such as [a,b], not {tags!r}")
        self.folder, self.mode, self.timeout = folder, mode, timeout
        self.labels: dict[str, Any] = {
            "project": str(project or os.environ.get("WANDB_PROJECT") or "value-mbrl"),
            "entity": entity and str(entity),
            "group": str(group or group_name(folder.config)),
            "name": folder.path.resolve().name,
            "tags": [str(tag)[:_LONGEST_TAG] for tag in tags],
        }
        self.run: Any = None
        self.rows: int | None = None
        self.rows_on_server = 0

    def __enter__(self) -> Self:
        with self._giving_up():
            self.run = self._connect()
            self.run.define_metric("env_step")
            self.run.define_metric("*", step_metric="env_step")
            self.rows_on_server = self.run.step
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if self.run is not None:
            with self._giving_up():
                self.run.finish(exit_code=int(kind is not None))
        if self.run is None:
            # A failed client would otherwise close at exit, where a second failure is a traceback.
            _close_client()

    def log(self, row: Mapping[str, Any]) -> None:
        """W&B's own step is the row's number, so the rows that a resume makes again go in once."""
        if self.run is None:
            return
        with self._giving_up():
            rows = [row]
            if self.rows is None:
                earlier = self.folder.rows_before(row)
                # The server gets what it missed. Offline, earlier rows are in earlier files.
                self.rows = len(earlier) if self.run.offline else 0
                rows = [*earlier[self.rows :], row]
            for each in rows:
                if self.rows >= self.rows_on_server:
                    self.run.log(dict(each), step=self.rows, commit=True)
                self.rows += 1

    def _connect(self) -> Any:
        import wandb

        if (self.mode or wandb.setup().settings.mode) in ("offline", "disabled", "dryrun"):
            return self._start(self.mode)
        try:
            if wandb.login(prompt=False, verify=False):
                return self._start(self.mode)
            reason = "no API key"
        except Exception as error:
            reason = _first_line(error)
            # Or the failed attempt goes on retrying, and keeps the run's id.
            _close_client()
        run = self._start("offline")
        log.warning(
            "W&B is not available (%s): logging offline. To upload: wandb sync %s",
            reason,
            run.settings.sync_dir,
        )
        return run

    def _start(self, mode: Any) -> Any:
        import wandb

        settings = wandb.Settings(
            init_timeout=self.timeout,
            finish_timeout=self.timeout,
            console="off",
            quiet=True,
            save_code=False,
        )
        return wandb.init(
            id=self.folder.info["id"],
            resume="allow",
            reinit="create_new",
            dir=self.folder.path,
            config=self.folder.config,
            mode=mode,
            settings=settings,
            **self.labels,
        )

    @contextmanager
    def _giving_up(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.run = None
            log.warning(
                "W&B failed (%s): results go to %s alone.", _first_line(error), self.folder.path
            )


def group_name(config: Mapping[str, Any]) -> str:
    """A readable name, and a hash of all settings but the seed."""
    settings = flatten({key: config[key] for key in config.keys() - {"seed", "run_dir", "logger"}})
    shared = {key: value for key, value in settings.items() if not key.startswith(TASK_PRESETS)}
    digest = hashlib.sha256(json.dumps(shared, sort_keys=True, default=str).encode()).hexdigest()
    parts = (config.get(key) for key in _NAMED_PARTS)
    names = [str(part["name"]) for part in parts if isinstance(part, Mapping) and "name" in part]
    return "-".join([*(name[:32] for name in dict.fromkeys(names)), digest[:8]])


def _close_client() -> None:
    with suppress(Exception, SystemExit):
        import wandb

        wandb.teardown()


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
