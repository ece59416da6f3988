"""Sampled profiles of a made-up service, in which a test knows what changed."""

import random
from collections import Counter

NOON = 1_735_732_800_000  # 2025-01-01 12:00:00 UTC, in milliseconds
MINUTE = 60_000
UPLOAD_MS = 10_000

# In samples of one upload.
COSTS = {
    "main;serve;search;rank;compare": 200,
    "main;serve;search;rank": 50,
    "main;serve;search;render;escape": 100,
    "main;serve;checkout;render;escape": 100,
    "main;serve;checkout;parse": 100,
    "main;serve;checkout;price": 150,
    "main;serve;login;hash": 200,
    "main;serve": 50,
    "main;collect": 50,
}


def times(factor, costs=COSTS):
    return {stack: factor * cost for stack, cost in costs.items()}


def sample(dice, costs):
    """Returns folded text, as a profiler that sampled at random moments would give."""
    count = round(sum(costs.values()) * dice.uniform(0.95, 1.05))
    drawn = Counter(dice.choices(list(costs), list(costs.values()), k=count))
    return "".join(f"{stack} {value}\n" for stack, value in drawn.items())


def upload(server, name, minutes, costs=COSTS):
    """Sends a profile for every 10 seconds between two minutes after noon."""
    dice = random.Random(f"{name} {minutes}")
    start, end = (NOON + round(minute * MINUTE) for minute in minutes)
    for time in range(start, end, UPLOAD_MS):
        server.ingest(name, sample(dice, costs), start=time, until=time + UPLOAD_MS)


def upload_slow_deploy(server):
    """At 12:05 the shop goes from 1.4 to 1.5, whose price() is slow in one of three regions."""
    for region in "eu", "us", "asia":
        slow = {"main;serve;checkout;price": 450} if region == "eu" else {}
        upload(server, f"shop{{region={region},version=1.4}}", (0, 5))
        upload(server, f"shop{{region={region},version=1.5}}", (5, 10), COSTS | slow)
