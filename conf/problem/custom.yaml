_target_: ???  # your function, which returns a SampledLQ, a StochasticLQ or a Regulator
