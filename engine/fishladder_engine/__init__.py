"""Chess rules, search, evaluation and UCI. Only `compiled` and its users load numba."""
