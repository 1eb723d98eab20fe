from django.core.files.uploadedfile import SimpleUploadedFile

from tests.logs.rows import of_rings


def files(**contents):
    return [SimpleUploadedFile(f"{name}.csv", text.encode()) for name, text in contents.items()]


def test_one_correction_serves_every_waiting_file(browse, editor, tunnel, work):
    client = browse(editor)
    logs = files(a="Ring,X\n1,1.5\n2,1.6\n", b="Ring,X\n3,1.7\n4,1.8\n")
    preview = client.post(f"/tunnels/{tunnel.pk}/data/", {"logs": logs}).url
    assert not tunnel.jobs.exists()
    sent = {"header-0": "X", "was-0": ":", "channel-0": "torque", "unit-0": "MNm", "others": "on"}
    client.post(preview, sent | {"import": ""})
    work()
    assert of_rings(tunnel, "torque_max") == [1500, 1600, 1700, 1800]


def test_a_mapping_file_takes_the_place_of_the_preview(browse, editor, tunnel, work):
    def send(mapping):
        sent = {"logs": files(a="Ring,X\n1,900\n2,950\n"), "mapping": files(m=mapping)[0]}
        return browse(editor).post(f"/tunnels/{tunnel.pk}/data/", sent)

    assert "not a JSON file" in send("X=torque").text
    send('{"X": {"channel": "torque"}}')
    work()
    assert of_rings(tunnel, "torque_max") == [900, 950]


def test_labels_with_unknown_headers_are_read_once_their_columns_are_named(
    browse, editor, tunnel, work
):
    client, [file] = browse(editor), files(a="A,B,C,D\n7,10,20,II\n8,20,35,IV\n")
    log = client.post(
        f"/tunnels/{tunnel.pk}/ground/labels/", {"file": file, "source": "design"}
    ).url
    work()
    assert "Header of the" in client.get(log).text
    client.post(f"{log}answer/", {"from": "B", "to": "C", "ground_class": "D"})
    work()
    assert list(tunnel.ground.values_list("source", "start", "end", "spelling")) == [
        ("design", 10, 20, "II"),
        ("design", 20, 35, "IV"),
    ]


def test_an_interval_is_typed_as_a_file_would_have_it(browse, editor, tunnel):
    def send(start, end):
        typed = {"spelling": "III", "axis": "chainage", "source": "mapped"}
        typed |= {"start": start, "end": end}
        sent = {f"typed-{name}": value for name, value in typed.items()}
        return browse(editor).post(f"/tunnels/{tunnel.pk}/ground/labels/", sent)

    assert "may mean 1200 or 1.2" in send("1,200", "1300").text
    assert "cannot be read as a chainage" in send("nan", "1300").text
    assert send("1e999", "1300").status_code == 200
    send("K1+200", "1250,5")
    assert list(tunnel.ground.values_list("start", "end")) == [(1200, 1250.5)]
