"""Figures. Each is a function from results to a `Sheet`."""
