import shutil

import numpy as np
import pytest
from sklearn.metrics import f1_score

from pathjudge.classifiers.slides.features import read_features
from pathjudge.classifiers.slides.pairs import pair_weights
from pathjudge.classifiers.slides.study import Sources, read_study
from pathjudge.errors import InputError
from pathjudge.tabular.reader import TableOptions
from tests.support.slides import bag, read_rows, write_cohort, write_features, write_rows

QUICK = "--folds=2", "--networks=1", "--epochs=3"
SEVEN = [
    *("DMG H3 mutated", "High-grade brain tumors", "Ependymal tumors", "Non-glial brain tumors"),
    *("Other low-grade glial tumors", "Pilocytic astrocytoma", "Non-neoplastic / normal brain"),
]


def train(lab, *more):
    where = lab.folder / "labels.csv", "--features", lab.folder / "features", "--out", lab.out
    return lab.run("slides", "train", *where, *more)


def study(folder, memory=1e9, **files):
    """Each further file is given as its text."""
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    paths = {name: folder / f"{name}.csv" for name in files}
    sources = Sources(folder / "labels.csv", folder / "features", TableOptions(), **paths)
    return read_study(sources, folds=2, seed=0, memory=memory)


def append(path, line):
    path.write_text(f"{path.read_text()}{line}\n")


@pytest.mark.parametrize("each_database", ["sqlite"], indirect=True)
def test_the_paediatric_study_at_every_granularity(lab, idle_api):
    labels = write_cohort(lab.folder, SEVEN, patients=2, slides=2)
    labels.write_text(labels.read_text().replace(f"p6-0-s1,{SEVEN[6]}", f"p6-0-s1,{SEVEN[5]}"))
    pairs = write_rows(lab.folder / "pairs.csv", "a,b", [SEVEN[4:6]])
    more = "--tasks=paediatric-brain", "--model=multi-branch", "--model=mean", "--confusable", pairs
    done = train(lab, *QUICK, *more)
    assert done.status == 0, done.text
    report, rows = done.report, read_rows(lab.out / "predictions.csv")
    assert [(len(task["classes"]), task["unit"], task["n"]) for task in report["tasks"]] == [
        (classes, *unit) for classes in (7, 6, 5, 3, 2) for unit in [("slide", 28), ("patient", 14)]
    ]
    assert report["leading_metric"] == "macro_f1"
    assert report["settings"]["contrastive"] == 0.5
    own = [r for r in rows if (r["task"], r["model"]) == ("Labels, by slide", "multi-branch")]
    expected = f1_score([r["label"] for r in own], [r["prediction"] for r in own], average="macro")
    assert report["metrics"]["macro_f1"]["value"] == pytest.approx(expected)
    sections = {section["title"]: section["rows"] for section in report["sections"]}
    assert sections["Patients whose slides have different labels"][-1] == [
        *("Tumor or not", "p6-0", "1 × Tumor; 1 × Non-tumor", "Tumor (a tie)")
    ]
    disagreeing = {
        a["patient"]
        for a in own
        for b in own
        if a["patient"] == b["patient"] and a["prediction"] != b["prediction"]
    }
    listed = sections["Patients whose slides have different predictions"]
    assert {row[2] for row in listed if row[:2] == ["Labels", "multi-branch"]} == disagreeing
    assert len(list(lab.out.glob("models/*.safetensors"))) == 10
    assert idle_api.get(f"/v1/benchmarks/{report['id']}/report").json() == report


def test_the_same_folds_give_the_same_result_however_they_arrive(lab):
    labels = write_cohort(lab.folder, patients=4, slides=2)
    assert train(lab, *QUICK, "--model=attention", "--model=mean").status == 0
    first = [row for row in read_rows(lab.out / "predictions.csv") if row["model"] == "attention"]
    header, *lines = labels.read_text().splitlines()
    labels.write_text("\n".join([header, *reversed(lines)]))
    again = train(lab, *QUICK[1:], "--splits", lab.out / "splits.csv", "--memory=0")
    assert again.status == 0, again.text
    assert read_rows(lab.out / "predictions.csv") == first
    assert [path.name for path in lab.out.glob("models/*")] == ["labels-attention.safetensors"]


