"""The exact search of 19,561 rows in 123,287 of width 768, against their bare float32 product.

The rows are real DINOv2 rows. Only 11,209 exist, so each is a blend of two of them. Half of the 19,561 are then made
noisy copies of gallery rows, as half of the published texts describe a COCO image.
"""

import click
import torch

from benchmarks.inputs import bare_product_seconds, real_rows
from benchmarks.timing import hardware, peak_gigabytes, print_table, timed
from controlarm.embeddings import neighbours
from controlarm.embeddings.neighbours import close_pairs


@click.command(help=__doc__)
@click.option("--least", default=0.9, show_default=True, help="The least cosine.")
def main(least: float) -> None:
    random, real = torch.Generator().manual_seed(0), real_rows()[0]

    def blends(count: int) -> torch.Tensor:
        first, second = torch.randint(len(real), (2, count), generator=random)
        return torch.nn.functional.normalize(real[first].add_(real[second], alpha=0.7))

    queries, gallery = blends(19_561), blends(123_287)
    queries[:9_598] = gallery[:9_598] + 0.007 * torch.randn(9_598, 768, generator=random)
    bare, rows, answers = bare_product_seconds(queries, gallery), [], []
    for name in "as chosen for this processor", "in float32, as where 8-bit products are slow":
        close_pairs(queries[:1024], gallery[:1024], least)  # compiles
        seconds, (pairs, _) = timed(lambda: close_pairs(queries, gallery, least))
        rows.append([name, len(pairs), seconds, bare, seconds / bare])
        answers.append(pairs.tobytes())
        neighbours.worth_quantising = lambda *_: False
    assert answers[0] == answers[1]
    print(f"{hardware()}; peak {peak_gigabytes():.1f} GB")
    print_table(["search", "pairs", "search, s", "bare product, s", "ratio"], rows)


if __name__ == "__main__":
    main()
