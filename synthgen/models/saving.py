"""A saved model's two files: JSON and safetensors, never a pickle. Encrypted, each is sealed whole."""

import shutil
import tempfile
from itertools import islice
from pathlib import Path

from synthgen.errors import SynthgenError
from synthgen.security.keys import DataKey
from synthgen.storage import Folder, writing_to

FORMAT = "synthgen-model"
PLAIN = ARRAYS, DESCRIPTION = "arrays.safetensors", "model.json"
SEALED = tuple(f"{name}.sealed" for name in PLAIN)


def holds_model(folder: Folder) -> bool:
    return any(folder.size(names[-1]) is not None for names in (PLAIN, SEALED))


def check_destination(folder: Folder) -> None:
    """A model replaces an earlier model, but nothing else."""
    names = set(islice(folder.files(), 5))
    ours = names <= {*PLAIN, *SEALED} and holds_model(folder)
    if DESCRIPTION in names:
        ours &= FORMAT.encode() in folder.read(DESCRIPTION)
    if (names and not ours) or (folder.local and folder.local.is_file()):
        raise SynthgenError(f"{folder} holds something other than a model. Choose a new or empty folder.")
    folder.refuse_unwritable()


def write_files(folder: Folder, arrays: bytes, description: bytes, key: DataKey | None) -> None:
    files = {
        name: key.seal(content, name) if key else content
        for name, content in zip(SEALED if key else PLAIN, (arrays, description), strict=True)
    }
    check_destination(folder)
    with writing_to(folder):
        if folder.local:
            _swap_in(files, folder.local.resolve())
            return
        for name, content in files.items():
            folder.write(name, content)
        for name in PLAIN if key else SEALED:
            folder.delete(name)


def read_files(folder: Folder, key: DataKey | None) -> list[bytes]:
    """The arrays and the description."""
    if not holds_model(folder):
        raise SynthgenError(
            f"{folder} is not a model: there is no {folder / DESCRIPTION}. Name the --out folder of fit."
        )
    if folder.size(DESCRIPTION) is not None:
        return [folder.read(name) for name in PLAIN]
    if key is None:
        raise SynthgenError(f"The model in {folder} is encrypted. Name its data.key with --key.")
    return [key.unseal(folder.read(name), name) for name in SEALED]


def _swap_in(files: dict[str, bytes], folder: Path) -> None:
    """Whole or not at all, and readable by its owner alone."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        draft = Path(tempfile.mkdtemp(dir=scratch))
        for name, content in files.items():
            (draft / name).touch(0o600)
            (draft / name).write_bytes(content)
        if holds_model(Folder.at(folder)):
            folder.rename(Path(scratch, "replaced"))
        if folder.exists():  # an empty one may be a mount point, or somebody's working folder
            for name in files:
                shutil.move(draft / name, folder / name)
        else:
            draft.rename(folder)
