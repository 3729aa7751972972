"""The scorers on a held-out fifth of Financial PhraseBank (Malo, Sinha, Korhonen, Wallenius and Takala, 2014).

python benchmarks/news_scorers.py PHRASEBANK.csv [HUGGING_FACE_MODEL ...]

Each scorer's weakest scores count as neutral, as large a share as is neutral in the training part.
PhraseBank forbids commercial use, so the CharSCNN that is trained on the other four fifths is not kept.
"""

import argparse
import time
import zlib

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from synthgen.news.scorers import label_values, open_scorer
from synthgen.news.scorers.charscnn import CharSCNN
from synthgen.news.text import clean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("phrasebank")
    parser.add_argument("models", nargs="*")
    arguments = parser.parse_args()
    bank = pd.read_csv(arguments.phrasebank)
    bank = bank.assign(text=bank.sentence.map(clean), value=label_values(bank.label))
    held_out = np.array([zlib.crc32(sentence.encode()) % 5 == 0 for sentence in bank.sentence])  # repeats stay together
    train, test = bank[~held_out], bank[held_out]
    start = time.process_time()
    network = CharSCNN.trained(train.text.tolist(), train.value.tolist())
    print(f"CharSCNN trained on {len(train):,} in {time.process_time() - start:.0f} CPU s; {len(test):,} are held out")
    print(f"Always neutral: {(test.value == 0).mean():.1%}")
    scorers = {"rules": open_scorer(), "CharSCNN": network} | {name: open_scorer(name) for name in arguments.models}
    for name, scorer in scorers.items():
        start = time.process_time()
        scores = scorer.score(test.text.tolist())
        speed, band = len(test) / (time.process_time() - start), np.quantile(np.abs(scores), (train.value == 0).mean())
        said = np.sign(scores) * (np.abs(scores) > band)
        right, polar = said == test.value, test.value != 0
        low, high = binomtest(right.sum(), len(test)).proportion_ci()
        print(
            f"{name}: accuracy {right.mean():.1%} ({low:.1%} to {high:.1%}), "
            f"macro F1 {f1_score(test.value, said, average='macro'):.2f}, "
            f"where all annotators agree {right[test.agreement == 100].mean():.1%}, "
            f"right sign on non-neutral {(np.sign(scores) == test.value)[polar].mean():.1%}, {speed:,.0f} a second"
        )


if __name__ == "__main__":
    main()
