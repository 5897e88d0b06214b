from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outsample.data import text_files
from outsample.data.settings import TableOptions
from outsample.data.text_passages import LONGEST_WHOLE, passages
from outsample.data.texts import Wanted, read_texts
from outsample.errors import InputError

ROWS = [
    ("Profit rose, said ir@acme.com .", "positive"),
    ("Sales fell .", "negative"),
    ("It has an office .", "neutral"),
]


def read(source, wanted=None, **options):
    source = source if isinstance(source, pl.DataFrame) else str(source)
    return read_texts(source, TableOptions.parse(**options), Wanted(**wanted or {}))


def written(folder, files):
    for name, body in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(body if isinstance(body, bytes) else body.encode())
    return folder


@pytest.mark.parametrize(
    ("name", "head", "line"),
    [
        ("a.txt", "", "{0}@{1}\r\n\r\n"),
        ("a.txt", "\ufeff", "{0} @ {1}\r"),
        ("a.txt", "Sentence\tSentiment\n", "{0}\t{1}\n"),
        ("a.csv", "Text,Label\n", '"{0}",{1}\n'),
        ("a.csv", "What was said;Tone\n", "{0};{1}\n"),
        ("a.csv", "", '{1},"{0}"\n'),
    ],
)
def test_layouts_read_alike(tmp_path, name, head, line):
    body = head + "".join(line.format(text, label) for text, label in ROWS)
    assert read(written(tmp_path, {name: body}) / name).frame.select("text", "label").rows() == ROWS


def test_phrasebank_as_it_is(shared):
    texts = read(shared / "text/FinancialPhraseBank/Sentences_AllAgree.txt")
    assert dict(texts.frame["label"].value_counts().rows()) == {"neutral": 1391, "positive": 570, "negative": 303}


def test_labels_in_other_spellings_and_empty_texts():
    texts = read(pl.DataFrame({"text": ["a b", "c d", " ", None, "e f"], "label": [1.0, -1, 0, 0, None]}))
    assert texts.frame.select("row", "label").rows() == [(0, "positive"), (1, "negative"), (4, None)]
    assert [(each.kind, each.count) for each in texts.findings] == [("empty_text", 2)]


def test_a_publication_date_outranks_the_date_of_the_period():
    frame = pl.DataFrame({"date": ["2020-12-31"], "filed": ["2021-02-20"], "ticker": ["A"], "text": ["It rose."]})
    assert read(frame).frame["date"].cast(pl.Date).to_list() == [date(2021, 2, 20)]


def test_a_folder_of_filings(tmp_path):
    page = "<style>p {}</style><p>Sales &amp; <b>pro</b>fit\nrose.</p><script>x()</script><div>Costs fell.</div>"
    files = {"AAPL_10-K_20200926_2020-10-30.htm": page, "BRK.B/2021-03-01.txt": b"Caf\xe9", "README.txt": "Read me"}
    texts = read(written(tmp_path, files))
    assert texts.frame.select("ticker", "date").rows() == [("AAPL", date(2020, 10, 30)), ("BRK.B", date(2021, 3, 1))]
    assert " ".join(texts.frame["text"][0].split()) == "Sales & profit rose. Costs fell."
    assert [each.kind for each in texts.findings] == ["replaced_characters"]
    assert read(tmp_path, encoding="cp1252").frame["text"][1] == "Café"


def test_subfolders_as_classes(tmp_path):
    assert read(written(tmp_path / "a", {"pos/1.txt": "Up", "neg/1.txt": "Down"})).frame["label"][0] == "negative"
    other = written(tmp_path / "b", {"risk/1.txt": "Up", "legal/1.txt": "Down"})
    assert not read(other).has("label")
    assert read(other, {"target": "folder"}).frame["label"].to_list() == ["legal", "risk"]


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        ("a.txt", "a@positive\nb@negative\nno label\n", "line 3.*@label"),
        ("a.txt", "", "empty text"),
        ("a.txt", "Up".encode("utf-16"), "--encoding utf-16"),
        ("a.txt", "x" * 2000, "past the limit"),
        ("a.csv", "a,b\n1,2\n3,4\n", "no column of text"),
        ("a.csv", "text,label\n,positive\n,negative\n", "empty text"),
    ],
)
def test_refusals(tmp_path, monkeypatch, name, body, message):
    monkeypatch.setattr(text_files, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match=message):
        read(written(tmp_path, {name: body}) / name)


def test_sentences_end_where_a_reader_would_end_them():
    sentences = ["Acme Inc. Chairman Mr. Lee sold 2.5 m U.S. Treasury notes.", 'He said "it is over."', "Was it?"]
    text = "\n".join(sentences * 6) + "\n\n12.5 13.1\n\nOutlook"
    assert passages(text) == [*sentences * 6, "Outlook"]
    assert passages(" ".join(sentences)) == [" ".join(sentences)]


@given(st.lists(st.sampled_from(["word ", "End. ", "\n\n", "xy" * 400, "ab " * 300]), min_size=1, max_size=30))
def test_passages_are_short_and_lose_no_word(pieces):
    found = passages(text := "".join(pieces))
    assert max(map(len, found)) <= 2 * LONGEST_WHOLE
    # Cutting an endless word can leave a single letter, which is no word.
    assert len("".join(text.split())) - len("".join("".join(found).split())) <= len(pieces)


def test_the_ticker_can_be_the_group_under_its_own_name():
    frame = pl.DataFrame({"Symbol": ["A", "B"], "text": ["Cafe\u0301 up", "It fell"]})
    assert read(frame, {"group": "symbol"}).frame.select("group", "text").row(0) == ("A", "Café up")
