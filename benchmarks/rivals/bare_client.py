"""The floor: the same calls with nothing checked, stored or reported. Prints the correct counts.

bare_client.py CASES URL MODEL...
"""

import asyncio
import base64
import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

import aiohttp

CONCURRENCY = 16


async def main(cases: str, url: str, *models: str) -> None:
    with Path(cases).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    slots = defaultdict(lambda: asyncio.Semaphore(CONCURRENCY))

    async def ask(model: str, content: object) -> str:
        body = {"model": model, "messages": [{"role": "user", "content": content}]}
        async with session.post(f"{url}/chat/completions", json=body) as response:
            return (await response.json())["choices"][0]["message"]["content"]

    async def is_correct(model: str, row: dict[str, str]) -> bool:
        async with slots[model]:
            image = base64.b64encode((Path(cases).parent / row["image"]).read_bytes()).decode()
            picture = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{image}"}}
            answer = await ask(model, [picture, {"type": "text", "text": row["history"]}])
            del image, picture
        async with slots["judge"]:
            reply = await ask("judge", f"Reference: {row['diagnosis']}\nAnswer: {answer}")
        return json.loads(reply)["verdict"] == "correct"

    async def correct(model: str) -> tuple[str, int]:
        return model, sum(await asyncio.gather(*(is_correct(model, row) for row in rows)))

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        print(json.dumps(dict(await asyncio.gather(*map(correct, models)))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
