"""One PETS action of mbrl-lib on its cart-pole, at its shipped budget. Runs in its environment."""

import mbrl.models as models
import mbrl.planning as planning
import torch
from mbrl.env import cartpole_continuous, reward_fns, termination_fns
from omegaconf import OmegaConf
from turns import Turns


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    env = cartpole_continuous.CartPoleEnv()
    net = models.GaussianMLP(
        5,
        4,
        "cpu",
        num_layers=4,
        ensemble_size=7,
        hid_size=200,
        propagation_method="random_model",
        activation_fn_cfg={"_target_": "torch.nn.SiLU"},
    )
    model = models.OneDTransitionRewardModel(
        net, normalize=True, normalize_double_precision=True, learned_rewards=False, num_elites=5
    )
    model.set_elite(list(range(5)))
    model_env = models.ModelEnv(env, model, termination_fns.cartpole, reward_fns.cartpole)
    optimizer = {
        "_target_": "mbrl.planning.CEMOptimizer",
        "num_iterations": 5,
        "elite_ratio": 0.1,
        "population_size": 350,
        "alpha": 0.1,
        "device": "cpu",
        "return_mean_elites": True,
    }
    agent = planning.TrajectoryOptimizerAgent(OmegaConf.create(optimizer), [-1.0], [1.0], 15)
    agent.set_trajectory_eval_fn(
        lambda state, plans: model_env.evaluate_action_sequences(plans, state, num_particles=20)
    )
    observation, _ = env.reset(seed=0)
    turns = Turns()
    while True:
        agent.act(observation)
        turns.end_turn()


if __name__ == "__main__":
    main()
