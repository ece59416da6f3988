"""Profiles two tagged tasks into a server: shop.py [URL]"""

import asyncio
import sys
import time

import pyrometer


def work(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))


async def search() -> None:
    with pyrometer.tag_wrapper({"route": "search"}):
        for _ in range(200):
            work(0.001)
            await asyncio.sleep(0)


async def checkout() -> None:
    with pyrometer.tag_wrapper({"route": "checkout"}):
        for _ in range(200):
            work(0.003)
            await asyncio.sleep(0)


async def main() -> None:
    await asyncio.gather(search(), checkout())


if __name__ == "__main__":
    url = sys.argv[1] if sys.argv[1:] else "http://localhost:4040"
    pyrometer.configure(application_name="python-shop", server_address=url, sample_rate=1000)
    asyncio.run(main())  # the last profile is sent at exit
