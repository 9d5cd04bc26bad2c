import math

import pytest
from composed import trainer_of


@pytest.mark.parametrize(
    "settings",
    [
        *["sac", "mbpo", "second_order", "svg", "second_order_svg", "pets", "pid"],
        "vagram value=critic",
    ],
)
def test_every_algorithm_runs_on_a_plant_with_history_and_distractors(settings):
    task = "env=moisture env.history=1 env.distractors=2 env.max_episode_steps=20"
    short = "warmup_steps=30 steps=100" if settings == "pid" else "warmup_steps=30 steps=33"
    summary = trainer_of(f"experiment=debug algorithm={settings} {task} {short}").run()
    assert math.isfinite(summary["eval/mae"]) and summary["eval/movement"] > 0
