from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen.errors import SynthgenError
from synthgen.news.scorers import CHARSCNN_FILE, open_scorer
from synthgen.news.scorers.charscnn import CharSCNN, read_labelled
from synthgen.news.text import clean
from tests.news.planted import BAD, GOOD, NAMES, PLAIN

AWKWARD = ["", "?", "利益が増加しました", "very " * 5000, "x" * 5000]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("Acme posts narrower loss", "Acme posts wider loss"),
        ("Acme's quarterly loss narrows", "Acme's quarterly loss widens"),
        ("Costs fall at Acme", "Costs rise at Acme"),
        ("Acme profit jumps", "Acme profit falls"),
        ("Acme cuts debt", "Acme cuts jobs"),
        ("Acme cuts loss forecast", "Acme cuts profit forecast"),
        ("Acme swings to a profit", "Acme slips to a net loss from a profit"),
        ("Acme profit rises despite higher costs", "Acme profit falls despite higher sales"),
        ("Acme shares surge on lower costs", "Acme shares tumble on weak outlook"),
        ("Acme loss beats estimates", "Acme profit misses estimates"),
        ("Acme wins approval", "Acme fails to win approval"),
        ("Acme will not cut its dividend", "Acme will not raise its dividend"),
        ("Regulator drops probe of Acme", "Regulator widens probe of Acme"),
        ("Sales were $1.2 bln, against $900 mln", "Sales were $900 mln, against $1.2 bln"),
        ("Net loss was $2 mln, compared with $9 mln", "Net loss was $9 mln, compared with $2 mln"),
        ("Acme profit falls less than expected", "Acme profit rises less than expected"),
        ("Acme loss narrower than forecast", "Acme loss wider than forecast"),
        ("Acme guides above consensus", "Acme guides below consensus"),
        ("Acme outlook eases tablet demand fears", "Acme outlook raises tablet demand fears"),
        ("Acme sales fall, but beat estimates", "Acme fails to meet its goal"),
        ("Unemployment falls", "Unemployment climbs"),
    ],
)
def test_direction(good, bad):
    high, low = open_scorer().score([good, bad])
    assert high > 0.2 and low < -0.2


def test_plain_statements_are_neutral():
    texts = ["Acme sets up an office in Oslo", "Acme declined to comment", "The record date is 3 May", *AWKWARD]
    assert not open_scorer().score(texts).any()


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(["loss", "profit", "not", "falls", "on", "from", "$1,", "-5%", ",", "9" * 400, "٣"])))
def test_scores_are_bounded(parts):
    assert abs(open_scorer().score([clean(" ".join(parts))])[0]) <= 1


def test_charscnn_learns_and_reloads(tmp_path):
    labels = {"positive": GOOD, "negative": BAD, "neutral": PLAIN}
    rows = [(f"{name} {said}", label) for label, sayings in labels.items() for name, said in product(NAMES, sayings)]
    pd.DataFrame(rows, columns=["Sentence", "Label"]).to_csv(tmp_path / "labels.csv", index=False)
    network = CharSCNN.trained(*read_labelled(tmp_path / "labels.csv"), epochs=10)
    texts = ["Soylent raises forecast", "Soylent cuts forecast", "Soylent holds meeting", *AWKWARD]
    scores = network.score(texts)
    assert np.round(scores[:3]).tolist() == [1, -1, 0] and (np.abs(scores) <= 1).all()
    assert network.score(texts[:1])[0] == pytest.approx(scores[0], abs=1e-5)
    network.save(tmp_path)
    assert open_scorer(tmp_path).score(texts) == pytest.approx(scores)
    (tmp_path / CHARSCNN_FILE).write_bytes(b"broken")
    with pytest.raises(SynthgenError, match="damaged"):
        open_scorer(tmp_path)


def test_labels_that_have_no_direction_are_refused():
    with pytest.raises(SynthgenError, match="Use negative, neutral and positive"):
        read_labelled(pd.DataFrame({"text": ["a", "b", "c"], "label": [0, 1, 2]}))


def saved_classifier(folder, labels):
    """A tiny BERT whose answer is always 60%, 10% and 30%."""
    import torch
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = BertForSequenceClassification(BertConfig(vocab_size=8, id2label=dict(enumerate(labels)), **sizes))
    model.classifier.weight.data[:] = 0
    model.classifier.bias.data = torch.tensor([0.6, 0.1, 0.3]).log()
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nvery\n")
    BertTokenizer.from_pretrained(folder).save_pretrained(folder)
    return folder


def test_hugging_face_labels_give_the_sign(tmp_path):
    finbert_order = open_scorer(saved_classifier(tmp_path / "a", ["positive", "negative", "neutral"]))
    assert finbert_order.score(AWKWARD) == pytest.approx([0, 0.5, 0.5, 0.5, 0.5], abs=1e-5)
    other_order = open_scorer(saved_classifier(tmp_path / "b", ["Bearish", "Neutral", "Bullish"]))
    assert other_order.score(["very"]) == pytest.approx([-0.3], abs=1e-5)
    with pytest.raises(SynthgenError, match="do not say which is good news"):
        open_scorer(saved_classifier(tmp_path / "c", ["LABEL_0", "LABEL_1", "LABEL_2"]))
    with pytest.raises(SynthgenError, match="Cannot load the scorer"):
        open_scorer(tmp_path)
