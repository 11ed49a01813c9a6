"""Our frozen classes behave as the standard library's do."""

import pickle
from dataclasses import FrozenInstanceError, asdict, field, replace

import pytest

from imgcluster.frozen import frozen


@frozen(eq=True)
class Point:
    x: int
    y: int = 2


@frozen(kw_only=True)
class Marked(Point):
    marks: list = field(default_factory=list)


def test_fields_defaults_and_copies():
    marked = Marked(1)
    assert asdict(marked) == {"x": 1, "y": 2, "marks": []}
    assert marked.marks is not Marked(1).marks
    assert repr(replace(marked, y=3)) == "Marked(x=1, y=3, marks=[])"
    assert {Point(1, y=2), pickle.loads(pickle.dumps(Point(1)))} == {Point(x=1)}
    assert Point(1) != Point(2)


def test_nothing_can_be_changed():
    with pytest.raises(FrozenInstanceError):
        Point(1).x = 5
    with pytest.raises(FrozenInstanceError):
        del Point(1).x


@pytest.mark.parametrize(
    ("args", "keywords"), [((), {}), ((1, 2, []), {}), ((1,), {"x": 1}), ((1,), {"z": 1})]
)
def test_missing_surplus_repeated_and_unknown_arguments_are_refused(args, keywords):
    with pytest.raises(TypeError, match="x, y, marks"):
        Marked(*args, **keywords)
