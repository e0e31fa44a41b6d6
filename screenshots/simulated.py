"""A stand-in for training, for the pictures of simulated GPUs. It sleeps and times its sleep.

Usage: simulated.py ITEMS_A_SECOND EPOCHS. On the GPU numbered $SLOW_GPU it takes longer.
"""

import json
import os
import random
import socket
import sys
import time

speed, epochs = float(sys.argv[1]), int(sys.argv[2])
gpu = os.environ["CUDA_VISIBLE_DEVICES"]
chance = random.Random(f"{socket.gethostname()}/{gpu}{speed}")
speed *= chance.uniform(0.98, 1.02)

for epoch in range(1, epochs + 1):
    began = time.monotonic()
    time.sleep(chance.uniform(0.02, 0.05))
    wait = time.monotonic() - began
    heat = min(0.45, max(0, 0.15 * (epoch - 2))) if gpu == os.environ.get("SLOW_GPU") else 0
    time.sleep((1.5 if epoch == 1 else 0.8) * (1 + heat) * chance.uniform(0.985, 1.015))
    seconds = time.monotonic() - began
    items, loss = round(speed * 0.835), 0.6 + 6.3 * 0.87**epoch + chance.uniform(0, 0.1)
    record = {"items": items, "seconds": seconds, "wait": wait, "compute": seconds - wait}
    record |= {"epoch": epoch, "epochs": epochs, "loss": loss, "unit": "img/s"}
    with open(os.environ["BENCHTUI_METRICS"], "a") as metrics:
        print(json.dumps(record), file=metrics)
    print(f"epoch {epoch}/{epochs}  {items / seconds:.0f} img/s  loss {loss:.3f}", flush=True)
