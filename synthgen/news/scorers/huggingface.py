"""Any Hugging Face text classifier whose labels tell good from bad, such as ProsusAI/finbert."""

from collections.abc import Sequence

import numpy as np
import torch

from synthgen.errors import SynthgenError, needs
from synthgen.news.scorers import label_values
from synthgen.news.training import batches

MOST_TOKENS = 128


class HuggingFaceScorer:
    """The score is the mean of the labels' values under their chances: for FinBERT, positive less negative."""

    def __init__(self, name: str) -> None:
        with needs("news"):
            from transformers import AutoModelForSequenceClassification, AutoTokenizer
        try:
            self.model, loading = AutoModelForSequenceClassification.from_pretrained(
                name, trust_remote_code=False, output_loading_info=True
            )
            self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise SynthgenError(
                f"Cannot load the scorer {name!r}: {cause}. Give rules, or a classifier's name or folder."
            ) from error
        if loading["missing_keys"]:
            raise SynthgenError(f"{name} has no trained classifier. Choose a model such as ProsusAI/finbert.")
        labels = [self.model.config.id2label[number] for number in range(self.model.config.num_labels)]
        if (values := label_values(labels)) is None:
            raise SynthgenError(
                f"The labels of {name} ({', '.join(labels):.80}) do not say which is good news. Save it to a folder, "
                "and name them negative, neutral and positive under id2label in its config.json."
            )
        self.values = torch.tensor(values, dtype=torch.float32)

    def score(self, texts: Sequence[str]) -> np.ndarray:
        scores, longest = np.zeros(len(texts)), min(MOST_TOKENS, self.tokenizer.model_max_length)
        by_length = np.array(sorted(filter(texts.__getitem__, range(len(texts))), key=lambda at: len(texts[at])), int)
        for batch in filter(len, batches(by_length, 32)):
            tokens = self.tokenizer(
                [texts[at] for at in batch], padding=True, truncation=True, max_length=longest, return_tensors="pt"
            )
            with torch.inference_mode():
                scores[batch] = (self.model(**tokens).logits.float().softmax(-1) @ self.values).numpy()
        return scores.clip(-1, 1)
