"""Which classes a model takes for which."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from argand.data.dataset import Array


@dataclass(frozen=True)
class Cell:
    true: int  # places in `Confusion.labels`
    predicted: int
    rows: int
    share: float  # of the true class's rows


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix without its empty cells, so that many classes cost little."""

    labels: list[str]
    cells: dict[tuple[int, int], Cell]

    @classmethod
    def of(cls, classes: Array, truth: Array, predicted: Array) -> Self:
        """Labels in `truth` that the model never learned follow its `classes`."""
        labels = list(dict.fromkeys([*classes.tolist(), *truth.tolist()]))
        place = {label: index for index, label in enumerate(labels)}
        rows, columns = ([place[label] for label in side.tolist()] for side in (truth, predicted))
        sizes = Counter(rows)
        cells = {
            pair: Cell(*pair, count, count / sizes[pair[0]])
            for pair, count in Counter(zip(rows, columns, strict=True)).items()
        }
        return cls([str(label) for label in labels], cells)

    def commonest_mistakes(self, count: int) -> list[Cell]:
        mistakes = [cell for cell in self.cells.values() if cell.true != cell.predicted]
        return sorted(mistakes, key=lambda cell: (-cell.rows, cell.true, cell.predicted))[:count]
