"""How a counterpart's process is set up, ordered about and watched."""

import json
import os
import sys
import threading
import time
from pathlib import Path

RECORD_PERIOD = 0.02  # s
settings = json.loads(sys.argv[1])


def open_console(arm):
    """Record `arm.state()` in record.jsonl. Each line of input names a method of `arm` to call,
    and the end of the input ends the process, so that none outlives its test."""

    def record():
        with Path("record.jsonl").open("w", buffering=1) as file:
            while True:
                print(json.dumps({"time": time.monotonic(), **arm.state()}), file=file)
                time.sleep(RECORD_PERIOD)

    def obey():
        for line in sys.stdin:
            method, *arguments = json.loads(line)
            getattr(arm, method)(*arguments)
        os._exit(0)

    for job in (record, obey):
        threading.Thread(target=job, daemon=True).start()
