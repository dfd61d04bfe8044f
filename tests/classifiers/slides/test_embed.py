import asyncio
import shutil

import h5py
import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from pathjudge.classifiers.slides import extraction as embedding
from pathjudge.classifiers.slides.files import fingerprint
from pathjudge.classifiers.slides.job import EmbeddingJob, enqueue_slide
from pathjudge.classifiers.slides.orders import MARK, Order, mark_folder, place_orders
from pathjudge.classifiers.slides.report import cautions
from pathjudge.classifiers.slides.study import Sources, read_study
from pathjudge.classifiers.slides.tiling import Embedding, Tiling
from pathjudge.db.database import Database
from pathjudge.db.tables import SlideJob
from pathjudge.inference.encoder import parse_encoder
from pathjudge.inference.encoder_weights import EncoderWeights
from pathjudge.jobs import every_job
from pathjudge.settings import load_settings
from pathjudge.tabular.reader import TableOptions
from pathjudge.worker.process import Worker
from pathjudge.worker.queues import Queues
from pathjudge.worker.shift import Shift, Tools
from tests.support.lab import wait_for
from tests.support.slides import (
    PURPLE,
    block,
    painted,
    read_rows,
    write_aperio,
    write_features,
    write_jpeg_slide,
    write_rows,
    write_slide,
)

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
        MARK,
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


def test_a_doubtful_scale_is_warned_of_and_can_be_overridden(lab, encoder):
    slides, pixels = lab.folder / "slides", painted(TISSUE)
    write_slide(slides / "small.tif", pixels, 0.05)
    write_slide(slides / "large.tif", painted(block([0], [0]), side=640, shape=(1, 2)), 0.05)
    write_aperio(slides / "odd.svs", pixels, 0.5, objective=2)
    write_aperio(slides / "right.svs", pixels, 0.5, objective=20)
    first = embed(lab, encoder, "--mpp=0.5")
    assert "--saturation. It states 0.05 µm a pixel, which is finer than" in first.stderr
    assert "Warning: large: states 0.05 µm a pixel" in first.stderr
    assert "Warning: odd: states 0.5 µm a pixel, which does not fit its 2× obj" in first.stderr
    assert "right" not in first.stderr

    two = slides / "small.tif", slides / "large.tif", "--out", lab.folder / "features"
    how = "--encoder", encoder, "--min-tissue=0.5", "--override-mpp=0.5"
    assert lab.run("slides", "embed", *two, *how).status == 0
    assert len(stored(lab, "large")[1]) == 100
    assert stored(lab, "small")[0] == pytest.approx(stored(lab, "right")[0])
    again = embed(lab, encoder, "--mpp=1")
    assert "4 done before" in again.stdout
    assert "0.05" not in again.stderr

    rows = [[name, name, len(name) > 3] for name in ("small", "large", "odd", "right")]
    labels = write_rows(lab.folder / "labels.csv", "case_id,slide_id,label", rows)
    study = read_study(Sources(labels, two[-1], TableOptions()), folds=2, seed=0, memory=0)
    assert "1 slide may have been cut at a wrong scale: odd." in " ".join(cautions(study))


@pytest.mark.parametrize("more", [[], ["--fresh"]])
def test_files_of_others_are_never_replaced(lab, encoder, more):
    out = lab.folder / "features"
    for name in "clam", "unreadable", "link", "picture":
        write_slide(lab.folder / f"slides/{name}.tif", painted(TISSUE))
    write_features(out / "clam.h5", np.ones((2, 2)))
    (out / "unreadable.h5").write_text("notes")
    (out / "link.h5").symlink_to("unmounted")
    (out / "thumbnails").mkdir()
    Image.new("RGB", (8, 8)).save(out / "thumbnails/picture.jpg", quality=85)

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in out.rglob("*")}

    before, done = contents(), embed(lab, encoder, *more)
    assert (done.status, contents()) == (1, before)
    for name in "clam.h5", "unreadable.h5", "link.h5", "picture.jpg":
        assert f"{name}: is not as pathjudge wrote it" in done.stderr


def test_features_in_false_colours_do_not_pass_for_done(lab, encoder, monkeypatch):
    (lab.folder / "slides").mkdir()
    write_jpeg_slide(lab.folder / "slides/a.ome.tif", painted(TISSUE), tag="RGB")
    with monkeypatch.context() as as_first_released:
        as_first_released.setattr(
            "pathjudge.classifiers.slides.slide._hides_ycbcr", lambda _: False
        )
        assert embed(lab, encoder, "--mpp=0.5").status == 0
    again = embed(lab, encoder)
    assert again.status == 1
    assert "false colours" in again.stderr
    assert "a.ome.h5, which was made from it" in again.stderr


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
            Order(path=path, fingerprint=fingerprint(path), mpp=None, batch=32, **how)
            for path in paths
        ]
        with db.write() as session:
            placed = place_orders(session, mark_folder(out), orders)
            for job in placed:
                enqueue_slide(session, queues, job)
        return placed

    return place


def take_turn(db, queues, job):
    asyncio.run(Shift(Tools(db, queues), EmbeddingJob(), job.id).run(job.turn))


def states(db):
    with db.read() as session:
        return {job.slide: (job.state, job.turn) for job in session.scalars(select(SlideJob))}


def test_a_standing_worker_takes_only_what_it_can_reach(db, queues, order, lab):
    order("a", "b")
    order("elsewhere", out="same name")
    (lab.folder / "same name" / MARK).write_text("another machine's")
    order("absent", out="third")
    (lab.folder / "slides/absent.tif").unlink()
    order("other weights", "its neighbour", weights="0", out="fourth")
    expected = dict.fromkeys(["a", "b"], ("done", 1)) | {"other weights": ("queued", 2)}
    expected |= dict.fromkeys(["elsewhere", "absent", "its neighbour"], ("queued", 1))
    with Worker(db, queues, every_job(), grace=0):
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
            assert EmbeddingJob().take(session, [job.id], job.turn)

    monkeypatch.setattr(embedding, "embed_slide", overtaken)
    take_turn(db, queues, job)
    assert states(db) == {"a": ("running", 1)}
    assert not list((lab.folder / "features").rglob("*a.*"))


@ON_SQLITE
@pytest.mark.parametrize("name", ["a.h5", "thumbnails/a.jpg"])
def test_a_file_that_came_while_its_slide_waited_is_kept(db, queues, order, lab, name):
    [job], path = order("a"), lab.folder / "features" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    take_turn(db, queues, job)
    assert (states(db), path.read_text()) == ({"a": ("failed", 1)}, "mine")


@ON_SQLITE
def test_a_slide_that_kills_its_workers_is_given_up(db, queues, order, monkeypatch):
    [job], tries = order("a"), []

    def die(*_, **__):
        tries.append(job.slide)
        raise SystemExit

    monkeypatch.setattr(embedding, "embed_slide", die)
    # A process that is killed cannot take its death back.
    monkeypatch.setattr(Shift, "_survived", lambda _: None)
    for _ in range(3):
        with pytest.raises(SystemExit):
            take_turn(db, queues, job)
    take_turn(db, queues, job)
    assert (states(db), len(tries)) == ({"a": ("failed", 1)}, 3)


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
        (["--override-mpp=0"], 2, "--override-mpp must be"),
        (["--pooling=max"], 2, "--pooling is one of"),
        (["--min-tissue=25"], 2, "--min-tissue"),
    ],
)
def test_options_that_cannot_work(lab, encoder, arguments, status, told):
    write_slide(lab.folder / "slides/a.tif", painted({}))
    done = embed(lab, encoder, *arguments)
    assert done.status == status
    assert told in done.stderr
