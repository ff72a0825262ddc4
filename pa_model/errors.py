"""The exceptions that are shown to users."""


class ArcloopError(Exception):
    """A problem that the user can fix. Its message names the cause and the remedy."""


class InputError(ArcloopError):
    """A file, record, argument or setting is invalid."""


class ModelError(ArcloopError):
    """A model is missing, damaged or cannot be trained."""


class StorageError(ArcloopError):
    """A path cannot be written, or a workspace file is damaged."""


class ServiceError(ArcloopError):
    """Ray, MLflow or Label Studio is unavailable or rejected a request."""
