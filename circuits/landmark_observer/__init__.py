"""A Bayesian observer that reaches among landmarks, solved in closed form."""
