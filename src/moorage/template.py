"""A study's folder, copied from the template that ships with the package. The rules stay in the package."""

import hashlib
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from moorage.errors import InputError
from moorage.files import atomic_path

# pyproject.toml copies the same names into the wheel.
PARTS = ("Snakefile", "workflow", "config", "profiles", ".snakemake-workflow-catalog.yml")
BACKUP = "workflow-0.1.0"
# What moorage 0.1.0 copied into a study, and the package now holds or has changed.
_OUTDATED = ("workflow/Snakefile", "workflow/rules", "workflow/report", "workflow/schemas")
# Files that a user may have adapted, which are replaced only while they have this checksum.
_OUTDATED_IF_UNEDITED = {
    "envs/moorage.yaml": "82bca17d39315ad3",
    "workflow/profiles/generic/config.yaml": "331e4deb9d8deefb",
}


def template_root() -> Path:
    package = Path(__file__).parent
    # In an editable install, the checkout is the template.
    return package / "study_template" if (package / "study_template").is_dir() else package.parents[1]


def template_files() -> dict[Path, Path]:
    """Each file's place in a study folder, and where it is now."""
    root = template_root()
    found = [path for part in PARTS for path in (root / part, *sorted((root / part).rglob("*")))]
    return {
        path.relative_to(root): path for path in found if path.is_file() and path.parent.name != "__pycache__"
    }


def write_template(folder: str | os.PathLike[str]) -> None:
    """Copy the template into `folder`, and leave whatever else is there."""
    _copy(template_files(), Path(folder))


def upgrade_study(folder: Path) -> list[str]:
    """Make a folder of moorage 0.1.0 use the package's rules, and return what moved to `BACKUP`.

    Nothing is deleted, and the config and the results are not touched.
    """
    snakefile = folder / "workflow/Snakefile"
    if not snakefile.is_file() and not (folder / BACKUP).is_dir():
        raise InputError(f"{folder} is not a study: it has no workflow/Snakefile; leave out --upgrade")
    moved = []
    if snakefile.is_file() and b"launch.load_study" in snakefile.read_bytes():
        unedited = [
            name for name, known in _OUTDATED_IF_UNEDITED.items() if _checksum(folder / name) == known
        ]
        # The Snakefile goes last, so that an upgrade that was interrupted can be run again.
        moved = [name for name in (*unedited, *reversed(_OUTDATED)) if (folder / name).exists()]
        if taken := [name for name in moved if (folder / BACKUP / name).exists()]:
            raise InputError(f"{folder / BACKUP / taken[0]} exists; move {BACKUP} away, and upgrade again")
        for name in moved:
            os.renames(folder / name, folder / BACKUP / name)
    missing = {name: source for name, source in template_files().items() if not (folder / name).exists()}
    _copy({name: source for name, source in missing.items() if name.parts[0] == "workflow"}, folder)
    return moved


def _checksum(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16] if file.is_file() else None


def _copy(files: dict[Path, Path], folder: Path) -> None:
    with ExitStack() as drafts:
        for name, source in files.items():
            draft = drafts.enter_context(atomic_path(folder / name))
            shutil.copyfile(source, draft)  # without its mode, which is read-only in some installations
            if name.suffix == ".sh":
                draft.chmod(0o755)
