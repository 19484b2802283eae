"""How often `compare` flags a random removal, with a real deterministic model: naive Bayes on ADE's words."""

from pathlib import Path

import click
import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer

from controlarm import compare
from controlarm.provenance.streams import stream

TRAIN, TEST, REMOVED = 3000, 2000, 210  # ADE's own leak is 7% of the training rows too


@click.command()
@click.argument("ade", type=click.Path(exists=True, path_type=Path))
@click.option("--runs", default=1000, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(ade: Path, runs: int, seed: int) -> None:
    """ADE is a Parquet file of the corpus, with the columns `text` and `label`."""
    table = pl.read_parquet(ade).unique("text", maintain_order=True).sample(TRAIN + TEST, shuffle=True, seed=seed)
    words = CountVectorizer(min_df=3, dtype=np.float64).fit_transform(table["text"])
    classes = np.column_stack([table["label"] == 0, table["label"] == 1])
    train, test = words[:TRAIN].T.tocsr(), words[TRAIN:]

    def accuracy(rows: np.ndarray, seed: int) -> float:
        used = np.zeros((TRAIN, 2))
        used[rows] = classes[rows]
        counts = train @ used + 1
        predicted = (test @ np.log(counts / counts.sum(axis=0)) + np.log(used.sum(axis=0))).argmax(axis=1)
        return float(np.mean(predicted == classes[TRAIN:, 1]))

    random = stream(seed, "placebos")
    results = [compare(accuracy, random.permutation(TRAIN) < REMOVED) for _ in range(runs)]
    flagged = np.mean([result.verdict.direction != "not detected" for result in results])
    print(f"Accuracy on all rows {results[0].all_rows[0]:.3f}. Of {runs:,} placebos, {flagged:.1%} were flagged.")


if __name__ == "__main__":
    main()
