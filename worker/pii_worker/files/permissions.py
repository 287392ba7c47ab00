"""Who may read an output: never anyone who could not read its input."""

import contextlib
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_OWNER, _GROUP, _OTHERS = stat.S_IRWXU, stat.S_IRWXG, stat.S_IRWXO


class Permissions(NamedTuple):
    """The most that an output may allow; the umask still applies. With no `group`, any will do."""

    mode: int = 0o666
    group: int | None = None

    def for_owner(self) -> "Permissions":
        """These permissions, for an output that holds the values."""
        return Permissions(self.mode & _OWNER)


PRIVATE = Permissions(0o600)


def of_input(source: int | Path) -> Permissions:
    """The permissions for a copy of the open file or the folder `source`. A pipe sets no limit."""
    status = os.stat(source)  # noqa: PTH116  (may be a descriptor)
    if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
        return Permissions()
    mode = status.st_mode & 0o777 | PRIVATE.mode
    # With an access list, the group's bits are the most that any listed user has, and not the group's own.
    return Permissions(mode & _OWNER if _has_access_list(source) else mode, status.st_gid)


def replacing(target: Path, wanted: Permissions) -> Permissions:
    """`wanted`, and no more than the file at `target` allows, if there is one."""
    if not target.exists():
        return wanted
    old = of_input(target)
    return Permissions(wanted.mode & (old.mode | _OWNER), old.group if wanted.group is None else wanted.group)


def grant(path: Path, permissions: Permissions) -> None:
    """Open `path`, which was made for its owner alone, as far as `permissions` allow."""
    if os.name == "nt":
        return  # There a new file inherits its folder's access list.
    mode = permissions.mode & ~_umask()
    if permissions.group not in (None, path.stat().st_gid):
        try:
            os.chown(path, -1, permissions.group or 0)
        except OSError:
            # Under another group, members and others may each have only what both had.
            shared = mode >> 3 & mode & _OTHERS
            mode = mode & _OWNER | shared << 3 | shared
    # Some file systems, such as FAT, keep no modes.
    with contextlib.suppress(OSError):
        path.chmod(mode | path.stat().st_mode & stat.S_ISGID)


def mirror_folders(folders: Sequence[tuple[Path, Path]], wanted: Permissions) -> Permissions:
    """Make the folders above an output file, and return the permissions for the file.

    Args:
        folders: Each input folder and its copy, outermost first.
        wanted: The file's own permissions. They shrink if a copy was there already and is more open.
    """
    mode = wanted.mode
    for source, copy in folders:
        allowed = of_input(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            copy.mkdir(_OWNER)
            grant(copy, allowed._replace(mode=allowed.mode | _OWNER))
        actual = copy.stat()
        if actual.st_mode & ~allowed.mode & stat.S_IXOTH:
            mode &= ~_OTHERS if wanted.group == allowed.group and allowed.mode & stat.S_IXGRP else _OWNER
        is_same_group = actual.st_gid == allowed.group
        if actual.st_mode & stat.S_IXGRP and not allowed.mode & (
            stat.S_IXGRP if is_same_group else stat.S_IXOTH
        ):
            mode &= _OWNER
    return wanted._replace(mode=mode)


def _has_access_list(source: int | Path) -> bool:
    try:
        return hasattr(os, "listxattr") and "system.posix_acl_access" in os.listxattr(source)
    except OSError:
        return False


def _umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask
