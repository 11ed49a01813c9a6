"""`load_model`."""

from imgcluster.models import Model
from imgcluster.options.inputs import read_model
from imgcluster.options.keywords import PathLike


def load_model(path: PathLike) -> Model:
    """Read a model that `save` or ``--save-model`` wrote."""
    return read_model(path)
