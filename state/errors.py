"""The errors that macgraph raises on purpose. Each message is one sentence that a user can act on."""


class MacgraphError(Exception):
    """Base of every error that macgraph raises on purpose."""


class InputError(MacgraphError, ValueError):
    """A file, a setting or an endpoint that the user gave cannot be used."""


class ModelError(MacgraphError, RuntimeError):
    """A model could not be reached or gave no usable answer."""


class MetricError(MacgraphError):
    """The user's own metric failed."""
