"""For tests of an artwork or of a model: no broker, no network and no torch."""
