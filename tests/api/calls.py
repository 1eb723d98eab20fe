"""Short ways to say what the tests send and read."""

import io

import polars as pl
from django.core.files.uploadedfile import SimpleUploadedFile

from projects.columns import as_records, take

QUICK_GROUND = {"models": ["logistic"], "trials": 1, "label_delay": 2}


def send_file(client, address, content, name="log.csv", **fields):
    content = content.encode() if isinstance(content, str) else content
    file = SimpleUploadedFile(name, content)
    return client.post(f"/api/v1/{address}", {"file": file, **fields}, format="multipart")


def body(response):
    assert response.status_code == 200, response.content
    return b"".join(response.streaming_content)


def table(response):
    return pl.read_csv(io.BytesIO(body(response)), infer_schema_length=None)


def records(columns, rows, without=()):
    return as_records({k: v for k, v in take(columns, rows).items() if k not in without})
