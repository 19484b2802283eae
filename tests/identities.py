import polars as pl

from controlarm.sources.identity import build_identity


def identity_with(x, y, validation):
    """An identity table from lists of sources. A source that starts with ? is unknown."""

    def rows(sources):
        return pl.DataFrame(
            {
                "item_id": [f"item {row}" for row in range(len(sources))],
                "source": list(sources),
                "known": [not source.startswith("?") for source in sources],
                "category": [source[-1] for source in sources],
                "length": [len(source) for source in sources],
            }
        )

    return build_identity({"train_x": rows(x), "train_y": rows(y), "validation": rows(validation)})
