"""Assignments that stall a plain auction, against SciPy (synthetic)."""

import click
import torch

from benchmarks.assignment import compare, header
from benchmarks.timing import hardware, print_table
from controlarm.align import assign


@click.command(help=__doc__)
@click.option("--rows", default=2000, show_default=True, help="SciPy's time on some of these grows as the cube.")
@click.option("--limit", type=float, help="Stop a baseline after this many seconds.")
def main(rows: int, limit: float | None) -> None:
    random = torch.Generator().manual_seed(0)

    def normal(count: int, width: int = 768) -> torch.Tensor:
        return torch.randn(count, width, generator=random)

    def drawn_from(count: int) -> torch.Tensor:
        return normal(count)[torch.randint(count, (rows,), generator=random)]

    def low_rank(rank: int) -> tuple[torch.Tensor, torch.Tensor]:
        basis = normal(rank)
        return normal(rows, rank) @ basis, normal(rows, rank) @ basis

    cases = {
        "half the queries identical": lambda: (
            torch.cat([normal(rows // 2), drawn_from(1)[rows // 2 :]]),
            normal(rows),
        ),
        "half the keys identical": lambda: (normal(rows), torch.cat([normal(rows // 2), drawn_from(1)[rows // 2 :]])),
        "all keys identical": lambda: (normal(rows), drawn_from(1)),
        "all keys identical, oblong": lambda: (normal(rows), drawn_from(1)[: rows // 2]),
        "ten distinct rows a side": lambda: (drawn_from(10), drawn_from(10)),
        "ten distinct rows a side, oblong": lambda: (drawn_from(10), drawn_from(10)[: rows * 3 // 5]),
        "rank one": lambda: low_rank(1),
        "rank three": lambda: low_rank(3),
        "all scores equal": lambda: (torch.ones(rows, 768), torch.ones(rows, 768)),
        "scores of 0 and 1": lambda: [torch.eye(768)[torch.randint(768, (rows,), generator=random)] for _ in range(2)],
        "one side ten times the other": lambda: (normal(5 * rows), normal(rows // 2)),
        "width 4096": lambda: (normal(rows, 4096), normal(rows, 4096)),
    }
    assign(normal(1024), normal(1024))  # compiles
    print(hardware())
    print_table(header(("scipy",)), (compare(name, *cases[name](), ("scipy",), limit) for name in cases))


if __name__ == "__main__":
    main()
