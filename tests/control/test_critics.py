from dataclasses import replace

import numpy as np
import pytest
import torch

from mbrl.control.critics import AdaptiveCritic, adaptive_critic
from mbrl.control.hjb import value_iteration
from mbrl.control.plant_model import OPTIMIZERS, ModelFit
from mbrl.control.regulator import as_regulator, nonlinear_benchmark
from mbrl.envs.lq_problem import StochasticLQ
from mbrl.errors import InputError

FORMS = {
    "hdp": (False, 1.0),
    "dhp": (False, 0.0),
    "gdhp": (False, 0.5),
    "adhdp": (True, 1.0),
    "addhp": (True, 0.0),
    "adgdhp": (True, 0.5),
}
RICCATI_GAIN = np.array([[-0.228394, 0.774993]])
UNCONTROLLED, OPTIMAL = 9.14864, 7.59186


@pytest.fixture(scope="module")
def lqr():
    return as_regulator(StochasticLQ.example("lqr"))


@pytest.fixture(scope="module")
def nonlinear():
    return nonlinear_benchmark()


def gain_error(solution):
    difference = np.array(solution.summary()["gain"]) - RICCATI_GAIN
    return np.linalg.norm(difference) / np.linalg.norm(RICCATI_GAIN)


@pytest.mark.parametrize("form", FORMS)
def test_each_critic_finds_the_riccati_gain(form, lqr):
    assert gain_error(adaptive_critic(lqr, *FORMS[form])) < 0.02


@pytest.mark.parametrize("form", FORMS)
def test_each_critic_closes_the_nonlinear_gap(form, nonlinear):
    cost = adaptive_critic(nonlinear, *FORMS[form], iterations=500).scores["cost"]
    assert OPTIMAL - 1e-5 < cost < OPTIMAL + 0.05 * (UNCONTROLLED - OPTIMAL)


@pytest.mark.parametrize("form", FORMS)
def test_the_riccati_solution_is_each_forms_fixed_point(form, lqr):
    dependent, weight = FORMS[form]
    learner = AdaptiveCritic(lqr, lqr.step, dependent, weight)
    matrix = torch.from_numpy(lqr.riccati.Q if dependent else lqr.riccati.K2)
    exact = torch.linalg.cholesky(matrix) if weight else 2 * matrix
    gain = torch.tensor(lqr.riccati.gain, requires_grad=True)
    learner.critic.forward = lambda inputs: inputs @ exact
    learner.actor.forward = lambda states: states @ gain.T
    critic_loss, actor_loss = learner.losses(lqr.probes, torch.randn(len(lqr.probes), 1))
    assert critic_loss < 1e-20
    assert torch.autograd.grad(actor_loss, gain)[0].abs().max() < 1e-10


def black_box(problem):
    return replace(problem, step=lambda x, u: torch.tensor(problem.step(x, u).numpy()))


def test_a_black_box_plant_needs_a_model_except_for_adhdp(lqr):
    with pytest.raises(InputError, match="learned"):
        adaptive_critic(black_box(lqr), *FORMS["dhp"])
    solution = adaptive_critic(black_box(lqr), *FORMS["dhp"], plant="learned", iterations=400)
    assert gain_error(solution) < 0.02 and solution.scores["model/jacobian_error"] < 0.02
    assert gain_error(adaptive_critic(black_box(lqr), *FORMS["adhdp"], iterations=500)) < 0.02


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_optimizer_fits_the_plant_and_its_jacobian(optimizer, lqr):
    model, errors = ModelFit(optimizer, hidden=[16], samples=500).fit(lqr)
    origin = torch.zeros(3, dtype=torch.float64)
    jacobian = torch.func.jacrev(lambda z: model(z[None, :2], z[None, 2:])[0])(origin)
    np.testing.assert_allclose(jacobian, [[0, 0.1, 0], [0.3, -1, 0.5]], atol=0.2)
    assert errors["model/error"] < 0.1


def test_a_seed_fixes_the_run_and_units_do_not_matter(lqr):
    def gain(problem, seed=1):
        return np.array(
            adaptive_critic(problem, True, 0.5, iterations=20, seed=seed).summary()["gain"]
        )

    units = np.array([1e3, 1e-2, 10])
    base = StochasticLQ.example("lqr")
    dynamics, cost = base.dynamics_terms[0] * units / units[:2, None], np.diag(units**2)
    scaled = StochasticLQ(dynamics, cost, discount=0.95, temperature=0)
    np.testing.assert_allclose(gain(scaled) * units[2] / units[:2], gain(lqr), rtol=1e-3)
    dearer = replace(lqr, cost=lambda x, u: 1000 * lqr.cost(x, u))
    np.testing.assert_allclose(gain(dearer), gain(lqr), rtol=1e-3)
    assert (gain(lqr) == gain(lqr)).all() and (gain(lqr) != gain(lqr, 2)).all()


@pytest.mark.parametrize(
    ("start", "action_cost", "uncontrolled", "optimal"),
    [
        ((2, -1), 1, 6.33129, 6.32697),
        ((1, 1), 0.04, 2.40037, 2.35344),
        ((1, 1.5), 1, 9.14864, 8.7797),
    ],
)
def test_planner_and_value_iteration_find_the_known_costs(
    start, action_cost, uncontrolled, optimal
):
    # Wide enough for the next states of the grid points around the start.
    scores = value_iteration(nonlinear_benchmark(action_cost, start, (3, 1.6)), 121).scores
    assert scores["cost/uncontrolled"] == pytest.approx(uncontrolled, abs=1e-5)
    assert scores["cost/optimal"] == pytest.approx(optimal, abs=1e-5)
    assert scores["cost"] == pytest.approx(optimal, abs=1e-3)
    assert scores["value/start"] == pytest.approx(optimal, abs=1e-3)


def test_value_iteration_rises_through_the_riccati_iterates(lqr):
    values = []
    solution = value_iteration(lqr, 9, report=lambda _, row: values.append(row["value/start"]))
    iterates = [(1, 0, 1), (1.069091, -0.230303, 1.777177), (1.106850, -0.360781, 2.228060)]
    np.testing.assert_allclose(values[:3], [a - 2 * b + c for a, b, c in iterates], atol=1e-5)
    assert values == sorted(values) and values[-1] == pytest.approx(4.654872, abs=1e-5)
    assert gain_error(solution) < 1e-4


def test_value_iteration_with_three_states_and_two_actions():
    dynamics = np.random.default_rng(0).normal(0, 0.6, (3, 5))
    problem = StochasticLQ(dynamics, np.eye(5), discount=0.9, temperature=0)
    assert value_iteration(problem, points=5).scores["error"] < 1e-3


def test_refusals(lqr):
    with pytest.raises(InputError, match="without noise"):
        adaptive_critic(StochasticLQ.example("lq2"))
    with pytest.raises(InputError, match="0 at the origin"):
        replace(lqr, step=lambda x, u: x + 1)
    with pytest.raises(InputError, match="shape"):
        replace(lqr, cost=lambda x, u: x)
    with pytest.raises(InputError, match="within state_range"):
        nonlinear_benchmark(start=(3, 0))
    with pytest.raises(InputError, match="limit"):
        value_iteration(lqr, points=1001)
    with pytest.raises(InputError, match="still growing"):
        value_iteration(replace(lqr, step=lambda x, u: 9 * x, riccati=None), points=5)
