"""Runs `sdk_driver`'s sessions one after another, after one that is not counted. Prints a line of JSON.

python serial_driver.py SDK BASE_URL STATE_FOLDER SESSIONS
"""

import asyncio
import sys

from sdk_driver import SDKS, finish, timed


async def main(sdk, url, state, sessions):
    async def in_turn():
        return [await run(f"s{number}") for number in range(int(sessions))]

    run = await SDKS[sdk](url, state)
    await run("warming")
    finish(await timed(in_turn()))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
