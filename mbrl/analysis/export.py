"""A trained policy as one ONNX file, checked against the policy before it is written."""

import copy
import logging
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
import torch
from torch import Tensor

from mbrl import __version__
from mbrl.analysis.policy import ScaledPolicy, load_policy, stored_transitions
from mbrl.errors import MbrlError, require_choice
from mbrl.training import checkpoints
from mbrl.training.files import replacing

FORMAT = 1
INPUT, OUTPUT = "observation", "action"
_OPSET = 18
_MOST_PROBES, _PROBES_ALONE = 20_000, 100
# float32 may use this share of the tolerance. The rest is for observations not yet seen.
_FLOAT32_SHARE = 0.5


class Exported(NamedTuple):
    """Errors are the largest found, as shares of the action range."""

    input_dtype: str
    net_dtype: str
    input_size: int
    history: int
    error: float
    float32_error: float
    """What rounding the observations to float32 does to the policy itself."""
    probes: int
    probes_are_real: bool


def export_policy(
    folder: Path, path: Path, input_dtype: str = "auto", tolerance: float = 1e-5, seed: int = 0
) -> Exported:
    """`auto` takes float32 observations, unless the policy needs the digits of float64.

    The net inside runs in float32 too, unless that alone would come near the tolerance.
    """
    require_choice("input_dtype", input_dtype, ("auto", "float32", "float64"))
    policy = load_policy(folder)
    net = policy.net.eval()
    probes, are_real = _probes(folder, net, seed)
    float32_error = _error(net, net(probes.float()).numpy(), probes)
    if input_dtype == "auto":
        input_dtype = "float32" if float32_error <= _FLOAT32_SHARE * tolerance else "float64"
    elif input_dtype == "float32":
        # The user has accepted the rounding, so only the file itself is on trial.
        probes = probes.float()

    inputs = probes.to(getattr(torch, input_dtype))
    for net_dtype in ("float32", "float64"):
        candidate = copy.deepcopy(net)
        candidate.policy.net.to(getattr(torch, net_dtype))
        model = _to_onnx(candidate, inputs.new_zeros(2, net.state_size), policy.history)
        error = _runtime_error(model, net, inputs.numpy(), probes)
        if error <= _FLOAT32_SHARE * tolerance:
            break
    if not error <= tolerance:
        raise MbrlError(
            f"under onnxruntime the policy of {folder} is off by {error:.1e} of the action range, "
            f"over tolerance={tolerance:g}. Nothing was written."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(model)
    return Exported(
        input_dtype,
        net_dtype,
        net.state_size,
        policy.history,
        error,
        float32_error,
        len(probes),
        are_real,
    )


def _probes(folder: Path, net: ScaledPolicy, seed: int) -> tuple[Tensor, bool]:
    """Observations (count, state_size) from the run's buffer or, without one, drawn like them."""
    random = torch.Generator().manual_seed(seed)
    if len(rows := stored_transitions(checkpoints.load_checkpoint(folder))):
        picks = torch.randperm(len(rows), generator=random)[:_MOST_PROBES]
        return rows[picks, : net.state_size], True
    noise = torch.randn(_MOST_PROBES, net.state_size, generator=random, dtype=torch.float64)
    return net.policy.normalizer.restore(noise), False


def _to_onnx(net: ScaledPolicy, example: Tensor, history: int) -> bytes:
    # The exporter warns of its own insides, and of packages that no policy uses.
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                net,
                (example,),
                input_names=[INPUT],
                output_names=[OUTPUT],
                dynamic_shapes=({0: "batch"},),
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
    finally:
        log.setLevel(level)
    assert program is not None
    model = program.model_proto
    # These hold stack traces, and so the paths of this machine.
    for part in (model.graph, *model.graph.node):
        part.ClearField("metadata_props")
    for key, value in {"format": FORMAT, "value-mbrl": __version__, "history": history}.items():
        model.metadata_props.add(key=key, value=str(value))
    return model.SerializeToString()


def _runtime_error(model: bytes, net: ScaledPolicy, inputs: np.ndarray, probes: Tensor) -> float:
    """In one batch, and one at a time."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    together = session.run(None, {INPUT: inputs})[0]
    alone = [session.run(None, {INPUT: row[None]})[0] for row in inputs[:_PROBES_ALONE]]
    actions = np.concatenate([together, *alone])
    return _error(net, actions, torch.cat([probes, probes[:_PROBES_ALONE]]))


def _error(net: ScaledPolicy, actions: np.ndarray, observations: Tensor) -> float:
    expected = net(observations).reshape(len(observations), -1).numpy()
    difference = np.abs(actions.reshape(expected.shape).astype(float) - expected)
    span = (net.high - net.low).numpy()
    # Far from zero the task's own number type may be too coarse: neighbours then count as equal.
    grain = np.spacing(np.abs(expected)).astype(float)
    difference[(difference <= grain) & (grain > 1e-6 * span)] = 0
    return float((difference / np.where(span > 0, span, 1)).max())
