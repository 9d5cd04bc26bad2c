"""Whole agents, composed from the shipped configs with small nets."""

import awkward_tasks
import pytest
import torch
from composed import trainer_of

# Episodes are short, so critics can look ten steps ahead and follow quickly.
SMALL = (
    "compile=false precision=fp32 learner.hidden=[32,32] learner.learning_rate=3e-3 "
    "learner.discount=0.9 learner.target_rate=0.05"
)
SMALL_MODEL = (
    "model.members=2 model.elites=2 model.hidden=[32,32,32] "
    "fitter.batch_size=64 fitter.max_epochs=3 fitter.learning_rate=5e-3 algorithm.batch_size=64"
)
DYNA = f"{SMALL} {SMALL_MODEL} updates_per_step=2 algorithm.refit_every=100"
SVG = (
    f"{SMALL} {SMALL_MODEL} learner.horizon=3 learner.average_rate=0.1 algorithm.first_updates=0 "
    "algorithm.critic_updates=5 algorithm.refit_every=150 algorithm.start_length=3"
)


def train(overrides):
    trainer = trainer_of(overrides)
    return trainer.agent, trainer.run()


@pytest.mark.parametrize(
    ("algorithm", "settings", "trait"),
    [
        ("sac", f"{SMALL} updates_per_step=2", "Large"),
        # Before 850 steps some seeds are still on their way.
        ("mbpo", f"{DYNA} steps=1000", "Cliff"),
        ("vagram", f"{DYNA} value=critic", "Large"),
        ("second_order", DYNA, "Large"),
        # Here a sensor wakes at step 550, and the model must be fitted to that.
        ("second_order", f"{DYNA} steps=800", "Small"),
        ("svg", SVG, "Cliff"),
        ("cautious_svg", SVG, "Cliff"),
        ("second_order_svg", f"{SVG} steps=750", "Small"),
    ],
    ids=lambda text: text.split()[0],
)
def test_learns_an_awkward_task(algorithm, settings, trait, device):
    task = f"env=gym env.id={trait}Reach-v0 warmup_steps=400 steps=600"
    # On a CPU, compiling would take longer than the rest of the suite.
    where = f"device={device} compile={device == 'cuda'}"
    _, summary = train(f"algorithm={algorithm} {task} {settings} {where}")
    # Standing still earns 3.75. Seeds, and so processors, range from 12 to 14.5.
    assert summary["eval/return"] / awkward_tasks.TRAITS[trait].get("reward_scale", 1) > 11


def test_a_time_limit_is_stored_as_no_termination_with_the_true_last_state():
    agent, _ = train(f"algorithm=sac env=gym env.id=LargeReach-v0 warmup_steps=40 steps=40 {SMALL}")
    rows = agent.buffer.rows
    assert not rows[:, -1].any()
    continues = (rows[:-1, 4:7] == rows[1:, :3]).all(1)
    assert (~continues).nonzero().flatten().tolist() == [14, 29]


@pytest.mark.parametrize("sampler", ["uniform", "boltzmann"])
@pytest.mark.parametrize("loss", ["mle", "mse", "vaml", "vagram", "second_order"])
def test_every_loss_works_with_every_sampler(loss, sampler):
    _, summary = train(f"experiment=debug steps=160 model_loss={loss} sampler={sampler}")
    assert 0 < summary["model/value_error"] < 10
    assert 0 < summary["model/second_order_share"] < 1
    assert (summary["sampler/ess_share"] > 0.9) == (sampler == "uniform")


def test_rollouts_lengthen_on_schedule():
    schedule = "algorithm.final_rollout_length=5 algorithm.rollout_growth=[100,200]"
    _, summary = train(f"experiment=debug env=gym env.id=LargeReach-v0 steps=160 {schedule}")
    assert summary["rollout/length"] == 3


def test_nothing_is_compiled_again_as_the_buffer_grows(monkeypatch, device):
    from mbrl.nn.compiled import Compiled
    from mbrl.nn.tracing import trace

    built = []

    def build(self, inputs):
        # The traced graph without Inductor: quick, and it shows that every update can be traced.
        built.append(self)
        graph, state, structure, _ = trace(self.function, inputs)
        return (lambda *arguments: graph(*state, *arguments)), structure.unflatten

    monkeypatch.setattr(Compiled, "_build", build)
    agent, _ = train(f"experiment=debug compile=true device={device}")
    assert len(built) == len(set(built)) == 6
    assert all(torch.isfinite(weight).all() for weight in agent.parameters())


def test_the_plant_settings_soon_control_the_drum_through_its_dead_time():
    shorter = "steps=1300 env.history=4 algorithm.rollouts_per_step=40 algorithm.batch_size=64"
    _, summary = train(f"env=moisture compile=false eval_episodes=3 {shorter}")
    # Doing nothing leaves 0.456.
    assert summary["eval/mae"] < 0.3
