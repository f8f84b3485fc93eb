"""Datasets: what a source returns, and how it becomes the arrays that trees are grown on."""
