"""Teaching by gradient descent. Needs the `train` extra."""
