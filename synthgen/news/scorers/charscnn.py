"""CharSCNN: convolutions over each word's characters, then over the words (dos Santos and Gatti, 2014)."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import safetensors.torch
import torch
from torch import Tensor, nn

from synthgen.errors import SynthgenError
from synthgen.knowledge.columns import Source
from synthgen.market.options import ReadOptions
from synthgen.news.reading import read_columns
from synthgen.news.scorers import CHARSCNN_FILE, label_values
from synthgen.news.text import clean
from synthgen.news.training import batches, seeded, train
from synthgen.storage import Folder

MOST_WORDS, MOST_BYTES = 64, 16  # read of a text, and of a word
WORD, CHARACTER, SPELLING, SENTENCE = 48, 8, 16, 128  # widths
VOCABULARY, FEWEST = 30_000, 20
PAD, UNKNOWN = 0, 1
_TOKEN = re.compile(r"\w+|[^\w\s]")


class CharSCNN(nn.Module):
    def __init__(self, vocabulary: Sequence[str]) -> None:
        super().__init__()
        self.vocabulary = {word: number for number, word in enumerate(vocabulary, 2)}
        self.words, self.characters = nn.Embedding(len(vocabulary) + 2, WORD, PAD), nn.Embedding(256, CHARACTER, PAD)
        self.spelling = nn.Conv1d(CHARACTER, SPELLING, 3, padding=1)
        self.phrases = nn.Conv1d(WORD + SPELLING, SENTENCE, 3, padding=1)
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(SENTENCE, 64), nn.Tanh(), nn.Linear(64, 3))
        self.words.weight.data *= 0.1

    @classmethod
    def trained(cls, texts: Sequence[str], values: Sequence[float], seed: int = 0, epochs: int = 20) -> "CharSCNN":
        """`values` are below, at or above 0 for bad, neutral and good news."""
        if len(texts) < FEWEST:
            raise SynthgenError(f"CharSCNN needs at least {FEWEST} labelled texts, not {len(texts)}. Give more.")
        counts = Counter(word.lower() for text in texts for word in _tokens(text))
        with seeded(seed):
            network = cls([word for word, count in counts.most_common(VOCABULARY) if count > 1])
            order, classes = torch.randperm(len(texts)).numpy(), torch.from_numpy(np.sign(values).astype(np.int64) + 1)

            def loss(batch: np.ndarray) -> Tensor:
                odds = network([texts[at] for at in order[batch]])
                return nn.functional.cross_entropy(odds, classes[order[batch]], label_smoothing=0.1)

            train(network, loss, len(texts), epochs)
        return network

    def forward(self, texts: Sequence[str]) -> Tensor:
        """Log odds of bad, neutral and good. Each distinct spelling is read once."""
        spellings = {"": PAD}
        rows = [[spellings.setdefault(word, len(spellings)) for word in _tokens(text)] or [PAD] for text in texts]
        places = nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True)
        letters = np.array([word.encode() for word in spellings], f"S{MOST_BYTES}").view(np.uint8).astype(np.int64)
        shapes = self.spelling(self.characters(torch.from_numpy(letters).view(-1, MOST_BYTES)).mT).amax(2)
        known = torch.tensor([self.vocabulary.get(word.lower(), UNKNOWN) for word in spellings])
        vectors, real = torch.cat([self.words(known), 0.1 * shapes.tanh()], 1), places != PAD
        vectors = nn.functional.dropout(nn.functional.embedding(places, vectors) * real[..., None], 0.4, self.training)
        return self.head((self.phrases(vectors.mT).relu() * real[:, None]).amax(2))

    def score(self, texts: Sequence[str]) -> np.ndarray:
        scores = np.zeros(len(texts))
        for batch in filter(len, batches(np.arange(len(texts)), 256)):
            with torch.no_grad():
                chances = self([texts[at] for at in batch]).softmax(1)
            scores[batch] = (chances[:, 2] - chances[:, 0]).numpy()
        return scores

    def save(self, folder: Path) -> None:
        content = safetensors.torch.save(self.state_dict(), {"vocabulary": json.dumps(list(self.vocabulary))})
        Folder.at(folder).write(CHARSCNN_FILE, content)

    @classmethod
    def load(cls, folder: Path) -> "CharSCNN":
        try:
            with safetensors.safe_open(folder / CHARSCNN_FILE, "pt") as file:
                network = cls(json.loads(file.metadata()["vocabulary"]))
            network.load_state_dict(safetensors.torch.load_file(folder / CHARSCNN_FILE))
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise SynthgenError(f"The CharSCNN in {folder} is damaged. Train it again with --train.") from error
        return network.eval()


def read_labelled(source: Source, options: ReadOptions | None = None) -> tuple[list[str], list[float]]:
    """The texts and values of a table with a text and a label column. Rows that lack either are left out."""
    origin, cells = read_columns(source, ("title", "label"), options or ReadOptions())
    texts, labels = (cells[role].cast(pa.large_string()).to_pylist() for role in ("title", "label"))
    pairs = [(clean(text), label) for text, label in zip(texts, labels, strict=True) if text and label]
    if (values := label_values([label for _, label in pairs])) is None:
        found = ", ".join(dict.fromkeys(label for _, label in pairs))
        raise SynthgenError(
            f"The labels in {origin} are {found:.80}. Use negative, neutral and positive, or -1, 0 and 1."
        )
    return [text for text, _ in pairs], values


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)[:MOST_WORDS]
