"""When an option is refused beside the others. Each row lists the conflicts that it has."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from imgcluster.methods import METHODS, MethodTraits


class Request(NamedTuple):
    """What a caller asked for."""

    given: Mapping[str, Any]  # parsed, and without the options that were left out
    mode: str

    def has(self, *names: str) -> bool:
        """Say whether any of these options was given."""
        return any(name in self.given for name in names)

    @property
    def method_name(self) -> str:
        return str(self.given.get("method", "kmeans"))

    @property
    def method(self) -> MethodTraits:
        return METHODS[self.method_name]

    @property
    def searches_k(self) -> bool:
        return self.has("quality", "max_bytes")

    @property
    def has_start_centers(self) -> bool:
        return not isinstance(self.given.get("init", ""), str)


class Conflict(NamedTuple):
    message: str  # with places for {flag} and {method}
    applies: Callable[[Request], bool]


def no_effect(when: str, applies: Callable[[Request], bool]) -> Conflict:
    return Conflict(f"{{flag}} has no effect {when}; leave it out", applies)


def _has_memberships(request: Request) -> bool:
    model = request.given.get("model")
    return request.method.is_fuzzy or bool(model and model.fuzziness)


def _uses_whole_palette(request: Request) -> bool:
    return request.has("palette") and not request.has("k") and not request.searches_k


WITH_MODEL = no_effect("with a fitted --model", lambda request: request.has("model"))
WITH_PALETTE = no_effect("with a given --palette", lambda request: request.has("palette"))
WITHOUT_FIT = (WITH_MODEL, WITH_PALETTE)
WITH_WHOLE_PALETTE = no_effect("with all of a --palette and no -k", _uses_whole_palette)
WITH_LINEAR_PALETTE = no_effect(
    "when dithering to a whole --palette in linear light",
    lambda request: _uses_whole_palette(request) and request.has("linear"),
)
WITHOUT_DITHER = no_effect("without --dither", lambda request: not request.has("dither"))
WITH_STANDARDIZE = no_effect(
    "with --standardize, which clusters the file's own bands",
    lambda request: request.has("standardize"),
)
WITH_START_CENTERS = no_effect(
    "with given --init centres", lambda request: request.has_start_centers
)
WITHOUT_FUZZY = no_effect("without --method fuzzy", lambda request: not _has_memberships(request))
METHOD_FINDS_K = no_effect(
    "with {method}, which finds its own k", lambda request: request.method.finds_k
)
METHOD_NEEDS_K = no_effect(
    "without --method dbscan or optics", lambda request: not request.method.finds_k
)
METHOD_HAS_NO_START = no_effect(
    "with --method {method}", lambda request: not request.method.iterates
)
METHOD_HOLDS_NO_CENTER = no_effect(
    "with --method {method}", lambda request: request.method.uses_sklearn
)
