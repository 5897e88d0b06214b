"""Reading sentences with a pretrained model, beside the plain transformers script: padded batches of 32.

Both sides load the model. `again` is our second run, which reads the cache.
"""

import os
import tempfile
import time

import numpy as np
import torch
import transformers
from harness import SHARED_DATA

from outsample.data.settings import TableOptions
from outsample.data.texts import Wanted, read_texts
from outsample.models.text.hub import locate
from outsample.models.text.reading import pass_through

PHRASEBANK = SHARED_DATA / "text/FinancialPhraseBank/Sentences_AllAgree.txt"
CASES = [
    ("embeddings", "sentence-transformers/all-MiniLM-L6-v2", 2264),
    ("probabilities", "distilbert/distilbert-base-uncased-finetuned-sst-2-english", 800),
]


def plain(folder, reading, texts):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    kind = transformers.AutoModel if reading == "embeddings" else transformers.AutoModelForSequenceClassification
    model, found = kind.from_pretrained(folder).eval(), []
    depths = [int(np.ceil(share * model.config.num_hidden_layers)) for share in (0.5, 0.75)]
    for first in range(0, len(texts), 32):
        batch = tokenizer(texts[first : first + 32], padding=True, truncation=True, return_tensors="pt")
        with torch.no_grad():
            outputs = model(**batch, output_hidden_states=reading == "embeddings")
        if reading == "embeddings":
            mask = batch["attention_mask"][..., None]
            found.append(np.hstack([(outputs.hidden_states[depth] * mask).sum(1) / mask.sum(1) for depth in depths]))
        else:
            found.append(outputs.logits.softmax(1).numpy())
    return np.vstack(found)


def main(cases=CASES, clock=time.perf_counter, jobs=None):
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    sentences = (
        read_texts(str(PHRASEBANK), TableOptions(), Wanted()).frame["text"].sample(fraction=1, shuffle=True, seed=0)
    )

    def timed(work, *arguments, **options):
        started = clock()
        return work(*arguments, **options), clock() - started

    print(f"{'':52}{'texts':>6}{'plain s':>9}{'ours s':>8}{'ratio':>7}{'again s':>9}{'largest gap':>13}")
    for reading, name, count in cases:
        model, texts = locate(name), sentences[:count].to_list()
        # So that neither side pays for importing the model's code.
        plain(model.folder, reading, texts[:1])
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["OUTSAMPLE_HOME"] = scratch
            expected, peer = timed(plain, model.folder, reading, texts)
            (found, ours), (_, again) = (timed(pass_through, model, reading, texts, jobs=jobs) for _ in range(2))
        title, gap = f"{reading}, {name.partition('/')[2][:34]}", np.abs(found - expected).max()
        print(f"{title:52}{count:6}{peer:9.1f}{ours:8.1f}{peer / ours:7.1f}{again:9.2f}{gap:13.1e}")


if __name__ == "__main__":
    main()
