"""Folders, tables, presets, captions and the tests' names."""

import csv
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pathjudge.classifiers.patches.alterations import alteration
from pathjudge.classifiers.patches.captions import choose_captions
from pathjudge.classifiers.patches.dataset import read_dataset
from pathjudge.classifiers.patches.presets import PRESETS
from pathjudge.classifiers.patches.robustness import parse_changes
from pathjudge.classifiers.patches.typos import misspelt
from pathjudge.diagnosis.demo.evaluation import SAMPLE
from pathjudge.errors import InputError
from pathjudge.tabular.reader import TableOptions
from tests.support.lab import public_data

SKIN = SAMPLE.with_name("skin-1.jpg")


def read(source, preset=None, **more):
    return read_dataset(source, preset=preset, options=TableOptions(), **more)


def touched(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def test_every_name_of_breakhis(tmp_path, monkeypatch):
    index = public_data("data/patches/breakhis-index.csv")
    rows = {row["file"]: row for row in csv.DictReader(index.read_text().splitlines())}
    monkeypatch.setattr("pathjudge.classifiers.patches.dataset._walk", lambda root: iter(rows))
    subtypes, groups = read(tmp_path), read(tmp_path, "breakhis-binary")
    assert len(subtypes.patches) == 7909
    for patch, coarse in zip(subtypes.patches, groups.patches, strict=True):
        row = rows[patch.id]
        assert subtypes.preset.classes[patch.code][0] == row["subtype"].replace("_", " ")
        assert groups.preset.classes[coarse.code][0].startswith(row["group"])
        assert patch.patient == coarse.patient == row["patient_folder"]
        assert patch.attributes == (("magnification", row["magnification"] + "×"),)


@pytest.mark.parametrize(
    ("path", "preset", "code", "patient", "group"),
    [
        ("NORM/NORM-TCGA-CLTVRFTD.png", "crc-100k", "NORM", None, None),
        ("03_COMPLEX/a.tif_Row_1_Col_151.tif", "kather-2016", "COMPLEX", None, None),
        ("a/40X/SOB_M_MC-14-19979C-40-008.png", "breakhis", "MC", "SOB_M_MC_14-19979C", "40×"),
        ("Grade 1/01_BC_G1_9057_40x_2.JPG", "databiox", "G1", "9057", "40×"),
        ("GasHisSDB/160/Abnormal/1.png", "gashissdb", "Abnormal", None, "160 pixels"),
        ("10253/0/10253_idx5_x1351_y1101_class0.png", "breast-idc", "0", "10253", None),
        ("lung_image_sets/lung_n/lungn378.jpeg", "lc25000-lung", "n", None, None),
    ],
)
def test_published_layouts_are_recognised(tmp_path, path, preset, code, patient, group):
    dataset = read(touched(tmp_path, path))
    [patch] = dataset.patches
    assert (dataset.preset.name, patch.code, patch.patient) == (preset, code, patient)
    assert [value for _, value in patch.attributes] == [group] * bool(group)
    assert len(choose_captions(list(PRESETS[preset].classes), PRESETS[preset]).wordings()) == 8


def test_a_users_own_folders_outrank_published_names(tmp_path):
    names = ["blurred/SOB_B_A-14-1-40-001.png", "sharp/SOB_B_A-14-1-40-002.png"]
    dataset = read(touched(tmp_path / "own", *names))
    assert (dataset.preset, dataset.codes()) == (None, ["blurred", "sharp"])
    assert "--preset breakhis" in str(dataset.warnings[0])
    assert read(touched(tmp_path / "plain", "Normal/1.png", "Abnormal/1.png")).preset is None
    names = ["b/SOB_B_A-14-1-40-001.png", "b/SOB_B_F-14-2-40-001.png", "m/SOB_M_DC-14-3-40-001.png"]
    assert read(touched(tmp_path / "two", *names)).preset.name == "breakhis-binary"


def test_what_is_left_out_is_named(tmp_path):
    names = [
        "l/lung_n/lungn1.jpeg",
        "c/colon_n/colonn1.jpeg",
        "l/x.gif",
        "l/._a.png",
        "l/Thumbs.db",
    ]
    (touched(tmp_path, *names) / "l/loop").symlink_to(tmp_path)
    dataset = read(tmp_path)
    assert [patch.id for patch in dataset.patches] == names[:1]
    assert [each.message.rpartition(": ")[2] for each in dataset.warnings] == [names[2], names[1]]


@pytest.mark.parametrize(
    ("names", "preset", "message"),
    [
        (["a/1.png", "2.png"], None, "no class's folder, such as 2.png"),
        (["train/a/1.png", "test/a/1.png"], None, "splits, not classes"),
        (["a/1.png"], "breakhis", "a/1.png: not named as in breakhis"),
        (["a/1.txt"], None, "holds no JPEG"),
        (["a/1.png"], "crc", "no preset 'crc'"),
    ],
)
def test_folders_that_cannot_be_read(tmp_path, names, preset, message):
    with pytest.raises(InputError, match=message):
        read(touched(tmp_path, *names), preset)


def test_a_folder_without_images_is_named(tmp_path):
    (touched(tmp_path, "fat/1.png", "tumor/1.png") / "necrosis").mkdir()
    assert [str(each) for each in read(tmp_path).warnings] == [
        "A folder without images is no class: necrosis"
    ]


def test_a_word_for_an_empty_cell_in_a_table_of_patches(tmp_path):
    table = touched(tmp_path, "1.png", "2.png") / "idh.csv"
    table.write_text("image,label,patient\n1.png,a,NA\n2.png,b,NA\n")
    assert [patch.patient for patch in read(table).patches] == [None, None]
    table.write_text("image,label\n1.png,a\n2.png,NA\n")
    with pytest.raises(InputError, match="row 3: the label 'NA' stands for an empty cell"):
        read(table)


def test_a_table_of_patches(tmp_path):
    table = touched(tmp_path, "t/1.png", "t/2.png", "t/3.png") / "idh.csv"
    text = "File;Class;Patient ID;Site\nt\\2.PNG;Mutant;7;A\n"
    text += "t/1.png;Mutant;7.0;B\nt/3.png;wild type;8;"
    table.write_text(text)
    dataset = read(table, by=["Site"])
    assert dataset.codes() == ["Mutant", "wild type"]
    assert [patch.patient for patch in dataset.patches] == ["7", "8", "7"]
    assert dataset.attributes() == {"site": ["B", "(not stated)", "A"]}
    table.write_text(text + "\nt/4.png;Mutant;9;A\n./t/1.png;Mutant;9;A")
    with pytest.raises(
        InputError, match=r"(?s)also in row.*row 5: the image 't/4.png' is not found"
    ):
        read(table)


def test_unreadable_patches_are_named_before_any_call(patches, folder, server):
    server.models["vlm"] = "tumor"
    (folder / "fat/1.png").write_bytes((folder / "fat/1.png").read_bytes()[:300])
    (folder / "fat/gone.png").symlink_to("nowhere")
    shutil.copy(folder / "fat/0.png", folder / "tumor/copy.png")
    done = patches("--model", server.spec("vlm"))
    assert (done.status, server.calls) == (1, [])
    assert "fat/1.png: the image is damaged" in done.stderr
    assert "fat/gone.png: cannot be read" in done.stderr
    done = patches("--model", server.spec("vlm"), "--skip-unreadable")
    assert len(done.rows) == 12
    assert [row[0] for row in done.report["sections"][0]["rows"]] == ["fat/1.png", "fat/gone.png"]
    assert "Left out 2 files that cannot be read" in done.stdout
    assert "a different label, such as fat/0.png and tumor/copy.png" in done.stdout


def test_printed_captions_can_be_edited_and_read_back(lab):
    text = lab.run("captions", "--preset", "crc-100k").stdout.replace('"fat"', '"fat", "lipid"')
    captions = choose_captions(["ADI", "TUM"], PRESETS["crc-100k"], text)
    assert captions.wordings()[-2] == ("{} [name 3]", ["lipid", "malignant colonic glands"])
    assert [len(each) for each in captions.by_class(ensemble=True)] == [12, 8]
    own = choose_captions(["01_high_grade", "b"], None, lab.run("captions").stdout)
    assert own.by_class(ensemble=False)[0] == ["An H&E image of high grade."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "'1' needs a name in words"),
        ('[classes]\n1 = "Fat."', "both called"),
        ('templates = ["An image"]\n[classes]\n1 = "x"', "has no {}"),
        ('[classes]\n1 = "x"\nfta = "y"', "'fta' is none of the classes"),
        ("An image of {}", "not valid TOML"),
        ("template = []", "no such setting"),
    ],
)
def test_captions_that_cannot_be_used(text, message):
    with pytest.raises(InputError, match=message):
        choose_captions(["fat", "1"], None, text, "captions.toml")


