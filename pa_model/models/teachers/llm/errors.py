"""The failures of a request that the LLM teacher distinguishes."""

from pa_model.errors import ServiceError


class UnusableReplyError(ServiceError):
    """The endpoint works, but has no valid answer for this text."""


class RejectedRequestError(ServiceError):
    """The endpoint did not run the model, so the request does not count toward the limit."""
