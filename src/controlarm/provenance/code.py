"""The code that a module runs, found from its imports.

This one list serves DVC's dependencies, the keys of stored fits and the lock.
"""

import ast
import functools
import re
from pathlib import Path

from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.site import project_root

ASSETS = "assets"
JOB_FUNCTION = re.compile(r"(controlarm[.\w]*):\w+")
# How work is run, recorded and shown decides no number, so it may be mended without an amendment.
NOT_LOCKED = (
    "controlarm.comparison.figure",
    "controlarm.jobs",
    "controlarm.progress",
    "controlarm.registry",
    "controlarm.report",
)


def code_files(root: Path, *modules: str, without: tuple[str, ...] = ()) -> dict[str, str]:
    """SHA-256 by relative path of every file of the project at `root` that `modules` import, however indirectly.

    Imports inside functions count, and so do job functions named as "module:function". A module also uses the files
    of the `assets` folder beside it whose names start with its own, as report.py uses assets/report.html. The
    search does not enter the modules and packages of `without`.
    """
    found: set[Path] = set()
    pending = list(modules)
    for module in modules:
        if not _file_of(root, module):
            raise UserError(f"{root} holds no code for {module}; run this in a study made by `controlarm init`")
    while pending:
        module = pending.pop()
        path = _file_of(root, module)
        if path and path not in found and not any(f"{module}.".startswith(f"{each}.") for each in without):
            found.add(path)
            found.update(asset for asset in (path.parent / ASSETS).glob(f"{path.stem}*") if asset.is_file())
            pending += [module.rpartition(".")[0], *_imports(module, path, path.read_bytes())]
    return dict(sorted((path.relative_to(root).as_posix(), sha256_file(path)) for path in found))


def locked_code(folder: Path, *modules: str) -> dict[str, str]:
    """The code that decides a study's numbers, given the modules that compute them."""
    return code_files(project_root(folder), *modules, without=NOT_LOCKED)


def code_hash(root: Path, *modules: str) -> str:
    return sha256_json(code_files(root, *modules))


def _file_of(root: Path, module: str) -> Path | None:
    parts = module.split(".")
    base = (root / "src" if parts[0] == "controlarm" else root).joinpath(*parts)
    candidates = (base / "__init__.py", base.parent / f"{base.name}.py") if module else ()
    # The listing tells `Ranks`, a class, from ranks.py on a file system that ignores case.
    return next((path for path in candidates if path.is_file() and path in path.parent.iterdir()), None)


@functools.cache  # the stages share most of their files
def _imports(module: str, path: Path, content: bytes) -> tuple[str, ...]:
    try:
        tree = ast.parse(content, str(path))
    except SyntaxError as error:
        raise UserError(f"{path} is not valid Python (line {error.lineno}: {error.msg}); mend it") from error
    modules, package = [], module.split(".")[: None if path.stem == "__init__" else -1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else []
            base = ".".join(filter(None, [*above, node.module]))
            modules += [base, *(f"{base}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Constant) and (job := JOB_FUNCTION.fullmatch(str(node.value))):
            modules.append(job[1])
    return tuple(modules)
