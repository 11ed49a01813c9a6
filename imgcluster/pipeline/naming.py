"""Giving labels the names that the user chose."""

from dataclasses import replace

from imgcluster.errors import InputError
from imgcluster.models import Model
from imgcluster.types import Palette


def named(subject: str, palette: Palette, names: tuple[str, ...]) -> Palette:
    """Return the palette with these names, if there are any."""
    if names and len(names) != len(palette):
        raise InputError(
            f"{subject}: there are {len(palette)} labels, but --names has {len(names)}; give a "
            "name for each, in order"
        )
    return replace(palette, names=names) if names else palette


def with_names(subject: str, model: Model, names: tuple[str, ...]) -> Model:
    return replace(model, palette=named(subject, model.palette, names)) if names else model