def test_a_saved_model_is_tested_on_new_patients_only(lab):
    write_cohort(lab.folder, ["low", "high", "normal"], patients=6)
    tasks = write_rows(
        lab.folder / "tasks.csv", "label,Any", [["high", "ill"], ["low", "ill"], ["normal", "well"]]
    )
    assert train(lab, *QUICK[:2], "--epochs=25", "--tasks", tasks).status == 0
    model, new = lab.out / "models/any-attention.safetensors", lab.folder / "new"
    write_cohort(new, ["low", "high", "normal"], patients=1, slides=3, seed=1)

    def predict(folder, model=model):
        where = "--features", folder / "features", "--labels", folder / "labels.csv"
        return lab.run("slides", "predict", model, *where, "--out", new / "out")

    assert predict(new).status == 0
    patients = read_rows(new / "out/patients.csv")
    assert [(row["label"], row["prediction"]) for row in patients] == [
        *[("ill", "ill")] * 2,
        ("well", "well"),
    ]
    assert lab.run("score", new / "out/predictions.csv", "--out", new / "scored").status == 0
    assert "row 2: the model was trained on this slide" in predict(lab.folder).stderr
    (new / "cut").write_bytes(model.read_bytes()[:-100])
    assert "not a whole model" in predict(new, new / "cut").stderr


def test_slides_without_features_are_refused_or_reported(lab):
    append(write_cohort(lab.folder, patients=2), "new,gone,a")
    assert "row 6: the slide 'gone' has no feature file" in train(lab, *QUICK).stderr
    write_features(lab.folder / "features/rare.h5", bag(np.random.default_rng(9)))
    append(lab.folder / "labels.csv", "one,rare,c")
    warnings = " ".join(train(lab, *QUICK, "--skip-missing").report["warnings"])
    assert "1 slide left out for lack of features: gone" in warnings
    assert "c is tested in fold 1, which has no patient to learn it from" in warnings


def test_clams_splits_of_numbered_slides_may_leave_patients_out(lab):
    generator = np.random.default_rng(0)
    rows = [[f"p{number}", number, "ab"[number % 2]] for number in range(1, 12)]
    write_rows(lab.folder / "labels.csv", "case_id,slide_id,label", rows)
    for number in range(1, 11):
        write_features(lab.folder / f"features/{number}.h5", bag(generator))
    splits = lab.folder / "splits_0.csv"
    splits.write_text(",train,val,test\n0,1,5.0,9.0\n1,2,6.0,10.0\n2,3,,\n3,4,,\n")
    done = train(lab, *QUICK[1:], "--splits", splits)
    assert done.status == 0, done.text
    assert {row["patient"] for row in read_rows(lab.out / "predictions.csv")} == {"p9", "p10"}
    told = "3 patients left out, having no place in the splits: p11, p7, p8."
    assert told in done.report["warnings"]
    sections = {section["title"]: section["rows"] for section in done.report["sections"]}
    assert sections["Labels and tasks"] == [["a", "4", "4"], ["b", "4", "4"]]
    assert [row[1] for row in sections["Slides left out"]] == ["11", "7", "8"]
    again = train(lab, *QUICK[1:], "--splits", lab.out / "splits.csv", "--skip-missing")
    assert again.report["metrics"] == done.report["metrics"]


