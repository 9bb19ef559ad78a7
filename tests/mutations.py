"""Damaged copies of a sound file, for property tests of the parsers."""

import re

from hypothesis import strategies as st

_AWKWARD = st.sampled_from(
    [
        *b'-1 0 1e999 nan 999999999 1.5 null true [] {} "" : , < > & / .. \xff \xc2\xb2'.split(),
        b"\n",
        b"\0",
        b"",
        b"9" * 5000,
    ]
)


@st.composite
def mutations(draw, text):
    tokens = re.findall(rb'"[^"]*"|[\w.]+|.', text.encode(), re.DOTALL)
    for _ in range(draw(st.integers(1, 3))):
        place = draw(st.integers(0, len(tokens) - 1))
        tokens[place] = draw(_AWKWARD | st.sampled_from(tuple(tokens)) | st.binary(max_size=3))
    return b"".join(tokens)