@given(st.integers(0, 1000), st.integers(1, 3))
def test_typos_change_as_many_letters_as_asked(seed, count):
    name = "grade 2 carcinoma"
    removed, replaced, swapped = (
        misspelt(name, k, count, seed) for k in ("remove", "replace", "swap")
    )
    assert len(removed) == len(name) - count
    assert sum(map(str.__ne__, name, replaced)) == count
    assert sum(map(str.__ne__, name, swapped)) == 2 * count
    assert sorted(swapped) == sorted(name)
    assert all(" 2 " in each for each in (removed, replaced, swapped))
    assert misspelt(name, "swap", count, seed) == swapped


@pytest.mark.parametrize("spec", ["sharpen", "blur:nan", "jpeg:2.5", "flip:1", "fgsm:0"])
def test_tests_that_do_not_exist(spec):
    with pytest.raises(InputError):
        parse_changes([spec])


def test_alterations_do_what_they_state():
    reference = Image.open(SKIN).crop((170, 480, 570, 880))
    pixels = np.asarray(image := reference.crop((0, 0, 60, 40)))

    def altered(spec):
        [change] = parse_changes([spec])
        return np.asarray(alteration(change).apply(image), float)

    assert (altered("flip-horizontal") == pixels[:, ::-1]).all()
    assert (altered("flip-vertical") == pixels[::-1]).all()
    assert (altered("rotate:90") == np.rot90(pixels)).all()
    assert altered("brightness:0.5") == pytest.approx(pixels / 2, abs=1)
    assert altered("contrast:0.5").std() == pytest.approx(pixels.std() / 2, abs=1)
    assert altered("blur:4").std() < altered("blur:1").std() < pixels.std()
    assert abs(altered("jpeg:10") - pixels).mean() > abs(altered("jpeg:90") - pixels).mean() > 0


@pytest.mark.parametrize("method", ["macenko", "reinhard"])
def test_stains_come_back_to_the_reference_and_blank_tiles_are_left(method):
    pytest.importorskip("torchstain")
    reference = Image.open(SKIN).crop((170, 480, 570, 880)).resize((100, 100))
    normalise = alteration(*parse_changes([method]), reference).apply
    pixels = np.asarray(reference, float)
    faded = (240 * (pixels / 240) ** 0.6).astype(np.uint8)
    restored = np.asarray(normalise(Image.fromarray(faded)))
    assert abs(restored - pixels).mean() < abs(faded - pixels).mean() / 3
    built_in = alteration(*parse_changes([method]))
    assert abs(np.asarray(built_in.apply(Image.fromarray(faded))) - pixels).mean() < 15
    assert built_in.key != alteration(*parse_changes([method]), reference).key
    for colour in "white", "black", "purple":
        assert normalise(Image.new("RGB", (32, 32), colour)) is None
    with pytest.raises(InputError, match="too little stained"):
        alteration(*parse_changes([method]), Image.new("RGB", (32, 32), "white"))
