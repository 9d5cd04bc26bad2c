# @package _global_
env:
  name: ${env.id}
  id: ???  # such as Pendulum-v1, or my_module:MyPlant-v0
