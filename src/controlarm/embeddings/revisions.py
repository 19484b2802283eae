"""Which weights an encoder means. Each is pinned, so that all the caches of a study come from the same ones."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from controlarm.embeddings.encoders import ENCODERS_FILE, Encoder
from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.site import keep_out_of_git, project_root, site_folder

SECONDS_TO_CONNECT = 5


def model_place(encoder: Encoder) -> str:
    """A relative folder is relative to the study, also where DVC runs an experiment in a copy of it."""
    relative = encoder.local and not Path(encoder.model).is_absolute()
    return str(site_folder(project_root()).parent / encoder.model) if relative else encoder.model


def folder_revision(folder: Path) -> str:
    if not (folder / "config.json").is_file():
        raise UserError(f"{folder} has no config.json; name a folder that `save_pretrained` wrote")
    return sha256_json({path.name: sha256_file(path) for path in folder.glob("[!.]*") if path.is_file()})


def check_revision(encoder: Encoder) -> None:
    """A pinned Hugging Face commit needs no network here."""
    if encoder.local:
        found = folder_revision(Path(model_place(encoder)))
    elif Path(encoder.model).is_dir():
        # transformers would load that folder in place of the named model, whatever the revision says.
        raise UserError(f"{encoder.model} is a folder, so write it as ./{encoder.model} in {ENCODERS_FILE}")
    elif re.fullmatch("[0-9a-f]{40}", encoder.revision or ""):
        return
    else:
        from transformers.utils import cached_file

        try:
            options = {"revision": encoder.revision, "local_files_only": is_offline(encoder)}
            found = Path(str(cached_file(encoder.model, "config.json", **options))).parent.name
        except (OSError, ValueError) as error:
            raise not_loaded(encoder, error) from error
    if found != encoder.revision:
        if encoder.local:  # every new folder passes here once
            _ignore(Path(model_place(encoder)))
        raise UserError(
            f"the encoder {encoder.name} is not pinned to the present files of {encoder.model}; "
            f"to use them, write `revision: {found}` in its entry of {ENCODERS_FILE}"
        )


def is_offline(encoder: Encoder) -> bool:
    """Whether the hub cannot be reached, by one try. Its client would retry each file for half a minute."""
    return not encoder.local and not _hub_answers(encoder.model)


@cache
def _hub_answers(model: str) -> bool:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        get_hf_file_metadata(hf_hub_url(model, "config.json"), timeout=SECONDS_TO_CONNECT)
    except Exception as error:  # by name, since the client's HTTP library differs between its versions
        return not re.search("Connect|Proxy|Offline", type(error).__name__)
    return True


def _ignore(folder: Path) -> None:
    """Weights may hold what they were trained on, so a folder inside the study stays out of git."""
    with suppress(UserError):  # outside a study, or tracked on purpose
        keep_out_of_git(folder, site_folder(project_root()).parent)


def not_loaded(encoder: Encoder, error: Exception) -> UserError:
    cause = str(error).strip().partition("\n")[0][:300]
    if is_offline(encoder):
        cause = "Hugging Face cannot be reached, and this machine has no copy of the model"
    return UserError(
        f"the encoder {encoder.name} could not be loaded from {encoder.model} ({cause}); check the network and its "
        f"entry of {ENCODERS_FILE}, where a folder must start with ./ or /"
    )
