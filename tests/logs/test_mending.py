"""A mend beside other work: downloads, waiting posts, and feeds of many batches."""

import io
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np
import polars as pl
import pytest
from django.db import connection, transaction

from projects.columns import take
from projects.logs import feed, store
from projects.logs.writer import Writer
from tests.logs.rows import DRIVES, correct, drive, records_of, stored, text_of

IN_TONNES = {"thrust": {"channel": "thrust", "unit": "tf"}}


def elsewhere(act):
    """On a connection of its own."""
    try:
        return act()
    finally:
        connection.close()


def test_a_download_that_overlaps_a_mend_is_in_one_unit(
    api, owner, tunnel, upload, work, small_chunks, monkeypatch
):
    monkeypatch.setattr(store, "_CELLS_A_READ", 200)
    rows = drive(400)
    log = upload(tunnel, text_of(rows)).log
    download = iter(api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/rows.csv").streaming_content)
    begun = next(download) + next(download)
    with ThreadPoolExecutor() as pool:
        pool.submit(elsewhere, lambda: correct(log, work, IN_TONNES)).result()
    assert pl.read_csv(io.BytesIO(begun + b"".join(download)))["thrust"].to_list() == list(
        rows["thrust"]
    )
    assert stored(tunnel)["thrust"] == pytest.approx(9.80665 * rows["thrust"])


def test_a_run_that_overlaps_a_mend_reads_the_rows_again(logged, finished, work, monkeypatch):
    scan, log = store.scan, logged.logs.get()

    def scan_then_mend(*arguments, **options):
        yield from scan(*arguments, **options)
        monkeypatch.undo()
        with ThreadPoolExecutor() as pool:
            pool.submit(elsewhere, lambda: correct(log, work, IN_TONNES)).result()

    monkeypatch.setattr(store, "scan", scan_then_mend)
    assert finished(logged).result.span["edition"] == 1


def test_few_posts_wait_for_a_mend_and_the_rest_are_told_to_come_back(api, owner, tunnel):
    client, rows = api(owner), records_of(drive(6))
    address = f"/api/v1/tunnels/{tunnel.pk}/rows/"
    with ThreadPoolExecutor(6) as pool:
        with transaction.atomic():
            store.lock(tunnel)
            posts = [
                pool.submit(elsewhere, lambda row=row: client.post(address, {"rows": [row]}))
                for row in rows
            ]
            answered = as_completed(posts, timeout=15)
            early = [next(answered).result() for _ in range(4)]
        assert {(each.status_code, each["Retry-After"]) for each in early} == {(503, "5")}
        assert [post.result().status_code for post in answered] == [200, 200]


@pytest.mark.parametrize("kind", ["time", "many rows a ring"])
def test_the_work_for_a_batch_does_not_grow_with_the_batches_before(
    tunnel, work, monkeypatch, kind
):
    rows = drive(400)
    for record in records_of({name: rows[name] for name in DRIVES[kind][1]}):
        feed.store_rows(tunnel, [record], None)
    add, pieces = Writer.add, []

    def counted(writer, *arguments):
        pieces.append(len(writer.pieces.all))
        add(writer, *arguments)

    monkeypatch.setattr(Writer, "add", counted)
    correct(tunnel.logs.get(), work, IN_TONNES)
    assert max(pieces) <= 50


@pytest.mark.parametrize("kind", DRIVES)
def test_a_feed_read_again_gives_the_rows_that_it_gave_live(tunnel, work, kind):
    random, rows = np.random.default_rng(1), DRIVES[kind][1]
    starts = [0, *range(20, 240, 5)]
    for start in [*starts[:30], *random.choice(starts[:30], 4), *starts[33:], *starts[30:33]]:
        batch = take(rows, slice(start, start + (5 if start else 20)))
        feed.store_rows(tunnel, records_of(batch), None)
    live = stored(tunnel)
    correct(tunnel.logs.get(), work, IN_TONNES)
    again = stored(tunnel)
    assert again.pop("thrust") == pytest.approx(9.80665 * live.pop("thrust"))
    np.testing.assert_equal(again, live)
