"""Finding, loading and caching models, against transformers' own results."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from outsample.errors import InputError
from outsample.home import home
from outsample.models.text import reading
from outsample.models.text.hub import locate
from outsample.models.text.reading import equal_length_batches, pass_through
from outsample.tasks.text.scoring import conversions

transformers, torch, hub = map(pytest.importorskip, ("transformers", "torch", "huggingface_hub"))


def test_probabilities_and_embeddings_match_padded_batches(tiny, sentences):
    folder, texts = tiny(), sentences["text"].to_list()
    batch = transformers.AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        found = transformers.AutoModelForSequenceClassification.from_pretrained(folder)(
            **batch, output_hidden_states=True
        )
    mask = batch["attention_mask"][..., None]
    pooled = np.hstack([(found.hidden_states[depth] * mask).sum(1) / mask.sum(1) for depth in (2, 3)])
    model = locate(str(folder))
    assert pass_through(model, "probabilities", texts) == pytest.approx(found.logits.softmax(1).numpy(), abs=1e-5)
    assert pass_through(model, "embeddings", texts) == pytest.approx(pooled, abs=1e-4)
    assert pass_through(model, "probabilities", ["sales " * 200]).shape == (1, 3)


@pytest.mark.parametrize("kind", ["distilbert", "roberta", "xlm-roberta"])
def test_finishing_the_first_token_alone_changes_no_probability(tiny, kind):
    folder, texts = tiny(), ["sales rose", "cash and trade fell"]
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.AutoConfig.for_model(kind, vocab_size=30, initializer_range=0.5, **sizes)
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    network.save_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    expected = [network(torch.tensor([tokenizer(each)["input_ids"]])).logits.softmax(1)[0].tolist() for each in texts]
    assert pass_through(locate(str(folder)), "probabilities", texts) == pytest.approx(np.array(expected), abs=1e-5)


def test_batches_hold_every_text_once_and_one_length():
    lengths = np.random.default_rng(0).integers(3, 400, 3000)
    batches = list(equal_length_batches(lengths.tolist()))
    assert sorted(at for batch in batches for at in batch) == list(range(3000))
    assert all(np.ptp(lengths[batch]) == 0 and lengths[batch].sum() < 2048 for batch in batches)


def test_the_cache_is_by_text_and_revision(tiny, monkeypatch):
    folder, read, unspied = tiny(), [], reading._batches_read
    monkeypatch.setattr(reading, "_batches_read", lambda *given: read.append(given[2]) or unspied(*given))
    first = pass_through(locate(str(folder)), "embeddings", ["sales rose", "cash fell", "sales rose"])
    again = pass_through(locate(str(folder)), "embeddings", ["cash fell", "trade grew"])
    assert (again[0] == first[1]).all()
    (folder / "config.json").write_text((folder / "config.json").read_text() + "\n")
    pass_through(locate(str(folder)), "embeddings", ["cash fell"])
    assert read == [["sales rose", "cash fell"], ["trade grew"], ["cash fell"]]
    for path in (home() / "text").iterdir():
        path.write_bytes(b"damaged" * 100)
    with pytest.raises(InputError, match="Delete it"):
        pass_through(locate(str(folder)), "embeddings", ["cash fell"])


def test_jobs_change_no_digit(tiny, sentences, monkeypatch, tmp_path):
    model, found = locate(str(tiny())), []
    for jobs in (1, 2):
        monkeypatch.setenv("OUTSAMPLE_HOME", str(tmp_path / str(jobs)))
        found.append(pass_through(model, "embeddings", sentences["text"].to_list(), jobs=jobs))
    assert np.array_equal(*found)


def configured(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "no model.safetensors"),
        (lambda folder: configured(folder, auto_map={"AutoModel": "mine.Model"}), "code of its own"),
        (lambda folder: configured(folder, _attn_implementation_internal="someone/kernel"), "code of its own"),
        (lambda folder: configured(folder, architectures=["BertModel"]), "not a text classifier"),
        (lambda folder: configured(folder, num_hidden_layers=5), "lacks the weights"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "cannot be loaded"),
        (lambda folder: folder.rename(folder.with_name("gone")), "no such folder"),
    ],
)
def test_unsafe_and_broken_models_are_refused(tiny, spoil, message):
    spoil(folder := tiny())
    with pytest.raises(InputError, match=message):
        assert (model := locate(str(folder))).labels and len(pass_through(model, "probabilities", ["sales rose"]))  # noqa: PT018


def test_weights_come_from_the_hubs_converter_and_from_nobody_else(tiny, tmp_path, monkeypatch):
    """Against a fake hub, whose cache already holds a stranger's pull request."""
    snapshots = tmp_path / "snapshots"
    (snapshots / "main0").mkdir(parents=True)
    pulls = {
        "a_stranger": ("someone", "open", "main0"),
        "b_stale": ("SFconvertbot", "open", "older"),
        "c_refused": ("SFconvertbot", "closed", "main0"),
        "d_sound": ("SFconvertbot", "open", "main0"),
    }
    for commit in pulls:
        tiny().rename(snapshots / commit)
    title = "Adding `safetensors` variant of this model"
    fakes = {
        "try_to_load_from_cache": lambda _, file, revision: str(snapshots / (revision or "main0") / file),
        "snapshot_download": lambda _, revision, **__: snapshots / (revision or "main0"),
        "get_repo_discussions": lambda *_, **__: [
            SimpleNamespace(author=author, title=title, status=status, git_reference=commit)
            for commit, (author, status, _) in pulls.items()
        ],
        "list_repo_commits": lambda _, revision: [SimpleNamespace(commit_id=n) for n in (revision, pulls[revision][2])],
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(hub, name, fake)
    sound = pulls.pop("d_sound")
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        locate("owner/model")
    pulls["d_sound"] = sound
    model = locate("owner/model")
    assert model.spec == "owner/model@d_sound"
    assert "pull request of Hugging Face's converter (commit d_sound)" in next(conversions([model]))
    for name in ("snapshot_download", "get_repo_discussions"):
        monkeypatch.setattr(hub, name, None)
    assert locate("owner/model") == model


def test_a_real_encoder_by_name():
    try:
        model = locate("sentence-transformers/all-MiniLM-L6-v2")
    except InputError as error:
        pytest.skip(str(error))
    assert locate(model.spec).folder == model.folder
    rose, grew, other = pass_through(model, "embeddings", ["Profit rose.", "Earnings grew.", "The office is in Oslo."])
    assert np.linalg.norm(rose - grew) < np.linalg.norm(rose - other)
