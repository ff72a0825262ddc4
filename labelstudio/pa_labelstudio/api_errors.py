"""Explains the error responses of Label Studio's API."""

import re

import httpx

from pa_model.errors import ServiceError


def reject_redirect(response: httpx.Response) -> None:
    """Raise `ServiceError` for a redirect, whose target must not receive the token."""
    if response.has_redirect_location:
        source = response.request.url
        target = source.join(response.headers["location"]).copy_with(query=None)
        raise ServiceError(
            f"{source.copy_with(query=None)} redirects to {target}, and the token is not sent "
            "there. Connect with the URL at which Label Studio answers directly."
        )


def describe_api_error(status_code: int | None, response_body: object, resource: str) -> str:
    """Return the cause and the remedy, as the predicate of a sentence about Label Studio."""
    body = response_body if isinstance(response_body, dict) else {}
    detail = re.sub(r"<[^>]+>", "", str(body.get("validation_errors") or body.get("detail") or ""))
    if status_code == 401 and "legacy" in detail.lower():
        return (
            "has legacy tokens disabled. Use a personal access token (Account & Settings), "
            "or enable legacy ones (Organization > API Tokens Settings)."
        )
    if status_code == 401:
        return "rejected the token. Copy one from Account & Settings into LABEL_STUDIO_API_KEY."
    if status_code == 403 and "reserved network address" in detail:
        return (
            "refuses to call a private address. Start it with both ML_BLOCK_LOCAL_IP=false and "
            "SSRF_PROTECTION_ENABLED=false."
        )
    if "health check failed" in detail:
        return (
            "cannot reach the backend. Give the URL at which it can with --backend-url. "
            "In a container, localhost is the container itself: use host.docker.internal, and "
            "start `arcloop serve` with --host and ARCLOOP_API_KEY."
        )
    if status_code == 404:
        return f"has no such {resource}."
    return f"returned HTTP {status_code}: {detail[:500] or 'no reason given'}"
