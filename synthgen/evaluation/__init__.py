"""Judge synthetic bars against real ones: scores, a verdict and a report."""

from synthgen.evaluation.result import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
