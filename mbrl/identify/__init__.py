"""Reading logged plant data and fitting a model to it."""
