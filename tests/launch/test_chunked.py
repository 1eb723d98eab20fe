"""Bodies that come in chunks, with no stated length, as .NET sends them."""

import json

import httpx


def in_chunks(content, size=7):
    yield from (content[start : start + size] for start in range(0, len(content), size))


def test_a_chunked_body_is_read(contractor):
    tunnel = contractor.add_tunnel("Before")
    body, kind = json.dumps({"name": "After"}).encode(), {"Content-Type": "application/json"}
    contractor.call("PATCH", tunnel, content=in_chunks(body), headers=kind)

    form = httpx.Request("POST", "/", files={"file": ("log.csv", b"Ring,Torque\n1,100\n2,200\n")})
    kind = {"Content-Type": form.headers["Content-Type"]}
    sent = contractor.call("POST", f"{tunnel}logs/", content=in_chunks(form.read()), headers=kind)
    contractor.succeed(sent["job"])
    found = contractor.call("GET", tunnel)
    assert (found["name"], found["row_count"]) == ("After", 2)


def test_a_chunked_body_past_the_limit_is_refused(contractor):
    body = in_chunks(b'{"name": "x"}'.ljust(32 * 2**20 + 1), 2**20)
    answer = contractor.post(
        "projects/", content=body, headers={"Content-Type": "application/json"}
    )
    assert answer.status_code == 413
