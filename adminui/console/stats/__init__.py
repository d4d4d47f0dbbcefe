"""Figures over time: the tallies, the overview's plots and the metrics."""
