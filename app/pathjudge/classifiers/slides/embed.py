"""Embed slides: queue those that are not done, work on them here, and wait for the end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from pathjudge.classifiers.slides.features import read_origin
from pathjudge.classifiers.slides.files import find_slides, fingerprint
from pathjudge.classifiers.slides.job import EmbeddingJob, enqueue_slide
from pathjudge.classifiers.slides.orders import (
    Order,
    cancel_orders,
    folder_mark,
    mark_folder,
    place_orders,
)
from pathjudge.classifiers.slides.ownership import check_replaceable
from pathjudge.classifiers.slides.slide import check_colours
from pathjudge.classifiers.slides.tiling import Embedding, Tiling
from pathjudge.db.database import Database
from pathjudge.db.states import ACTIVE_SLIDE, SlideState
from pathjudge.db.tables import SlideJob
from pathjudge.errors import InputError, Problem
from pathjudge.inference.encoder import Encoder
from pathjudge.inference.encoder_weights import EncoderWeights
from pathjudge.observer import Observer
from pathjudge.render.folder import prepare_folder
from pathjudge.text import plural
from pathjudge.worker.process import Worker
from pathjudge.worker.queues import Queues
from pathjudge.worker.waiting import wait_until

_MOST_ENLARGEMENT = 1.1


@dataclass(frozen=True)
class EmbedOptions:
    slides: Sequence[Path]
    out: Path
    encoder: Encoder
    tiling: Tiling
    mpp: float | None
    batch: int
    fresh: bool
    override_mpp: float | None = None


@dataclass
class Embedded:
    tiles: dict[str, int] = field(default_factory=dict)
    """Of each slide that was embedded now."""
    reused: list[str] = field(default_factory=list)
    failures: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def embed(db: Database, request: EmbedOptions, observer: Observer) -> Embedded:
    slides, others = find_slides(request.slides)
    kinds = ", ".join(sorted({path.suffix or path.name for path in others})[:8])
    passed = f", and passed over {plural(len(others), 'other file')} ({kinds})" if others else ""
    observer.note(f"Found {plural(len(slides), 'slide')}{passed}.")
    if need := request.encoder.unmet_need():
        raise InputError(f"{request.encoder.reported_name} needs {need}.")
    prepare_folder(request.out)
    weights = EncoderWeights(request.encoder)
    tiling = request.tiling.model_copy(
        update={"tile_size": request.tiling.tile_size or weights.size}
    )
    observer.note(f"Embedding with --pooling {weights.encoder.pooling}.")
    embedding = Embedding(encoder=weights.encoder, weights=weights.digest, tiling=tiling)
    result = Embedded()
    with db.read() as session:
        known = select(SlideJob.slide).filter_by(folder=folder_mark(request.out))
        ordered = set(session.scalars(known))
    orders = _orders(request, slides, embedding, ordered, result)
    for job in _work(db, orders, weights, observer) if orders else ():
        if job.state == SlideState.DONE:
            result.tiles[job.slide] = job.tiles
        else:
            cause = job.error or "another command on the same folder cancelled it"
            result.failures.append(Problem(cause, str(slides[job.slide])))
    for name in sorted([*result.tiles, *result.reused]):
        origin = read_origin(request.out / f"{name}.h5")
        if origin and origin.mpp > _MOST_ENLARGEMENT * tiling.tile_mpp:
            message = f"has {origin.mpp:g} µm a pixel, and was enlarged to {tiling.tile_mpp:g}"
            message += ". If that scale is wrong, give --override-mpp" * origin.mpp_is_stated
            result.warnings.append(Problem(message, name))
        if origin and origin.doubt:
            result.warnings.append(Problem(origin.doubt, name))
    return result


def _orders(
    request: EmbedOptions,
    slides: Mapping[str, Path],
    embedding: Embedding,
    ordered: set[str],
    result: Embedded,
) -> list[Order]:
    """For the slides that are not done yet. The rest are noted in ``result``."""
    orders: list[Order] = []
    clashes: list[Problem] = []
    for name, path in slides.items():
        try:
            seen = fingerprint(path)
        except InputError as error:
            result.failures.append(Problem(str(error), str(path)))
            continue
        order = Order(
            path=path,
            fingerprint=seen,
            out=request.out.resolve(),
            embedding=embedding,
            mpp=request.mpp,
            override_mpp=request.override_mpp,
            batch=request.batch,
        )
        try:
            if request.fresh or not _is_done(order):
                check_replaceable(order, was_ordered=name in ordered)
                orders.append(order)
            else:
                _reuse(order, result)
        except InputError as error:
            clashes += error.problems
    if clashes:
        raise InputError(clashes)
    # Should the new attempt fail, old features must not pass for its result.
    for order in orders:
        order.features.unlink(missing_ok=True)
    return orders


def _reuse(order: Order, result: Embedded) -> None:
    """The first release embedded slides in false colours too."""
    try:
        check_colours(order.path)
    except InputError as error:
        message = f"{error}. Do not use {order.features}, which was made from it"
        result.failures.append(Problem(message, str(order.path)))
    else:
        result.reused.append(order.path.stem)


def _is_done(order: Order) -> bool:
    """Raises if features of ours are there that may be worth keeping."""
    try:
        origin = read_origin(order.features)
    except InputError:
        return False
    if origin is None:
        return False
    clash = None
    if differences := origin.embedding.differences(order.embedding):
        clash = f"was made with {'; '.join(differences)}"
    elif origin.fingerprint != order.fingerprint and origin.path != str(order.path):
        clash = f"was made from another slide of that name, {origin.path}"
    if clash:
        raise InputError(f"{clash}. Use another --out, or --fresh", str(order.features))
    # An override outlasts its command, so that the next one on the whole folder does not undo it.
    fallback = None if origin.mpp_is_stated or origin.mpp_is_overridden else order.mpp
    same_scale = (order.override_mpp or fallback) in (None, origin.mpp)
    return same_scale and origin.fingerprint == order.fingerprint


def _work(
    db: Database, orders: Sequence[Order], weights: EncoderWeights, observer: Observer
) -> Sequence[SlideJob]:
    folder = mark_folder(orders[0].out)
    queue, names = orders[0].queue(folder), {order.path.stem for order in orders}

    def ours(session: Session) -> list[SlideJob]:
        jobs = select(SlideJob).options(defer(SlideJob.order)).filter_by(folder=folder)
        return [job for job in session.scalars(jobs.order_by(SlideJob.id)) if job.slide in names]

    def is_over() -> bool:
        with db.read() as session:
            jobs = ours(session)
        active = [job for job in jobs if job.state in ACTIVE_SLIDE and job.queue == queue]
        observer.count({"slides": (len(jobs) - len(active), len(jobs))})
        if running := [job for job in active if job.tiles]:
            done, tiles = sum(job.done for job in running), sum(job.tiles for job in running)
            observer.count({"tiles in hand": (done, tiles)})
        return not active

    with Queues(db) as queues:
        # Before the worker starts, which would otherwise take up a killed command's slides.
        with db.write() as session:
            cancel_orders(session, SlideJob.folder == folder, SlideJob.queue != queue)
            for job in place_orders(session, folder, orders):
                enqueue_slide(session, queues, job)
        try:
            with Worker(
                db, queues, [EmbeddingJob(queue, weights)], is_command=True, grace=0
            ) as worker:
                worker.nudge()
                wait_until(is_over, every=0.25)
        except KeyboardInterrupt:
            with db.write() as session:
                cancel_orders(session, SlideJob.queue == queue)
            raise
    with db.read() as session:
        return ours(session)
