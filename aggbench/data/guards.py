"""Warnings about what makes a benchmark meaningless."""

from aggbench.data.dataset import Dataset


def warnings_for(dataset: Dataset, folds: int | None) -> list[str]:
    """One sentence per finding. `folds` is None where the run does not cross-validate."""
    counts = dataset.y.value_counts(sort=False)
    small = [f"{label} ({count})" for label, count in counts.items() if count < (folds or 0)]
    if not small:
        return []
    return [f"classes with fewer rows than the {folds} folds: {', '.join(small)}"]
