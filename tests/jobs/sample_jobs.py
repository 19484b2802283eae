"""The job that the tests run. Workers import it by name."""

import json
import os
import signal
import time
from pathlib import Path


def work(context, arguments):
    """Sum a row. Files in the folder `signals` tell the test what has started, and tell the job how to misbehave."""
    signals, name = Path(arguments["signals"]), arguments["name"]
    (signals / f"started-{name}-{time.time_ns()}").write_text(f"{os.getpid()} {os.getppid()}")
    while (signals / f"hold-{name}").exists():
        time.sleep(0.02)
    if (signals / f"raise-{name}").exists():
        raise ArithmeticError("first line\nsecond line")
    if (signals / f"die-{name}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    print("noise on standard output")
    numbers = context.arrays["numbers"]
    return {"sum.bin": (numbers @ numbers[arguments["row"]]).tobytes()}


def look(context, arguments):
    context.memo.setdefault("groups", []).append(arguments)
    seen = {
        "groups": context.memo["groups"],
        "device": context.device,
        "threads": os.environ["OMP_NUM_THREADS"],
        "visible": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "writable": [array.flags.writeable for array in context.arrays.values()],
        "file": __file__,
    }
    return {"seen.json": json.dumps(seen).encode()}


def echo(context, arguments):
    return arguments
