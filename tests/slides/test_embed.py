import asyncio
import shutil

import h5py
import numpy as np
import pytest
from sqlalchemy import select

from pathjudge.db.database import Database
from pathjudge.db.tables import SlideJob
from pathjudge.inference.encoder import parse_encoder
from pathjudge.inference.encoder_weights import EncoderWeights
from pathjudge.settings import load_settings
from pathjudge.slides import embedding, jobs
from pathjudge.slides.files import fingerprint
from pathjudge.slides.tiling import Embedding, Tiling
from pathjudge.worker.process import Worker
from pathjudge.worker.queues import Queues
from pathjudge.worker.slides import SlideDesk
from tests.support.lab import wait_for
from tests.support.slides import PURPLE, block, painted, read_rows, write_rows, write_slide

ON_SQLITE = pytest.mark.parametrize("each_database", ["sqlite"], indirect=True)
TISSUE = block([2, 3, 4, 5], [2, 3])


def embed(lab, encoder, *more):
    folders = lab.folder / "slides", "--out", lab.folder / "features"
    return lab.run("slides", "embed", *folders, "--encoder", encoder, "--min-tissue=0.5", *more)


def stored(lab, name):
    with h5py.File(lab.folder / f"features/{name}.h5") as file:
        return file["features"][:], file["coords"][:].tolist()


def test_broken_slides_are_named_and_the_rest_go_on(lab, encoder):
    slides, pixels = lab.folder / "slides", painted(TISSUE | {(5, 2): PURPLE})
    whole = write_slide(slides / "good.tif", pixels).read_bytes()
    write_slide(slides / "fine.tif", pixels.repeat(2, 0).repeat(2, 1), 0.25, levels=(1, 2))
    write_slide(slides / "unstated.tif", pixels, None)
    write_slide(slides / "blank.tif", painted({}))
    (slides / "short.svs").write_bytes(whole[:100])
    (slides / "damaged.tif").write_bytes(whole[:2000] + bytes(60_000) + whole[62_000:])

    done = embed(lab, encoder, "--batch=3")
    assert done.status == 3, done.text
    for told in (
        "unstated.tif: it does not state its µm per pixel",
        "blank.tif: no tile holds tissue",
        "short.svs: OpenSlide does not know its format",
        "damaged.tif: it is damaged",
    ):
        assert told in done.stderr
    files = {path.name for path in (lab.folder / "features").rglob("*.*")}
    assert files >= {"good.jpg", "blank.jpg"}
    assert {name for name in files if not name.endswith(".jpg")} == {
        "good.h5",
        "fine.h5",
        jobs.MARK,
    }
    features, coords = stored(lab, "good")
    assert coords == [[64 * x, 64 * y] for y in (2, 3) for x in (2, 3, 4, 5)]
    assert np.linalg.norm(features - features.mean(axis=0), axis=1).argmax() == 3
    # The same tissue, scanned twice as finely.
    assert stored(lab, "fine")[1] == (2 * np.array(coords)).tolist()
    assert stored(lab, "fine")[0] == pytest.approx(features, abs=1e-4)

    for name in "blank.tif", "short.svs", "damaged.tif":
        (slides / name).unlink()
    write_slide(slides / "good.tif", painted({(1, 1): PURPLE}))
    again = embed(lab, encoder, "--mpp=1")
    assert again.status == 0, again.text
    assert "Embedded 2 slides (33 tiles); 1 done before" in again.stdout
    assert "unstated: has 1 µm a pixel, and was enlarged" in again.stderr
    assert stored(lab, "good")[1] == [[64, 64]]

    other = embed(lab, encoder, "--tile-mpp=1")
    assert other.status == 1
    assert "was made with --tile-mpp 0.5, not 1.0. Use another --out, or --fresh" in other.stderr


def test_from_slides_to_heat_maps_and_new_slides(lab, encoder):
    rows, folder = [], lab.folder
    for number in range(9):
        cells = TISSUE | ({(2 + number % 4, 2): PURPLE} if number % 2 == 0 else {})
        write_slide(folder / f"slides/s{number}.tif", painted(cells, seed=number))
        rows.append([f"p{number}", f"s{number}.tif", ["tumour", "normal"][number % 2]])
    assert embed(lab, encoder).status == 0
    (folder / "slides").rename(folder / "moved")
    shutil.copy(folder / "moved/s0.tif", folder / "moved/s1.tif")
    labels = write_rows(folder / "labels.csv", "case_id,slide_id,label", rows[:8])
    where = "--features", folder / "features", "--slides", folder / "moved"
    done = lab.run(
        "slides",
        "train",
        labels,
        *where,
        "--out",
        lab.out,
        "--folds=2",
        "--epochs=20",
    )
    assert done.status == 0, done.text
    assert done.report["metrics"]["macro_f1"]["value"] == 1
    assert "s1.tif is not the file that was embedded" in " ".join(done.report["warnings"])
    assert len(list(lab.out.glob("heatmaps/labels-attention/*.jpg"))) == 7
    assert (lab.out / "report.html").read_text().count("data:image/jpeg") == 2

    model, new = lab.out / "models/labels-attention.safetensors", folder / "new"
    predicted = lab.run("slides", "predict", model, *where, "--out", new)
    assert predicted.status == 0, predicted.text
    *old, last = read_rows(new / "predictions.csv")
    assert (last["id"], last["prediction"], last["trained_on"]) == ("s8", "tumour", "no")
    assert {row["trained_on"] for row in old} == {"yes"}
    assert (new / "heatmaps/labels-attention/s8.jpg").is_file()

    (folder / "moved").rename(folder / "slides")
    (folder / "features/s8.h5").unlink()
    one = folder / "slides/s8.tif", "--out", folder / "features", "--tile-mpp=1"
    assert lab.run("slides", "embed", *one, "--encoder", encoder).status == 0
    mixed = lab.run("slides", "predict", model, *where[:2], "--out", new)
    assert (
        "s8.h5: was not embedded like the model's slides: --tile-mpp 1.0, not 0.5" in mixed.stderr
    )


