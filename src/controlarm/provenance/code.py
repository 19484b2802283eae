"""The code that a module runs, found from its imports.

This one list serves DVC's dependencies, the keys of stored fits and the lock.
"""

import ast
import functools
import re
from pathlib import Path

from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_file, sha256_json

ASSETS = "assets"
JOB_FUNCTION = re.compile(r"(controlarm[.\w]*):\w+")


def code_files(root: Path, *modules: str) -> dict[str, str]:
    """SHA-256 by relative path of every file of the project at `root` that `modules` import, however indirectly.

    Imports inside functions count, and so do job functions named as "module:function". A module also uses the files
    of the `assets` folder beside it whose names start with its own, as report.py uses assets/report.html.
    """
    found: set[Path] = set()
    pending = list(modules)
    for module in modules:
        if not _file_of(root, module):
            raise UserError(f"{root} holds no code for {module}; run this in a study made by `controlarm init`")
    while pending:
        module = pending.pop()
        path = _file_of(root, module)
        if path and path not in found:
            found.add(path)
            found.update(asset for asset in (path.parent / ASSETS).glob(f"{path.stem}*") if asset.is_file())
            pending += [module.rpartition(".")[0], *_imports(path, path.read_bytes())]
    return dict(sorted((path.relative_to(root).as_posix(), sha256_file(path)) for path in found))


def code_hash(root: Path, *modules: str) -> str:
    return sha256_json(code_files(root, *modules))


def _file_of(root: Path, module: str) -> Path | None:
    parts = module.split(".")
    base = (root / "src" if parts[0] == "controlarm" else root).joinpath(*parts)
    candidates = (base / "__init__.py", base.parent / f"{base.name}.py") if module else ()
    # The listing tells `Ranks`, a class, from ranks.py on a file system that ignores case.
    return next((path for path in candidates if path.is_file() and path in path.parent.iterdir()), None)


@functools.cache  # the stages share most of their files
def _imports(path: Path, content: bytes) -> tuple[str, ...]:
    modules = []
    for node in ast.walk(ast.parse(content, str(path))):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Constant) and (job := JOB_FUNCTION.fullmatch(str(node.value))):
            modules.append(job[1])
    return tuple(modules)
