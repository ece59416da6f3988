"""For each line of its input, works for that many milliseconds, and then answers with a line."""

import json
import re
import sys
import time


def encode(number):
    order = {"id": number, "items": [{"name": f"item {i}", "price": i} for i in range(40)]}
    return re.sub(r"\d+", "n", json.dumps(json.loads(json.dumps(order))))


def handle(milliseconds):
    end = time.thread_time() + milliseconds / 1000
    while time.thread_time() < end:
        encode(milliseconds)


def serve():
    for line in sys.stdin:
        handle(int(line))
        print("done", flush=True)


serve()
