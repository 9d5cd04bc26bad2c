"""Reading the parameters of what a config names."""

import inspect
from annotationlib import Format
from functools import partial

# An annotation may name what is imported only for type checkers, and evaluating that would fail.
signature = partial(inspect.signature, annotation_format=Format.FORWARDREF)
