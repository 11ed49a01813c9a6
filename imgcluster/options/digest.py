"""Short hashes of options, for telling whether two runs were asked the same thing."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from imgcluster.options.table import TABLE, Options

# The options that change a picture, and those that change any file of a run.
OF_RESULT = frozenset(name for name, row in TABLE.items() if row.word is not None)
OF_RUN = frozenset(name for name, row in TABLE.items() if not row.is_operational)


def digest(value: Any) -> str:
    """Hash what JSON can hold, and arrays, sets and dataclasses of that."""

    def as_json(part: Any) -> Any:
        if is_dataclass(part):
            return {field.name: getattr(part, field.name) for field in fields(part)}
        if isinstance(part, np.ndarray):
            return [part.shape, hashlib.sha256(part.tobytes()).hexdigest()]
        return sorted(part)

    return hashlib.sha256(json.dumps(value, default=as_json).encode()).hexdigest()[:12]


def options_digest(options: Options, names: Iterable[str]) -> str:
    """Hash the command and these options, by the contents of any files that they name.

    Options at their defaults are left out, so that a new row changes no stored hash.
    """
    values = {}
    for name in sorted(names):
        value = getattr(options, name)
        if isinstance(value, np.ndarray) or value != TABLE[name].default:
            values[name] = int(value) if isinstance(value, float) and value % 1 == 0 else value
    return digest([options.command, options.chooses_k, values])
