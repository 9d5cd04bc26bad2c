from functools import partial

import awkward_tasks  # noqa: F401
import numpy as np
import pytest
import torch
from composed import trainer_of
from small_parts import eager, small_model

from mbrl.agents.planners import CEM, ICEM, MPPI, colored_noise
from mbrl.agents.trajectories import TrajectorySampler
from mbrl.errors import InputError
from mbrl.nn import StackedMLP
from mbrl.nn.frozen import FrozenMLP
from mbrl.training.run_folder import RunFolder

PLANNERS = [CEM, ICEM, MPPI]
WHITE_ICEM = partial(ICEM, noise_exponent=0)
START = torch.zeros(1, 4, 2)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
# The optimum is jagged, which smooth draws would miss. MPPI's draws never narrow.
@pytest.mark.parametrize(("planner", "error"), [(CEM, 0.05), (WHITE_ICEM, 0.05), (MPPI, 0.25)])
def test_planners_find_a_bounded_optimum_at_any_scale(planner, error, scale):
    target = torch.tensor([[0.3, -0.6], [1.5, 0], [0.2, -2], [0, 0.5]])

    def score(plans):
        assert plans.abs().max() <= 1
        return -scale * (plans - target).square().sum((1, 2))

    action, plans = planner(plans=1000, iterations=10)(score, START)
    assert torch.allclose(plans[0], target.clamp(-1, 1), atol=error)
    assert torch.allclose(action, target[0], atol=error)


@pytest.mark.parametrize("planner", PLANNERS)
def test_planners_stay_near_their_start_when_all_plans_tie(planner):
    action, _ = planner(plans=1000, plan_spread=0.1)(lambda p: torch.ones(len(p)), START + 0.5)
    assert torch.allclose(action, torch.tensor(0.5), atol=0.1)


def test_icem_shrinks_its_rounds_and_keeps_its_best_plan():
    needle, counts = torch.full((1, 4, 2), 0.9), []

    def score(plans):
        counts.append(len(plans))
        return (plans == needle).all(2).all(1).float()

    action, plans = ICEM(plans=100, plan_decay=2)(score, torch.cat([START, needle]))
    assert counts == [100, 50, 25] and torch.equal(action, needle[0, 0]) and len(plans) == 2


@pytest.mark.parametrize("exponent", [0, 2])
def test_colored_noise_has_unit_variance_and_its_spectrum(exponent):
    noise = colored_noise(5000, torch.zeros(32, 1), exponent)[..., 0].numpy()
    power = (np.abs(np.fft.rfft(noise)) ** 2).mean(0)[1:]
    assert noise.var() == pytest.approx(1, abs=0.05)
    slope = np.polyfit(np.log(np.arange(1, 17)), np.log(power), 1)[0]
    assert slope == pytest.approx(-exponent, abs=0.05)


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.01)])
@pytest.mark.parametrize("activation", ["silu", "relu", "tanh"])
@pytest.mark.parametrize("fused", [False, True])
def test_the_frozen_net_is_the_net(fused, activation, dtype, error):
    if fused and dtype == torch.bfloat16 and not torch.cpu._is_avx512_bf16_supported():
        pytest.skip("no bf16 here")
    net, members = StackedMLP([3, 32, 32, 4], 3, activation, dtype), torch.tensor([2, 0])
    inputs = torch.randn(2, 2100, 3)
    frozen = FrozenMLP(net, members, fused)(inputs)
    assert not frozen.requires_grad
    assert torch.allclose(frozen, net(inputs, members=members, exact=True), atol=error)


@torch.no_grad()
@pytest.mark.parametrize("layer_norm", [(), (0.1, 0.1)])
def test_a_score_is_the_mean_over_members_of_the_return_until_termination(layer_norm):
    model = small_model(
        noise="none", layer_norm=layer_norm, termination_rule=lambda s: s[..., 0].abs() > 0.3
    )
    start, plans = torch.zeros(2, dtype=torch.float64), 2 * torch.rand(7, 8, 1) - 1
    expected, lengths = torch.zeros(7, dtype=torch.float64), set()
    for member in model.elites:
        for index, plan in enumerate(plans):
            state = start[None]
            for step, action in enumerate(plan):
                state, reward = model.decode(state, model(state, action[None]).mean[member])
                expected[index] += reward.item() / 2
                if model.termination_rule(state):
                    lengths.add(step)
                    break
    assert lengths and min(lengths) < 7
    # With many particles the ended ones are left out of the products.
    for particles in (6, 200):
        scores = TrajectorySampler(model, eager(), particles).scorer(start)(plans)
        assert torch.allclose(scores, expected, atol=1e-5)


@torch.no_grad()
def test_particles_draw_their_own_noise_from_the_first_step():
    model = small_model(noise="residual", reward_rule=lambda state, action, after: after[..., 0])
    score = TrajectorySampler(model, eager(), particles=16).scorer(torch.zeros(2).double())
    assert score(torch.zeros(2000, 1, 1)).std() == pytest.approx(16**-0.5, rel=0.1)


@torch.no_grad()
def test_a_diverged_plan_ranks_last():
    model = small_model(reward_rule=lambda state, action, after: -1 / action[..., 0].sqrt())
    plans = torch.tensor([1, -1, 0.25, -0.0]).view(4, 1, 1)
    scores = TrajectorySampler(model, eager(), particles=2).scorer(torch.zeros(2).double())(plans)
    assert scores.isfinite().all() and scores[0] > scores[2] > scores[[1, 3]].max()


@pytest.mark.parametrize("planner", ["cem", "icem", "mppi"])
def test_learns_reward_and_termination_of_an_awkward_task(planner):
    summary = trainer_of(
        f"algorithm=pets planner={planner} env=gym env.id=CliffReach-v0 experiment=debug "
        "warmup_steps=400 steps=410 eval_every=1000 eval_episodes=5 model.hidden=[32,32] "
        "fitter.epoch_batches=50 fitter.max_epochs=4 fitter.learning_rate=5e-3"
    ).run()
    assert summary["eval/return"] > 12.5


def test_the_next_search_starts_from_the_last_plan_moved_on():
    trainer = trainer_of("algorithm=pets env=cartpole experiment=debug steps=101")
    trainer.run()
    agent, starts = trainer.agent, []

    def planner(score, start):
        starts.append(start.flatten().tolist())
        return torch.zeros(1), torch.tensor([0.25, 0.5, 0.75]).view(1, 3, 1)

    agent.planner = planner
    for first in (True, False, True):
        agent.act(np.zeros(4), explore=True, first=first)
    assert starts == [[0, 0, 0], [0.5, 0.75, 0.75], [0, 0, 0]]


def test_resumes_exactly_however_often_it_is_evaluated(tmp_path):
    def run(steps, name, eval_every):
        torch.manual_seed(0)
        overrides = "algorithm=pets planner=icem env=cartpole experiment=debug planner.plans=20"
        with RunFolder(tmp_path / name) as folder:
            trainer = trainer_of(f"{overrides} steps={steps}", folder=folder, eval_every=eval_every)
            trainer.run()
        return trainer.agent.buffer.rows

    run(127, "split", 40)
    assert torch.equal(run(160, "split", 40), run(160, "whole", 1000))
    assert not (tmp_path / "whole" / "policy.pt").exists()


def test_only_a_planning_algorithm_takes_a_planner():
    with pytest.raises(InputError, match="no use for a planner"):
        trainer_of("algorithm=sac planner=mppi")
