"""A stand-in model that does what `pathjudge check` asks."""

import io

from PIL import Image

from tests.support.standin import completion, exact_judge


def able(call):
    if "response_format" in call.body:
        return exact_judge(call)
    if call.images:
        red, _, blue = Image.open(io.BytesIO(call.images[0])).getpixel((0, 0))
        return "Red." if red > blue else "Blue."
    if call.body["max_tokens"] < 20:
        return completion("1, 2, 3", "length", served=call.model)
    return completion("Heart", served=call.model, prompt_tokens=20)
