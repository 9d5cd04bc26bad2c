"""How a method tells its caller how far it has come."""

from collections.abc import Callable

# Called with the iteration and its metrics. These hold `error` wherever the answer is known.
Report = Callable[[int, dict[str, float]], None]
