"""Replace secrets with `[masked]`, and leave all other text exactly as it was."""

from notif_router.masking.names import MASK, is_secret_field, is_secret_key, is_secret_pair, may_name_a_secret
from notif_router.masking.text import mask_arguments, mask_text

__all__ = [
    "MASK",
    "is_secret_field",
    "is_secret_key",
    "is_secret_pair",
    "mask_arguments",
    "mask_text",
    "may_name_a_secret",
]