def as_trident(path, magnification=20, size=256, scanned=40):
    attributes = {"target_magnification": magnification, "level0_magnification": scanned}
    attributes |= {"patch_size": size, "patch_size_level0": size * scanned // magnification}
    write_features(path, read_features(path), **attributes)


@pytest.mark.parametrize(
    ("other", "told"), [({"magnification": 10}, "10× and 256"), ({"size": 512}, "20× and 512")]
)
def test_tridents_features_must_be_cut_alike(folder, other, told):
    first, *rest = sorted(folder.glob("features/*"))
    for path in rest:
        as_trident(path)
    as_trident(first, scanned=20)
    assert len(study(folder).arms[0].members) == 8
    as_trident(first, **other)
    with pytest.raises(InputError) as refusal:
        study(folder)
    assert str(refusal.value) == (
        f"{first}: was not embedded like the others: {told} pixels, not 20× and 256"
    )


def test_predict_skips_tridents_empty_file_and_refuses_another_magnification(lab, folder):
    paths = list(folder.glob("features/*"))
    for path in paths:
        as_trident(path)
    assert train(lab, *QUICK).status == 0
    write_features(folder / "features/blank.h5", np.empty((0, 8)), np.empty((0, 2)))
    model, where = lab.out / "models/labels-attention.safetensors", folder / "features"
    command = "slides", "predict", model, "--features", where, "--out", folder / "new"
    assert "'blank' has no tiles" in lab.run(*command).stderr
    done = lab.run(*command, "--skip-missing")
    assert "1 slide left out for lack of features: blank" in done.stderr
    assert len(read_rows(folder / "new/predictions.csv")) == len(paths)
    for path in paths:
        as_trident(path, magnification=10)
    assert "the model's slides: 10× and 256" in lab.run(*command, "--skip-missing").stderr


@pytest.mark.parametrize("shape", [(0,), (0, 8)])
def test_tridents_file_for_a_slide_without_tissue_counts_as_missing(folder, shape):
    write_features(folder / "features/p0-0-s1.h5", np.empty(shape), np.empty((0, 2)))
    with pytest.raises(InputError, match=r"row 3: the slide 'p0-0-s1' has no tiles.*skip-missing"):
        study(folder)
    sources = Sources(folder / "labels.csv", folder / "features", TableOptions(), skip_missing=True)
    found = read_study(sources, folds=2, seed=0, memory=0)
    assert ([entry.slide for entry in found.missing], len(found.arms[0].members)) == (
        ["p0-0-s1"],
        7,
    )


@pytest.fixture
def folder(tmp_path):
    write_cohort(tmp_path, patients=2, slides=2)
    write_features(tmp_path / "features/spare.h5", bag(np.random.default_rng(9)))
    return tmp_path


@pytest.mark.parametrize(("patient", "warned"), [("P00_001", True), ("p01", False)])
def test_ids_that_may_be_one_patient_are_named(folder, patient, warned):
    append(folder / "labels.csv", f"{patient},spare,a")
    told = " ".join(map(str, study(folder).tables[0].warnings))
    assert (f"'p0-1' and '{patient}' count as two patients" in told) == warned


def test_spellings_of_a_patient_are_one_patient(folder):
    append(folder / "labels.csv", "P0-0 ,D:\\scans\\SPARE.svs,A\np0-0,p0-0-s0,a")
    [arm] = study(folder).arms
    assert (arm.patients.count("p0-0"), len(set(arm.patients)), arm.task.classes) == (
        3,
        4,
        ["a", "b"],
    )


@pytest.mark.parametrize(
    ("line", "told"),
    [
        (",spare,a", "row 10: case_id is empty"),
        ("p9,spare,", "row 10: label is empty"),
        ("NA,spare,a", "row 10: case_id is 'NA', which stands for an empty cell"),
        ("p9,spare,nan", "row 10: label is 'nan', which stands for an empty cell"),
        ("p9,P0-0-s0.svs,a", "row 10: the slide 'P0-0-s0.svs' is in row 2 too"),
        ("p9,twin,a", "row 10: the slide 'twin' is a copy of 'p0-0-s0'"),
        ("p9,wide,a", "wide.h5: was not embedded like the others: 9 features a tile, not 8"),
        ("p9,cut,a", "cut.h5: it cannot be read as HDF5"),
    ],
)
def test_labels_and_features_that_cannot_be_used(folder, line, told):
    features = folder / "features"
    shutil.copy(features / "p0-0-s0.h5", features / "twin.h5")
    write_features(features / "wide.h5", np.ones((2, 9)))
    (features / "cut.h5").write_bytes((features / "twin.h5").read_bytes()[:900])
    append(folder / "labels.csv", line)
    with pytest.raises(InputError, match=told):
        study(folder)


@pytest.mark.parametrize(
    ("splits", "expected"),
    [
        (
            "patient,fold\np0-0,10\np1-0,10\np0-1,Fold 09\np1-1,9.0",
            [("9", "p0-0 p1-0", "", "p0-1 p1-1"), ("10", "p0-1 p1-1", "", "p0-0 p1-0")],
        ),
        (
            "slide_id,split\np0-0-s0,Train\np1-0-s1,train\np0-1-s0,val\np1-1-s0,test\nx,test",
            [("1", "p0-0 p1-0", "p0-1", "p1-1")],
        ),
        (
            ",train,val,test\n0,p0-0-s0,p0-1-s0,p1-1-s0\n1,p1-0-s0,,",
            [("1", "p0-0 p1-0", "p0-1", "p1-1")],
        ),
    ],
)
def test_a_users_own_splits(folder, splits, expected):
    assert [
        (fold.name, *(" ".join(sorted(side)) for side in (fold.train, fold.validation, fold.test)))
        for fold in study(folder, splits=splits).arms[0].folds
    ] == expected


@pytest.mark.parametrize(
    ("splits", "told"),
    [
        (
            "slide_id,split\np0-0-s0,train\np0-0-s1,test",
            "row 3: the patient 'p0-0' is on both sides",
        ),
        ("slide_id,split\np0-0-s0,val\np0-0-s1,test", "both sides"),
        ("case_id,split\np0-0,train\nP0-0,val", "both sides"),
        ("train,test\np0-0-s0,p0-0-s1", "both sides"),
        ("slide_id,fold\np0-0-s0,1\np0-0-s1,2", "row 3: the patient 'p0-0' is tested in two folds"),
        (
            "case_id,slide_id,split\np1-0,p0-0-s0,test",
            "row 2: the labels give this slide to another",
        ),
        ("case_id,split\np0-0,train\np0-1,test\np1-0,train", "'p1-1' has a label but no place"),
        ("case_id,fold\np0-0,1\np0-1,1\np1-0,1\np1-1,1", "fold 1 has nobody to train on"),
        ("case_id,split\np0-0,holdout", "'holdout' is not train, val or test"),
        ("case_id,fold\np0-0,NaN", "row 2: the fold 'NaN' is not a whole number"),
        (",train,val,test\np0-0-s0,True,False,False", "without _bool in its name"),
        ("train,test\nx,y", "none of its slides or patients has a label"),
        ("case_id,group\np0-0,1", "splits need"),
    ],
)
def test_splits_that_leak_or_lack_something(folder, splits, told):
    with pytest.raises(InputError, match=told):
        study(folder, splits=splits)


@pytest.mark.parametrize("empty", ["", "NA"])
def test_tasks_share_their_folds_and_pairs_follow_their_labels(tmp_path, empty):
    write_cohort(tmp_path, "abc", patients=2)
    tasks = "label,Merged,Without a\nc,c,c\nb,ab,b\na,AB,EMPTY\nd,d,d".replace("EMPTY", empty)
    found = study(tmp_path, tasks=tasks, confusable="a,b,weight\na,b,\nA,c,3")
    finest, merged, fewer = found.arms
    assert merged.folds == finest.folds
    assert [len(arm.members) for arm in found.arms] == [6, 6, 4]
    assert all(
        part.test < whole.test for part, whole in zip(fewer.folds, finest.folds, strict=True)
    )
    assert [pair_weights(arm.task, found.pairs).tolist() for arm in found.arms] == [
        [[1, 1, 3], [1, 1, 2], [3, 2, 1]],
        [[1, 3], [3, 1]],
        [[1, 1], [1, 1]],
    ]


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ({"tasks": "label,Coarse\na,x"}, "labels.csv, row 6: the label 'b' is not in tasks.csv"),
        ({"tasks": "label,Coarse\na,x\nb,y\nA,y"}, "row 4: the label is in row 2 too"),
        ({"tasks": "fine,coarse\na,x"}, "tasks.csv: .* it needs a header with label"),
        ({"confusable": "a,b\na,z"}, "row 2: no slide has the label or class 'z'"),
        ({"confusable": "a,b,weight\na,b,nan"}, "not a number from 1 to 100"),
    ],
)
def test_tasks_and_pairs_that_cannot_be_used(folder, files, told):
    with pytest.raises(InputError, match=told):
        study(folder, **files)
