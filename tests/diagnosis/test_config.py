import pytest

from pathjudge.config import Choices, read_text
from pathjudge.diagnosis.config import load_config
from pathjudge.errors import InputError

FILE = """
judges = ["qwen@http://gpu:8001"]
max_image_size = 1024
[columns]
diagnosis = "Befund"
[defaults]
concurrency = 4
prompt_file = "prompt.txt"
[[models]]
name = "gpt@https://api.openai.com/v1"
label = "GPT"
max_tokens = 4000
[[models]]
name = "hf:weights"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_and_the_options_that_override_it(tmp_path, encoding):
    (tmp_path / "weights").mkdir()
    (tmp_path / "prompt.txt").write_text("Näme it.\r\n{context}\r\n", encoding, newline="")
    (tmp_path / "study.toml").write_text(FILE, encoding)
    choices = Choices(
        models=["more@http://gpu:8000/v1/"], settings={"concurrency": 2, "images": None}
    )
    config = load_config(tmp_path / "study.toml", choices)
    hosted, local, more = config.models
    assert (hosted.reported_name, hosted.token_limit, hosted.key_variable) == (
        "GPT",
        4000,
        "OPENAI_API_KEY",
    )
    assert (local.reported_name, local.source) == ("weights", str(tmp_path / "weights"))
    assert (more.base_url, more.key_variable) == ("http://gpu:8000/v1", "PATHJUDGE_API_KEY")
    assert {(m.concurrency, m.prompt) for m in config.models} == {(2, "Näme it.\n{context}")}
    [judge] = config.judges
    assert judge.base_url == "http://gpu:8001/v1"
    assert "unranked list" in judge.prompt
    assert (config.max_image_size, config.columns) == (1024, {"diagnosis": "Befund"})


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("medgemma", "is not a model"),
        ("m@http://user:hunter2@gpu/v1", "no password"),
        ("m@http://gpu/v1?key=hunter2", "no password"),
        ("m@http://gpu:port/v1", "base_url"),
        ({"name": "m@http://gpu", "key_env": "sk-hunter2"}, "not the key"),
        ({"name": "m@http://gpu", "api_key": "hunter2"}, "api_key: no such setting"),
        ({"name": "m@http://gpu", "extra": {"model": "x"}}, "sets model itself"),
    ],
)
def test_faults_are_named_and_secrets_are_not_repeated(spec, cause):
    with pytest.raises(InputError, match=cause) as raised:
        load_config(None, Choices(models=[spec]))
    assert "hunter2" not in str(raised.value)


def test_a_prompt_in_a_code_page_is_announced(tmp_path, caplog):
    (prompt := tmp_path / "prompt.txt").write_text("Näme it.", "cp1252")
    assert read_text(prompt) == "Näme it."
    assert "prompt.txt: read as cp1252, which gives “Näme”" in caplog.text
