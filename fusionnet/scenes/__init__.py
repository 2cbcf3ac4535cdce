"""Names the kind of place that a camera sees."""
