"""How loading or teaching a model fails. Each text says what to do."""


class BundleError(Exception):
    """A folder cannot be used as a model bundle."""


class LessonError(Exception):
    """Recordings and their labels cannot be taught from, or scored."""


class SceneError(Exception):
    """The scene model cannot be had, or cannot be used."""


class FederationError(Exception):
    """A federated run cannot go on, for a site or for its coordinator."""
