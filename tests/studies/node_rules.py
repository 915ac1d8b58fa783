"""The `sitecustomize` of a test's Ray nodes. It hides the driver's folder, keeps a log, and makes workers fail."""

import json
import os
import re
import signal
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
RULES = json.loads((HERE / "rules.json").read_text())


def note(what, path):
    with (HERE / "log.jsonl").open("a") as log:
        print(json.dumps([what, path, os.getpid(), os.environ.get("CUDA_VISIBLE_DEVICES")]), file=log)


def watch(event, arguments):
    if event not in ("open", "os.scandir", "os.listdir", "os.mkdir"):
        return
    path = str(arguments[0])
    if path.startswith(RULES["hidden"]):
        note("trespassed", path)
        raise PermissionError(path)
    if event != "open" or "/turncoat-" not in path:
        return
    if path.endswith("metrics.jsonl") and "a" in arguments[1]:
        note("trained", path)
    if re.search(RULES.get("stalls", "^$"), path):
        note("stalled", path)
        time.sleep(600)
    if re.search(RULES.get("dies", "^$"), path) and (HERE / "log.jsonl").read_text().count("died") < RULES["times"]:
        note("died", path)
        os.kill(os.getpid(), signal.SIGKILL)


sys.addaudithook(watch)
if "turncoat" in RULES:
    sys.path.insert(0, RULES["turncoat"])
if RULES.get("bare"):
    sys.modules["turncoat"] = None