@pytest.fixture
def queues(db):
    with Queues(db) as opened:
        yield opened


@pytest.fixture
def order(db, queues, lab, encoder):
    """Queues slides as a command does, and leaves them to others."""
    chosen = parse_encoder(encoder, {}, half=False)
    digest, tiling = EncoderWeights(chosen).digest, Tiling(tile_size=64, min_tissue=0.5)

    def place(*names, weights=digest, out="features"):
        (out := lab.folder / out).mkdir(exist_ok=True)
        how = {"embedding": Embedding(encoder=chosen, weights=weights, tiling=tiling), "out": out}
        paths = [write_slide(lab.folder / f"slides/{name}.tif", painted(TISSUE)) for name in names]
        orders = [
            jobs.Order(path=path, fingerprint=fingerprint(path), mpp=None, batch=32, **how)
            for path in paths
        ]
        with db.write() as session:
            placed = jobs.place_orders(session, jobs.mark_folder(out), orders)
            for job in placed:
                queues.enqueue_slide(session, job)
        return placed

    return place


def states(db):
    with db.read() as session:
        return {job.slide: (job.state, job.turn) for job in session.scalars(select(SlideJob))}


def test_a_standing_worker_takes_only_what_it_can_reach(db, queues, order, lab):
    order("a", "b")
    order("elsewhere", out="same name")
    (lab.folder / "same name" / jobs.MARK).write_text("another machine's")
    order("absent", out="third")
    (lab.folder / "slides/absent.tif").unlink()
    order("other weights", "its neighbour", weights="0", out="fourth")
    expected = dict.fromkeys(["a", "b"], ("done", 1)) | {"other weights": ("queued", 2)}
    expected |= dict.fromkeys(["elsewhere", "absent", "its neighbour"], ("queued", 1))
    with Worker(db, queues, grace=0):
        wait_for(lambda: states(db) == expected)
    assert len(stored(lab, "b")[0]) == len(TISSUE)


@ON_SQLITE
def test_a_killed_command_resumes(db, lab, encoder):
    for number in range(5):
        write_slide(
            lab.folder / f"slides/s{number}.tif", painted(block(range(8), range(6)), seed=number)
        )
    folders = lab.folder / "slides", "--out", (out := lab.folder / "features")
    process = lab.spawn(
        "slides", "embed", *folders, "--encoder", encoder, "--min-tissue=0.5", "--batch=1"
    )
    wait_for(lambda: (out / "s0.h5").exists() and list(out.glob(".s*.h5.*")), 120)
    process.kill()
    process.wait()
    before = {path: path.stat().st_mtime_ns for path in out.glob("s*.h5")}
    done = embed(lab, encoder, "--batch=1")
    assert done.status == 0, done.text
    assert f"{len(before)} done before" in done.stdout
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert [len(stored(lab, f"s{number}")[0]) for number in range(5)] == [48] * 5
    assert not list(out.rglob(".s*"))


@ON_SQLITE
def test_a_worker_that_was_taken_for_dead_delivers_nothing(db, queues, order, lab, monkeypatch):
    [job], embed_slide = order("a"), embedding.embed_slide

    def overtaken(*arguments, **more):
        embed_slide(*arguments, **more)
        with db.write() as session:
            assert jobs.claim_job(session, job.id, job.turn)

    monkeypatch.setattr(embedding, "embed_slide", overtaken)
    asyncio.run(SlideDesk(db, queues, is_command=False).turn(job.id, job.turn))
    assert states(db) == {"a": ("running", 1)}
    assert not list((lab.folder / "features").rglob("*a.*"))


@ON_SQLITE
def test_a_slide_that_kills_its_workers_is_given_up(db, order):
    [job] = order("a")
    with db.write() as session:
        claims = [bool(jobs.claim_job(session, job.id, job.turn)) for _ in range(4)]
    assert claims == [True, True, True, False]
    assert states(db) == {"a": ("failed", 1)}


@ON_SQLITE
def test_a_restored_database_embeds_nothing_unasked(order, lab, monkeypatch):
    order("a")
    monkeypatch.setenv("PATHJUDGE_HOME", str(lab.folder / "another home"))
    assert lab.run("restore", lab.folder / "home/pathjudge.db").status == 0
    with Database(load_settings()) as restored:
        assert states(restored) == {"a": ("cancelled", 1)}


@pytest.mark.parametrize(
    ("arguments", "status", "told"),
    [
        (["--encoder=dinov2"], 1, "Write hf:REPO_OR_FOLDER"),
        (["--encoder=hf:./absent"], 1, "needs the folder"),
        (["--mpp=nan"], 2, "--mpp must be"),
        (["--min-tissue=25"], 2, "--min-tissue"),
    ],
)
def test_options_that_cannot_work(lab, encoder, arguments, status, told):
    write_slide(lab.folder / "slides/a.tif", painted({}))
    done = embed(lab, encoder, *arguments)
    assert done.status == status
    assert told in done.stderr
