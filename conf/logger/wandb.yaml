_target_: mbrl.training.wandb_logger.WandbLogger
project: null  # WANDB_PROJECT, or value-mbrl
entity: null
group: null  # shared by the runs that differ only in their seed
tags: []
mode: null  # online or offline; null follows WANDB_MODE
timeout: 20  # seconds to wait for the server, at the start and at the end
