"""Embed one slide."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from pathjudge.classifiers.ahead import READERS, ahead
from pathjudge.classifiers.slides.bags import Features
from pathjudge.classifiers.slides.features import write_features
from pathjudge.classifiers.slides.orders import Order
from pathjudge.classifiers.slides.ownership import save_thumbnail
from pathjudge.classifiers.slides.slide import open_slide
from pathjudge.classifiers.slides.tiling import Origin
from pathjudge.classifiers.slides.tissue import find_tissue, outlined
from pathjudge.errors import InputError
from pathjudge.inference.encoder_weights import EncoderWeights


def embed_slide(
    order: Order,
    weights: EncoderWeights,
    *,
    features: Path,
    thumbnail: Path,
    progress: Callable[[int, int], None],
) -> None:
    """``progress`` may raise, to stop the work."""
    tiling, batch = order.embedding.tiling, order.batch
    with open_slide(order.path) as slide:
        stated = None if order.override_mpp else slide.stated_mpp()
        if (mpp := order.override_mpp or stated or order.mpp) is None:
            raise InputError("it does not state its µm per pixel. Give that with --mpp")
        origin = Origin(
            embedding=order.embedding,
            path=str(order.path),
            fingerprint=order.fingerprint,
            mpp=mpp,
            mpp_is_stated=stated is not None,
            mpp_is_overridden=order.override_mpp is not None,
            objective=slide.objective(),
        )
        side = max(1, round((tiling.tile_size or weights.size) * tiling.tile_mpp / mpp))
        tissue = find_tissue(slide, side, saturation=tiling.saturation, least=tiling.min_tissue)
        save_thumbnail(outlined(slide, tissue), thumbnail)
        coords = tissue.coords
        if not len(coords):
            raise InputError(
                "no tile holds tissue. See its thumbnail; for a pale stain, lower --saturation"
                + (f". It {origin.doubt}" if origin.doubt else "")
            )

        def read(start: int) -> Any:
            corners = coords[start : start + batch].tolist()
            return weights.prepare([slide.tile(x, y, side, weights.size) for x, y in corners])

        def encoded(batches: Iterator[Any]) -> Iterator[Features]:
            for number, inputs in enumerate(batches):
                progress(number * batch, len(coords))
                if not np.isfinite(found := weights.encode(inputs)).all():
                    raise InputError("the encoder gave features that are not finite")
                yield found
            progress(len(coords), len(coords))

        starts, readers = range(0, len(coords), batch), 1 if weights.is_on_cpu else READERS
        # The readers must have stopped before the slide is closed.
        with closing(ahead(read, starts, by=readers, readers=readers)) as batches:
            write_features(features, encoded(batches), coords, side, origin)
