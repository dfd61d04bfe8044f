import h5py
import numpy as np
import pytest
from PIL import Image

from pathjudge.classifiers.slides.features import (
    describe,
    find_features,
    read_features,
    read_places,
)
from pathjudge.classifiers.slides.files import find_slides
from pathjudge.classifiers.slides.heat_map import backdrop, heat_map
from pathjudge.classifiers.slides.slide import open_slide
from pathjudge.classifiers.slides.tissue import find_tissue
from pathjudge.errors import InputError
from tests.support.lab import public_data
from tests.support.slides import (
    PINK,
    PURPLE,
    block,
    painted,
    write_features,
    write_jpeg_slide,
    write_slide,
)


def tiles_of(path, side=64):
    with open_slide(path) as slide:
        coords = find_tissue(slide, side, saturation=0.06, least=0.4).coords
    return {(x // side, y // side) for x, y in coords.tolist()}


PALE = (240, 218, 232)


@pytest.mark.parametrize(
    ("tissue", "others", "glass"),
    [
        pytest.param(block([1, 2, 3], [4]), {}, (242, 242, 242), id="x comes first"),
        pytest.param(block(range(8), range(6)), {}, PINK, id="all tissue"),
        pytest.param({(1, 1): PURPLE, (2, 1): PALE}, {}, (242, 242, 242), id="pale beside dark"),
        pytest.param({(1, 1): PINK}, {}, (240, 232, 216), id="yellow glass"),
        pytest.param(
            {(1, 1): PINK}, {(5, 5): (6, 2, 8), (5, 2): (150,) * 3}, (255,) * 3, id="dirt"
        ),
        pytest.param({}, {}, (235, 232, 238), id="blank"),
    ],
)
def test_the_tiles_are_those_with_tissue(tmp_path, tissue, others, glass):
    path = write_slide(tmp_path / "a.tif", painted(tissue | others, glass=glass))
    assert tiles_of(path) == set(tissue)


@pytest.mark.parametrize("levels", [(1,), (1, 2, 4)])
def test_a_tile_shows_its_own_square_at_any_level(tmp_path, levels):
    pixels = painted({(2, 1): PURPLE, (3, 1): PINK}, side=128)
    with open_slide(write_slide(tmp_path / "a.tif", pixels, levels=levels)) as slide:
        tile = np.asarray(slide.tile(256, 128, 256, 64)).astype(int)
        beyond = np.asarray(slide.tile(1000, 0, 64, 64))
    assert np.abs(tile[:29, :29] - PURPLE).max() < 8
    assert np.abs(tile[:29, 35:] - PINK).max() < 8
    assert tile[35:].min() > 230
    assert (beyond[:, 30:] == 255).all()


def test_an_overview_has_no_seams_between_its_blocks(tmp_path):
    pixels = np.broadcast_to((np.arange(4500) // 18).astype(np.uint8)[None, :, None], (90, 4500, 3))
    with open_slide(write_slide(tmp_path / "a.tif", pixels.copy(), levels=[1])) as slide:
        found = slide.overview((0, 0, 4500, 90), 7.3)
    whole = Image.fromarray(pixels).resize(found.size, Image.Resampling.BOX)
    assert np.abs(np.asarray(found).astype(int) - np.asarray(whole)).max() <= 1


def test_a_printers_resolution_is_not_taken_for_a_scanners(tmp_path):
    for mpp in 0.25, None:
        with open_slide(write_slide(tmp_path / f"{mpp}.tif", painted({}), mpp)) as slide:
            assert slide.stated_mpp() == mpp


@pytest.mark.parametrize(
    "jpeg", [{"subsampling": 0}, {"subsampling": 2}, {"subsampling": 2, "jfif": False}]
)
def test_a_slide_that_would_be_read_in_false_colours_is_refused(tmp_path, jpeg):
    path = write_jpeg_slide(tmp_path / "a.ome.tif", painted({(0, 0): PINK}), tag="RGB", **jpeg)
    with pytest.raises(InputError, match="YCbCr under a tag that says RGB"), open_slide(path):
        pass


@pytest.mark.parametrize("jpeg", [{"tag": "YCBCR"}, {"tag": "RGB", "keep_rgb": True}])
def test_jpeg_tiles_under_a_true_tag_keep_their_colours(tmp_path, jpeg):
    with open_slide(write_jpeg_slide(tmp_path / "a.tif", painted({(0, 0): PINK}), **jpeg)) as slide:
        assert np.mean(slide.tile(0, 0, 48, 48), axis=(0, 1)) == pytest.approx(PINK, abs=3)


def test_a_real_slide():
    path = public_data("data/slides/CMU-1-Small-Region.svs")
    with open_slide(path) as slide:
        assert slide.stated_mpp() == 0.499
    tiles = tiles_of(path, 224)
    assert {(5, 4), (4, 9), (4, 12)} <= tiles
    assert not {(1, 1), (1, 10), (8, 1)} & tiles


def test_finding_slides(tmp_path):
    for name in "a.SVS", "._a.SVS", "more/b.1.ndpi", "notes.txt":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "more/loop").symlink_to(tmp_path)
    slides, others = find_slides([tmp_path])
    assert (list(slides), others) == (["a", "b.1"], [tmp_path / "notes.txt"])
    (tmp_path / "more/A.tif").touch()
    with pytest.raises(InputError, match="same id"):
        find_slides([tmp_path])


def test_clams_and_tridents_files(tmp_path):
    features, coords = np.arange(8).reshape(4, 2), [(7, 3), (519, 3), (2055, 3), (7, 515)]
    clam = write_features(tmp_path / "h5_files/A.h5", features.astype("f2"), coords)
    (tmp_path / "patches").mkdir()
    with h5py.File(tmp_path / "patches/A.h5", "w") as file:
        file["coords"] = coords
    assert find_features(tmp_path) == {"a": [clam]}
    assert read_features(clam).tolist() == features.tolist()
    assert read_places(clam, 4)[1] == 512
    trident = write_features(tmp_path / "b.h5", features[None], [coords], patch_size_level0=1024)
    assert read_features(trident).shape == (4, 2)
    assert read_places(trident, 4)[1] == 1024


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ([[1.0], [np.nan]], "tile 2 has a feature that is not finite"),
        ([[1e300]], "tile 1 has a feature that is not finite"),
        (np.empty((0, 4)), "not tiles × features"),
        (np.ones((2, 3, 4)), "not tiles × features"),
        ([b"text"], "no array of numbers"),
    ],
)
def test_features_that_cannot_be_used(tmp_path, features, cause):
    with pytest.raises(InputError, match=f"a.h5: .*{cause}"):
        read_features(write_features(tmp_path / "a.h5", features))


def test_a_heat_map_is_brightest_on_the_tile_with_most_attention(tmp_path):
    slide = write_slide(tmp_path / "a.tif", painted(block([2, 3, 4], [1, 2])))
    coords = [(64 * x, 64 * y) for y in (1, 2) for x in (2, 3, 4)]
    path = write_features(tmp_path / "a.h5", np.ones((6, 2)), coords)
    back = backdrop(slide, describe(path, read_features(path)))

    def greens(attention):
        picture = np.asarray(heat_map(back, np.array(attention)))
        overlay = picture[:, -back.picture.width :, 1].astype(int)
        return [overlay[64 * y, 64 * x] for y in (1, 2) for x in (1, 2, 3)]

    focused = greens([0.02, 0.02, 0.9, 0.02, 0.02, 0.02])
    assert focused[2] > max(focused[:2] + focused[3:]) + 100
    assert np.ptp(greens([0.166, 0.167, 0.168, 0.166, 0.166, 0.167])) < 8
