import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowcall.sandbox.wire import FrameReader, Kind, pack


@given(st.lists(st.binary(max_size=60), max_size=6), st.integers(1, 90))
def test_frames_survive_any_split_of_the_stream(payloads, size):
    stream = b"".join(pack(Kind.OUTPUT, n, payload) for n, payload in enumerate(payloads))
    reader = FrameReader(60)
    frames = [f for at in range(0, len(stream), size) for f in reader.feed(stream[at : at + size])]
    assert [(frame.isolate, frame.payload) for frame in frames] == list(enumerate(payloads))


def test_a_long_frame_is_refused_before_its_payload_arrives():
    with pytest.raises(ValueError, match="61 bytes"):
        list(FrameReader(60).feed(pack(Kind.OUTPUT, 1, b"x" * 61)[:-61]))
