"""Prepares the Hugging Face libraries to load a pretrained model."""

from huggingface_hub import constants
from transformers.utils.logging import disable_progress_bar, set_verbosity_error

_MAX_TIMEOUT_SECONDS = 86_400


def prepare_hub() -> None:
    # Loading would list the unused pretraining heads as a warning.
    set_verbosity_error()
    disable_progress_bar()
    # A huge HF_HUB_ETAG_TIMEOUT, set to mean "never", overflows the HTTP client's poll call.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
