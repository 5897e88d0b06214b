"""Passing texts through a pretrained model, each once, in batches that hold no padding."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from outsample.errors import InputError
from outsample.extras import require
from outsample.models.text.hub import Pretrained
from outsample.models.text.store import Store

Reading = Literal["embeddings", "probabilities"]

_TOKENS_A_BATCH = 1024
_MOST_TOKENS = 512
_TEXTS_A_SAVE = 1000
_DEPTHS = (1 / 2, 3 / 4)
"""An encoder's last layers serve the task it was trained for, and its middle ones transfer better to another."""
_AFTER_ATTENTION = {
    "distilbert": "transformer.layer.{}.sa_layer_norm",
    **dict.fromkeys(("bert", "roberta", "xlm-roberta"), "encoder.layer.{}.attention.output"),
}
"""By type of model, the last step of a layer before each token goes on alone."""


def pass_through(
    model: Pretrained,
    reading: Reading,
    texts: Sequence[str],
    *,
    jobs: int | None = None,
    advance: Callable[[int], object] = lambda done: None,
) -> NDArray[np.float32]:
    """A row for each text: the mean of its tokens at two depths, or the probability of each of the model's labels.

    `advance` is told how many texts were just finished. What is finished survives an interruption.
    """
    store, copies = Store(model.revision, reading), Counter(texts)
    vectors = store.find(list(copies))
    advance(sum(copies[text] for text in vectors))
    if unread := [text for text in copies if text not in vectors]:
        unsaved: dict[str, NDArray[np.float32]] = {}
        try:
            for batch in _batches_read(model, reading, unread, jobs):
                vectors |= batch
                unsaved |= batch
                advance(sum(copies[text] for text in batch))
                if len(unsaved) >= _TEXTS_A_SAVE:
                    store.add(unsaved)
                    unsaved = {}
        finally:
            store.add(unsaved)
    return np.stack([vectors[text] for text in texts])


def _batches_read(
    model: Pretrained, reading: Reading, texts: Sequence[str], jobs: int | None
) -> Iterator[dict[str, NDArray[np.float32]]]:
    torch = require("torch", "A pretrained model")
    tokenizer, network, depths = _load(model, reading)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network.to(device)
    # RoBERTa and its kin spend two of their positions on padding.
    longest = min(tokenizer.model_max_length, model.config.get("max_position_embeddings", np.inf) - 2, _MOST_TOKENS)
    tokens = tokenizer(list(texts), truncation=True, max_length=int(longest), return_attention_mask=False)["input_ids"]

    def read(batch: list[int]) -> dict[str, NDArray[np.float32]]:
        # Sums split over threads round differently, so the cores go to whole batches.
        torch.set_num_threads(1)
        with torch.inference_mode():
            ids = torch.tensor([tokens[at] for at in batch], device=device)
            outputs = network(input_ids=ids, output_hidden_states=bool(depths))
            pooled = [outputs.hidden_states[depth].mean(dim=1) for depth in depths]
            values = torch.cat(pooled, dim=1) if depths else outputs.logits.softmax(dim=1)
        return dict(zip((texts[at] for at in batch), values.cpu().numpy(), strict=True))

    threads = torch.get_num_threads()
    try:
        pool = Parallel(n_jobs=1 if device == "cuda" else jobs or -1, require="sharedmem", return_as="generator")
        yield from pool(delayed(read)(batch) for batch in equal_length_batches([len(each) for each in tokens]))
    finally:
        torch.set_num_threads(threads)


def equal_length_batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Positions, longest texts first. Texts of one length need neither padding nor a mask."""
    by_length = defaultdict(list)
    for position, length in enumerate(lengths):
        by_length[length].append(position)
    for length in sorted(by_length, reverse=True):
        positions = by_length[length]
        batches = min(max(round(length * len(positions) / _TOKENS_A_BATCH), 1), len(positions))
        yield from (each.tolist() for each in np.array_split(positions, batches))


def _load(model: Pretrained, reading: Reading) -> tuple[Any, Any, tuple[int, ...]]:
    transformers = require("transformers", "A pretrained model")
    safely = {"local_files_only": True, "trust_remote_code": False}
    try:
        with _quietly(transformers.logging):
            config, depths = transformers.AutoConfig.from_pretrained(model.folder, **safely), tuple[int, ...]()
            kind = transformers.AutoModelForSequenceClassification
            if reading == "embeddings":
                depths = tuple(sorted({int(np.ceil(share * config.num_hidden_layers)) for share in _DEPTHS}))
                kind, config.num_hidden_layers = transformers.AutoModel, depths[-1]
            network, loaded = kind.from_pretrained(
                model.folder, config=config, use_safetensors=True, dtype="float32", output_loading_info=True, **safely
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(model.folder, **safely)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"{model.name} cannot be loaded: {cause}. Check its files, or choose another model.") from None
    # transformers fills absent weights at random, and makes a tokenizer of no words from absent files.
    if absent := sorted(key for key in loaded["missing_keys"] if not (depths and "pooler" in key)):
        raise InputError(f"{model.name} lacks the weights {', '.join(absent[:3])}. Save the whole model again.")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{model.name} has no tokenizer. Save the tokenizer into the same folder.")
    if reading == "probabilities" and config.model_type in _AFTER_ATTENTION:
        _finish_first_token_only(network, _AFTER_ATTENTION[config.model_type].format(config.num_hidden_layers - 1))
    return tokenizer, network.eval(), depths


def _finish_first_token_only(network: Any, path: str) -> None:
    """The class is read from the first token, so after the last attention the others' work is wasted."""
    network.base_model.get_submodule(path).register_forward_hook(lambda _module, _given, tokens: tokens[:, :1])


@contextmanager
def _quietly(logging: Any) -> Iterator[None]:
    """Loading reports the layers that are left out on purpose."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
