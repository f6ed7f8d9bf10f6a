"""People's daily budgets."""
