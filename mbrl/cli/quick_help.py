"""A plain `--help`, a quarter sooner than Hydra's and without the groups of other commands."""

from importlib import resources
from string import Template

from hydra import compose, initialize_config_module
from omegaconf import OmegaConf


def help_text(config_name: str) -> str:
    """The command's template, filled in with the groups that it uses and with its defaults."""
    with initialize_config_module("mbrl.conf"):
        config = compose(config_name, return_hydra_config=True)
    groups = ""
    for group in sorted(config.hydra.runtime.choices):
        folder = resources.files("mbrl.conf") / group
        if folder.is_dir():
            options = sorted(file.name.removesuffix(".yaml") for file in folder.iterdir())
            groups += f"{group}: {', '.join(options)}\n"
    settings = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    template = Template(config.hydra.help.template)
    return template.substitute(APP_CONFIG_GROUPS=groups, CONFIG=OmegaConf.to_yaml(settings))
