"""What is known of when pretrained models were made, and what they were trained on."""

import re
from pathlib import PurePath

from outsample.models.text.hub import Pretrained

_RELEASED = {
    "bert-base-uncased": 2018,
    "bert-base-cased": 2018,
    "roberta-base": 2019,
    "distilbert-base-uncased": 2019,
    "distilbert-base-uncased-finetuned-sst-2-english": 2019,
    "finbert": 2019,
    "all-minilm-l6-v2": 2021,
    "all-minilm-l12-v2": 2021,
    "all-mpnet-base-v2": 2021,
}
_ON_PHRASEBANK = re.compile(r"finbert(?![-_](tone|pretrain|esg|fls))|phrasebank|financial-news-sentiment")


def release_year(model: Pretrained) -> int | None:
    return _RELEASED.get(PurePath(model.name).name.lower())


def saw_phrasebank(model: Pretrained) -> bool:
    """By its name or, for a copy of FinBERT under another, by its size and its unusual order of labels."""
    config = model.config
    order = [str(label).lower() for label in (config.get("id2label") or {}).values()]
    bert_base = config.get("model_type") == "bert" and config.get("hidden_size") == 768
    copy = bert_base and order == ["positive", "negative", "neutral"]
    names = f"{PurePath(model.name).name} {config.get('_name_or_path', '')}"
    return copy or bool(_ON_PHRASEBANK.search(names.lower()))
