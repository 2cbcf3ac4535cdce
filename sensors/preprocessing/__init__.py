"""Turns ordered samples into the arrays that the network takes."""
