"""The files that `--exclude` and `--gitignore` leave out."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePath

from pii_worker.errors import InputError


def is_excluded(paths: Sequence[PurePath], globs: Sequence[str]) -> bool:
    """Whether one of `globs` matches a file or folder. `paths` are its spellings, from different folders.

    A glob with no slash matches a name at any depth. `*` also matches slashes, and `**/` may match nothing.
    """
    for glob in globs:
        trimmed = glob.replace(os.sep, "/").rstrip("/")
        bare = trimmed.removeprefix("./").removeprefix("/")
        spellings = [path.as_posix() for path in paths] + ([] if "/" in trimmed else [paths[0].name])
        forms = {trimmed, bare, bare.replace("**/", "")}
        if any(fnmatch(spelling, form) for spelling in spellings for form in forms):
            return True
    return False


def ignored_by_git(folder: Path) -> set[Path]:
    """The files and folders below `folder` that git ignores.

    Git itself is asked. Only it knows every source of rules, and that a tracked file is never ignored.
    """
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    if work_tree(folder):
        listed = _git(folder, *listing)
    else:
        with tempfile.TemporaryDirectory() as empty:
            _git(folder, "init", "--quiet", "--bare", empty)
            listed = _git(folder, f"--git-dir={empty}", "--work-tree=.", *listing)
    return {folder / os.fsdecode(name) for name in listed.split(b"\0") if name}


def work_tree(folder: Path) -> Path | None:
    """The top of the git repository that `folder` lies in, if any."""
    real = folder.resolve()
    tops = (top for top in (real, *real.parents) if (top / ".git").is_file() or (top / ".git/HEAD").exists())
    return next(tops, None)


def _git(folder: Path, *arguments: str) -> bytes:
    # A repository's settings could name a monitor program, which git would run. Inside a hook, the
    # variables would point git at the hook's repository.
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=", *arguments]
    hook_variables = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in hook_variables}
    try:
        result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=environment)
    except OSError:
        raise InputError("--gitignore needs git, which was not found; install it, or use --exclude") from None
    if result.returncode:
        raise InputError(f"git cannot list what it ignores in {folder}; run `git status` there to see why")
    return result.stdout
