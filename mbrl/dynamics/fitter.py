"""Training the ensemble: early stopping on a holdout, and the choice of elites."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mbrl.data import Holdout, ReplayBuffer, Transitions
from mbrl.data.holdout import draw_training_slots, spread_training_slots
from mbrl.dynamics.ensemble import Ensemble
from mbrl.dynamics.objective import Objective
from mbrl.dynamics.rules import check_terminations
from mbrl.dynamics.scores import model_errors
from mbrl.errors import DivergedError
from mbrl.losses import ModelLoss
from mbrl.nn import Adam, Runtime
from mbrl.value import Value

# An epoch counts as progress if it cuts the loss by this share, or this many nats per dimension.
_PROGRESS = 0.01
_RESIDUAL_RATE = 0.01
_LINEAR_ROWS = 20_000
# Random weights and masks are looked up in tables this long: drawing them anew costs more than
# the products they multiply.
_TABLE = 1021


class Fitter(nn.Module):
    """Fits `model` with one loss, which also stops training and ranks the members.

    An epoch is `epoch_batches` batches and validation uses at most `validation_size` held-out
    samples, so a fit's cost does not grow with the data. A fit ends after `patience` epochs without
    progress and keeps each member's best weights. With `patience=None` it runs all `max_epochs`
    under a cosine schedule instead. The first fit may run `first_fit_factor` times as long.

    All members see the same batch, so they share the value function's passes. With `bootstrap`
    each weighs every sample by its own fixed exponential draw.
    """

    sample_weights: Tensor
    dropout_masks: Tensor

    def __init__(
        self,
        model: Ensemble,
        loss: ModelLoss,
        runtime: Runtime,
        value: Value | None = None,
        learning_rate: float = 1e-3,
        weight_decay: float = 1e-2,
        batch_size: int = 256,
        epoch_batches: int = 20,
        max_epochs: int = 25,
        patience: int | None = 5,
        first_fit_factor: int = 3,
        holdout_share: float = 0.2,
        validation_size: int = 1024,
        bootstrap: bool = False,
        dropout: Sequence[float] = (),
        plain_share: float = 0.0,
        clip_quantile: float = 0.95,
    ) -> None:
        super().__init__()
        self.model, self.value = model, value
        self.objective = Objective(model, loss, value, plain_share, clip_quantile)
        self.optimizer = Adam(model.parameters(), learning_rate, weight_decay)
        self.holdout = Holdout(holdout_share)
        self.learning_rate, self.batch_size = learning_rate, batch_size
        self.epoch_batches, self.max_epochs, self.patience = epoch_batches, max_epochs, patience
        self.first_fit_factor, self.validation_size = first_fit_factor, validation_size
        weights = torch.ones(model.members, _TABLE)
        self.register_buffer("sample_weights", weights.exponential_() if bootstrap else weights)
        self.widths = [len(bias[0, 0]) for bias in model.net.biases][:-1]
        keep = 1 - torch.tensor(list(dropout)).view(-1, 1, 1)
        kept = torch.rand(len(keep), _TABLE, max(self.widths)) < keep
        self.register_buffer("dropout_masks", kept / keep)
        self.to(runtime.device)
        self.train_batch = runtime.compile(self._train_batch)
        self._score_batch = runtime.compile(self._batch_losses)

    def refit(self, buffer: ReplayBuffer) -> dict[str, Tensor | float]:
        """Fit to a buffer that has grown since the last call."""
        new = self._unpack(buffer.since(int(self.model.inputs.count)))
        check_terminations(self.model.termination_rule, new)
        self.model.observe(new)
        return self.fit(buffer.rows, self.holdout.extend(len(buffer)))

    def fit(self, rows: Tensor, held_out: Tensor) -> dict[str, Tensor | float]:
        """Fit to packed transitions that the model has observed, but for the sorted `held_out`."""
        held_out = held_out.to(rows.device)
        chosen = torch.randperm(len(held_out), device=rows.device)[: self.validation_size]
        validation = rows[held_out[chosen]]
        if self.model.linear is not None:
            slots = spread_training_slots(len(rows), held_out, _LINEAR_ROWS)
            self.model.solve_linear_part(self._unpack(rows[slots]))
        sample = rows[draw_training_slots(len(rows), held_out, 4 * self.batch_size)]
        self.objective.calibrate(self._unpack(sample).next_state)
        epochs = self.max_epochs * (1 if self.optimizer.count else self.first_fit_factor)

        if self.patience is None:
            for epoch in range(epochs):
                cosine = 0.5 * (1 + math.cos(math.pi * epoch / epochs))
                self.optimizer.learning_rate.fill_(cosine * self.learning_rate)
                loss = self.train_epoch(rows, held_out)
            scores = self.validate(validation)
        else:
            loss, scores, epochs = self._fit_early_stopped(rows, held_out, validation, epochs)

        self.model.elites.copy_(scores.argsort(stable=True)[: len(self.model.elites)])
        return {
            "loss/model": loss,
            "model/holdout_loss": scores[self.model.elites].mean(),
            "model/epochs": epochs,
            **model_errors(self.model, self._unpack(validation), self.value),
        }

    def _fit_early_stopped(
        self, rows: Tensor, held_out: Tensor, validation: Tensor, max_epochs: int
    ) -> tuple[Tensor, Tensor, int]:
        """Returns the last training loss, each member's best score and the number of epochs."""
        weights = [parameter.detach() for parameter in self.model.net.parameters()]
        weights.append(self.model.residual_variance)
        best_weights = [weight.clone() for weight in weights]
        best = torch.full((self.model.members,), math.inf, device=rows.device)
        to_beat, stale, epochs = math.inf, 0, 0
        while epochs < max_epochs and stale != self.patience:
            loss = self.train_epoch(rows, held_out)
            epochs += 1
            scores = self.validate(validation)
            improved = (scores < best).view(-1, 1, 1)
            for kept, weight in zip(best_weights, weights, strict=True):
                torch.where(improved, weight, kept, out=kept)
            best = best.minimum(scores)
            score = float(best.mean())
            stale = 0 if score < to_beat else stale + 1
            if not stale:
                scale = self.model.state_size if self.objective.is_likelihood else abs(score)
                to_beat = score - _PROGRESS * scale
        for kept, weight in zip(best_weights, weights, strict=True):
            weight.copy_(kept)
        return loss, best, epochs

    def train_epoch(self, rows: Tensor, held_out: Tensor) -> Tensor:
        """Returns the last batch's loss."""
        for slots in draw_training_slots(len(rows), held_out, self.epoch_batches, self.batch_size):
            loss = self.train_batch(rows[slots], slots)
        return loss

    def validate(self, rows: Tensor) -> Tensor:
        """Each member's mean loss on packed transitions: (members,)."""
        # Padded to whole batches, so that every call has the shape that was compiled.
        padded = math.ceil(len(rows) / self.batch_size) * self.batch_size
        batches = rows[torch.arange(padded, device=rows.device) % len(rows)].split(self.batch_size)
        losses = torch.cat([self._score_batch(batch) for batch in batches], 1)
        scores = losses[:, : len(rows)].mean(1)
        if not scores.isfinite().all():
            raise DivergedError(
                "the model's loss is not finite. Check the model loss, or lower "
                "fitter.learning_rate."
            )
        return scores

    def _unpack(self, rows: Tensor) -> Transitions:
        return Transitions.unpack(rows, self.model.state_size)

    def _batch_losses(self, rows: Tensor) -> Tensor:
        batch = self._unpack(rows)
        return self.objective(batch, self.model(batch.state, batch.action))[0].detach()

    def _train_batch(self, rows: Tensor, slots: Tensor) -> Tensor:
        batch = self._unpack(rows)
        shape = (self.model.members, len(rows))
        masks = [
            table[torch.randint(_TABLE, shape, device=rows.device), :width]
            for table, width in zip(self.dropout_masks, self.widths, strict=False)
        ]
        losses, error = self.objective(batch, self.model(batch.state, batch.action, dropout=masks))
        loss = (losses * self.sample_weights[:, slots % _TABLE]).mean()
        self.optimizer.minimize(loss + self.model.noise_loss(batch, error))
        self.model.residual_variance.lerp_(error.square().mean(1, keepdim=True), _RESIDUAL_RATE)
        return loss.detach()
