"""Finding, fetching and checking the pretrained weights behind deep features."""

import hashlib
import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from imgcluster.errors import InputError, import_extra

REPOSITORY = "facebook/dinov2-with-registers-small"  # Apache-2.0
REVISION = "0d9846e56b43a21fa46d7f3f5070f0506a5795a9"
SHA256 = "78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7"
FILE_NAME = "model.safetensors"
FOLDER_VARIABLE = "IMGCLUSTER_WEIGHTS"

_PURPOSE = "--features deep"
_REMEDY = (
    f"set {FOLDER_VARIABLE} to a folder that holds {FILE_NAME} of {REPOSITORY}, "
    f"revision {REVISION[:7]}"
)


def local_weights() -> Path | None:
    """Return the file in the user's folder, or else any that was downloaded before."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder).expanduser()
        return path if path.is_file() else path / FILE_NAME
    hub = import_extra("huggingface_hub", "deep", _PURPOSE)
    cached = hub.try_to_load_from_cache(REPOSITORY, FILE_NAME, revision=REVISION)
    return Path(cached) if isinstance(cached, str) else None


def fetch_weights() -> Path:
    """Return the weights' file, downloading it only if there is none."""
    if path := local_weights():
        return path
    hub = import_extra("huggingface_hub", "deep", _PURPOSE)
    try:
        # The weights are public, so the user's token has no need to leave the machine.
        return Path(hub.hf_hub_download(REPOSITORY, FILE_NAME, revision=REVISION, token=False))
    except Exception as error:  # The client's errors share no base with its transport's.
        raise InputError(
            f"{_PURPOSE}: its weights (88 MB) could not be downloaded "
            f"({type(error).__name__}); connect to the network once, or {_REMEDY}"
        ) from error


def read_weights() -> dict[str, NDArray[Any]]:
    """Return the tensors by name, once their bytes are known to be the pinned ones."""
    safetensors = import_extra("safetensors.numpy", "deep", _PURPOSE)
    path = fetch_weights()
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {_REMEDY}") from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise InputError(
            f"{path}: its SHA-256 is not that of the weights that {_PURPOSE} needs; "
            f"delete it and download it again, or {_REMEDY}"
        )
    return dict(safetensors.load(content))
