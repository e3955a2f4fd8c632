"""Learning from examples.

`PhaseClassifier` needs scikit-learn, which is imported only when the class is first asked for.
"""

from typing import TYPE_CHECKING

from warm.learn.embeddings import hrr_embeddings
from warm.learn.model import UnfamiliarWarning

__all__ = ["PhaseClassifier", "UnfamiliarWarning", "hrr_embeddings"]

if TYPE_CHECKING:
    from warm.learn.classifier import PhaseClassifier
else:

    def __getattr__(name: str) -> object:
        if name == "PhaseClassifier":
            from warm.learn.classifier import PhaseClassifier

            return PhaseClassifier
        raise AttributeError(f"module 'warm.learn' has no attribute {name!r}")
