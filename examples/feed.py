"""Play a CSV log into a tunnel as a site gateway would, and print the torque expected of each row.

CUTTERHEAD_URL=... CUTTERHEAD_TOKEN=... python feed.py TUNNEL_ID LOG.csv
"""

import csv
import json
import os
import sys
import time
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def post(path: str, rows: list[dict[str, str]]) -> Any:
    """A batch can safely be sent again, so this tries until the server has answered."""
    request = Request(
        f"{os.environ['CUTTERHEAD_URL']}/api/v1/{path}",
        json.dumps({"rows": rows}).encode(),
        {
            "Authorization": f"Bearer {os.environ['CUTTERHEAD_TOKEN']}",
            "Content-Type": "application/json",
        },
    )
    while True:
        try:
            with urlopen(request, timeout=60) as answer:
                return json.load(answer)
        except HTTPError as error:
            if error.code != 429 and error.code < 502:
                sys.exit(json.load(error)["detail"])
            time.sleep(int(error.headers.get("Retry-After", 5)))
        except OSError as error:
            print(f"No answer ({error}). Trying again.", file=sys.stderr)
            time.sleep(5)


tunnel, log = sys.argv[1:]
with Path(log).open(encoding="utf-8-sig", newline="") as file:
    reader = csv.DictReader(file)
    while batch := list(islice(reader, 10)):
        # Predict first: once the rows are stored, the model knows their torque.
        for each in post(f"tunnels/{tunnel}/torque/predict/", batch)["predictions"]:
            print(f"{each['torque']:.0f} kN·m ({each['low']:.0f} to {each['high']:.0f})")
        post(f"tunnels/{tunnel}/rows/", batch)
