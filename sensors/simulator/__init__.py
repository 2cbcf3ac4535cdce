"""A drawn visitor in a drawn room, with matching sound and motion."""
