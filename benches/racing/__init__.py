"""The race: `programs` finds the sources, `builds` compiles them, `contest` runs them, `report` gives the figures."""
