"""Where the study keeps each encoder's arrays, and what it calls each fit."""

from pathlib import Path

from controlarm.sources.reduced import ROWS
from controlarm.sources.roles import ROLES, Role
from controlarm.studies.families.panel import Crossing, Member


def member_roles(member: Member) -> list[Role]:
    """Its training role, then its validation role."""
    return [role for role in ROLES if role.endswith(member.side)]


def encoder_folder(data: Path, member: Member) -> Path:
    return data / "embeddings" / member.name


def rows_path(data: Path, member: Member, role: Role) -> Path:
    return encoder_folder(data, member) / role / ROWS


def negatives_path(data: Path, member: Member) -> Path:
    return encoder_folder(data, member) / "negatives.npz"


def arrays_of(data: Path, crossing: Crossing) -> dict[Role, Path]:
    members = crossing.vision, crossing.language
    return {role: rows_path(data, member, role) for member in members for role in member_roles(member)}


def fit_name(crossing: Crossing, seed: int) -> str:
    return f"{crossing.name}/seed-{seed}"
