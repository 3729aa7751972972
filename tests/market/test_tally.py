import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.market.tally import locate, tally_rows

RUNS = st.lists(st.tuples(st.lists(st.integers(-30, 30), min_size=1), st.booleans()), min_size=1, max_size=6)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(RUNS)
def test_rows_in_any_order_are_counted_and_found(runs):
    chunks = [sorted(times) if rising else times for times, rising in runs]
    times = np.concatenate(chunks)
    seen = tally_rows(pa.table({"symbol": np.zeros(len(times), np.int32), "time": pa.chunked_array(chunks)}))
    assert np.array_equal(seen, np.unique(times, return_counts=True))
    known = seen.times[::2].tolist()
    assert locate(np.array(known), times).tolist() == [known.index(time) if time in known else -1 for time in times]
