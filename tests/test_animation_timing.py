import numpy as np
import pytest
from pictures import frames_of, noise

from imgcluster.errors import OutputError
from imgcluster.types import Animation
from imgcluster.write.pictures import encode_picture

BLACK_AND_WHITE = np.array([[0] * 3, [255] * 3], np.uint8)
FORMATS = ["gif", "png", "webp"]


def written(tmp_path, format, durations, plays=0):
    """Return the delays and the loop count that Pillow reads back."""
    indices, path = noise(len(durations), 8, 8) % 2, tmp_path / f"a.{format}"
    animation = Animation(tuple(durations), plays)
    path.write_bytes(encode_picture("a", format, indices, BLACK_AND_WHITE, None, animation))
    return frames_of(path)[1:]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("durations", [[100 / 3] * 30, [1001 / 24] * 48, [25, 45, 104.4] * 9])
def test_every_frame_ends_within_5_ms_of_its_time(tmp_path, format, durations):
    delays, _ = written(tmp_path, format, durations)
    assert np.abs(np.cumsum(delays) - np.cumsum(durations)).max() <= 5


def test_gif_frames_are_never_so_fast_that_browsers_slow_them(tmp_path):
    assert written(tmp_path, "gif", [12] * 5)[0] == [20] * 5
    assert written(tmp_path, "gif", [12] * 5 + [500])[0] == [20] * 5 + [460]


@pytest.mark.parametrize("format", FORMATS)
def test_delays_that_browsers_ignore_still_play_for_100_ms(tmp_path, format):
    delays, _ = written(tmp_path, format, [0, 10, 4, 50])
    assert [100 if delay <= 10 else delay for delay in delays] == [100, 100, 100, 50]
    assert delays[:2] == [0, 10]


@pytest.mark.parametrize(("plays", "gif_repeats"), [(0, 0), (1, None), (2, 1), (7, 6)])
def test_animations_keep_their_number_of_plays(tmp_path, plays, gif_repeats):
    loops = [written(tmp_path, format, [50, 50], plays)[1] for format in FORMATS]
    assert loops == [gif_repeats, plays, plays]


def test_a_pause_too_long_for_the_format_is_refused(tmp_path):
    assert written(tmp_path, "gif", [25, 655_350])[0] == [30, 655_350]
    assert written(tmp_path, "png", [30, 700_000])[0] == [30, 700_000]
    with pytest.raises(OutputError, match="655 s at most; write PNG"):
        written(tmp_path, "gif", [30, 700_000])
