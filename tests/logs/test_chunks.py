import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from projects.columns import concatenate, take
from projects.drive import summaries
from projects.logs import codec, feed, store
from tests.alerts.test_episodes import steady
from tests.logs.rows import drive, records_of, text_of

WHOLE = drive(300)
readings = st.one_of(
    st.just(np.nan), st.builds(round, st.floats(-1e15, 1e15), st.integers(0, 3)), st.integers(0, 9)
)


@given(st.one_of(*(arrays(float, st.integers(0, 99), elements=e) for e in (readings, st.floats()))))
def test_a_column_comes_back_exactly(values):
    np.testing.assert_array_equal(codec.decode(codec.encode(values)), values)


@pytest.mark.parametrize("backwards", [False, True])
def test_a_scan_gives_every_row_between_its_ends_once(tunnel, upload, small_chunks, backwards):
    upload(tunnel, text_of(WHOLE))
    for rows in (1, 31, 32, 33, 64, 300, None):
        for start, end in ((0, 299), (31, 32), (32, 63), (40, 250), (299, 299)):
            first, last = WHOLE["time"][[start, end]].tolist()
            blocks = list(store.scan(tunnel, ["oil", "absent"], first, last, backwards, rows))
            found = concatenate(blocks[::-1] if backwards else blocks)
            assert found["oil"].tolist() == WHOLE["oil"][start : end + 1].tolist()
            assert np.isnan(found["absent"]).all()


def test_the_ends_of_a_drive_and_its_statistics(tunnel, upload, small_chunks):
    upload(tunnel, text_of(WHOLE))
    oil = WHOLE["oil"]
    for rows in (0, 1, 50, 400):
        assert store.head(tunnel, ["oil"], rows)["oil"].tolist() == oil[:rows].tolist()
        assert store.tail(tunnel, ["oil"], rows)["oil"].tolist() == oil[::-1][:rows][::-1].tolist()
    assert store.statistics(tunnel)["oil"] == pytest.approx((300, oil.min(), oil.max(), oil.mean()))


def test_a_scan_outlasts_a_compaction(tunnel, monkeypatch):
    monkeypatch.setattr(feed, "LOOSE_ENDS", 1)
    for ring in range(1, 9):
        feed.store_rows(tunnel, [{"ring": ring, "oil": 50}], None)
    blocks = store.scan(tunnel, ["ring"], rows=3)
    first = next(blocks)
    feed.compact(tunnel)
    assert tunnel.chunks.count() == 1
    assert concatenate([first, *blocks])["ring"].tolist() == list(range(1, 9))


def test_a_sparse_log_has_short_chunks_which_a_later_file_leaves_alone(tunnel, upload):
    rows = steady(3100, 840)
    upload(tunnel, text_of(take(rows, slice(3000))))
    before = set(tunnel.chunks.values_list("pk", "rows"))
    upload(tunnel, text_of(take(rows, slice(3000, None))))
    assert {count for _, count in before} == {1000}
    assert before < set(tunnel.chunks.values_list("pk", "rows"))


def test_a_feed_does_not_write_a_large_chunk_again_for_a_few_rows(tunnel, upload):
    rows = steady(3000)
    upload(tunnel, text_of(take(rows, slice(2900))))
    large = tunnel.chunks.get()
    for at in range(2900, 2900 + feed.LOOSE_ENDS + 1):
        feed.store_rows(tunnel, records_of(take(rows, slice(at, at + 1))), None)
    feed.compact(tunnel)
    [first, second] = tunnel.chunks.order_by("last")
    assert (first.pk, second.rows) == (large.pk, feed.LOOSE_ENDS + 1)


def test_a_tunnel_with_no_rows_has_no_account_to_make(tunnel, django_assert_num_queries):
    with django_assert_num_queries(0):
        assert summaries.account(tunnel) is None
