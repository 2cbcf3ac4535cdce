"""Compares ways of classifying scenes, the published ones among them."""
