"""From the options that a caller gave to `Options`, refusing what is wrong or has no effect."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from imgcluster.errors import OptionError
from imgcluster.options.conflicts import Request
from imgcluster.options.kinds import check_number
from imgcluster.options.modes import MODES, PALETTE, SEARCHED_K, default_modes
from imgcluster.options.names import default_tag
from imgcluster.options.row import Caller, Option
from imgcluster.options.table import TABLE, Options, rows_of

_MOST_K = {"cluster_points": math.inf, "trace": 254}  # where the mode does not say
_PLAIN = (type(None), bool, int, float, str)


def resolve(
    command: str,
    k: Any,
    keywords: Mapping[str, Any],
    caller: Caller = "function",
    needs_model: bool = False,
) -> Options:
    """Check a command's options, read the files that they name, and fill in the defaults.

    With ``needs_model``, the mode must be one that has a model, as it must under ``shared``.
    """
    rows = rows_of(command, caller)
    if unknown := sorted(keywords.keys() - rows.keys()):
        known = ", ".join(sorted(rows.keys() - {"k"}))
        raise OptionError(f"{command} has no option {unknown[0]!r}; it takes {known}")
    is_plain = type(k) in _PLAIN and all(
        type(value) in _PLAIN and not (rows[name].kind.is_path or rows[name].kind.is_read)
        for name, value in keywords.items()
    )
    return (_remembered if is_plain else _resolved)(command, caller, needs_model, k=k, **keywords)


def _resolved(command: str, caller: Caller, needs_model: bool, /, **asked: Any) -> Options:
    rows = rows_of(command, caller)
    written = {name: asked[name] for name, row in rows.items() if row.is_given(asked.get(name))}
    given: dict[str, Any] = {}
    for name, value in written.items():
        plain = value.item() if isinstance(value, np.generic) else value
        given[name] = rows[name].kind.parse(rows[name].flag, plain, given)

    def complete(mode: str) -> Options:
        request = Request(given, mode)
        for name in given:
            check_effect(rows[name], request)
        defaults = _defaults(rows, request)
        values: dict[str, Any] = defaults | given | {"mode": mode, "k": _k(command, request)}
        if caller != "function":
            values["tag"] = default_tag(rows, written, values, defaults)
            values["files_read"] = tuple(
                str(os.fspath(value))
                for name, value in written.items()
                if rows[name].kind.is_read and isinstance(value, str | os.PathLike)
            )
        return Options(command=command, chooses_k=isinstance(asked["k"], str), **values)

    needs_model = needs_model or "shared" in given or "save_model" in given
    mode, measured_mode = modes_for(command, given, needs_model)
    options = complete(mode)
    if measured_mode == mode:
        return options
    try:
        return replace(options, if_measured=complete(measured_mode))
    except OptionError as error:
        # Without its traceback, through which remembered options would keep the caller's picture.
        return replace(options, if_measured=OptionError(*error.args))


# A loop over thumbnails would spend a sixth of its time on options. Those that name a file are
# never remembered, since the file may change.
_remembered = lru_cache(16, typed=True)(_resolved)


def modes_for(command: str, given: Mapping[str, Any], needs_model: bool) -> tuple[str, str]:
    """Return the mode for an ordinary picture, and for a measured one."""
    if model := given.get("model"):
        for name in ("k", "space", "mode", "features"):
            if given.get(name, getattr(model, name)) != getattr(model, name):
                raise OptionError(
                    f"{TABLE[name].flag} differs from the model's, {getattr(model, name)}; "
                    "leave it out"
                )
        mode = str(model.mode) if command == "segment" else PALETTE
    elif "mode" in given:
        mode = given["mode"]
        if MODES[mode].is_connected and (needs_model or command != "segment"):
            raise OptionError(
                f"{mode} belong to one image and make no model; use --mode classes or color"
            )
    else:
        return default_modes(command, given, given.get("features"), needs_model)
    return mode, mode


def check_effect(row: Option, request: Request) -> None:
    for conflict in row.conflicts:
        if conflict.applies(request):
            raise OptionError(conflict.message.format(flag=row.flag, method=request.method_name))
    if row.modes is None or request.mode in row.modes:
        return
    if offered := [mode for mode in row.modes if mode != PALETTE]:
        when = f"without --mode {' or '.join(offered)}"
    else:
        when = "on classes, only on a palette"
    raise OptionError(f"{row.flag} has no effect {when}; leave it out")


def _defaults(rows: Mapping[str, Option], request: Request) -> dict[str, Any]:
    """Return the defaults that depend on the command, the mode or other options."""
    mode, model = MODES[request.mode], request.given.get("model")
    defaults = {name: row.default for name, row in rows.items() if row.variants}
    defaults["space"] = model.space if model else mode.default_space
    defaults["features"] = model.features if model else "color"
    if request.has("examples") and not mode.is_connected:
        defaults["features"] = "texture"
    defaults["spatial_weight"] = mode.default_spatial_weight
    if request.has("palette"):
        defaults["dither_strength"] = 1.0
    return defaults


def _k(command: str, request: Request) -> int | None:
    given, mode = request.given, MODES[request.mode]
    k = given.get("k")
    starts = len(given["init"]) if request.has_start_centers else 0
    locks = len(given.get("lock", ()))
    if isinstance(k, str) and k == "auto":
        if starts or (mode.is_connected and mode.default_k):
            raise OptionError(
                "-k auto does not go with superpixels or given centres; give a number"
            )
        return None
    is_open = not (request.has("model", "examples") or request.method.finds_k or starts)
    if k is None and is_open and request.has("names"):
        k = len(given["names"])
    if k is not None:
        check_number("-k", k, Integral, 1, _MOST_K.get(command, mode.max_k))
    elif command == "trace":
        check_number("The number of --lock colours", locks, Integral, 0, _MOST_K[command] // 2)
        return None
    elif request.searches_k:
        k = SEARCHED_K
    elif request.has("model", "palette") or request.method.finds_k or starts or not mode.default_k:
        return None
    else:
        k = mode.default_k
    if locks > k:
        raise OptionError(f"{locks} locked colours do not fit in k = {k}; raise -k")
    if starts and starts + locks != k:
        raise OptionError(f"--init gives {starts} centres, not {k - locks}; leave out -k")
    if "palette" in given and "k" in given and k > len(given["palette"]):
        raise OptionError(f"the palette has only {len(given['palette'])} colours; lower -k")
    return int(k)
