"""What the file system knows of a file, which must outlast its being replaced."""

import errno
import os
import stat
import sys
from pathlib import Path

from imgcluster.errors import OutputError

# The kernel's hashes and signatures of the old contents, which it writes anew itself.
_OF_CONTENTS = {"security.ima", "security.evm"}
_MACOS_ACL_AND_ATTRIBUTES = 1 | 4  # COPYFILE_ACL and COPYFILE_XATTR


def check_replaceable(path: Path) -> None:
    """Refuse a read-only file. Renaming over it would succeed, and for root so would writing."""
    status = path.stat()
    is_own = not hasattr(os, "geteuid") or os.geteuid() in (0, status.st_uid)
    if (is_own and not status.st_mode & stat.S_IWUSR) or not os.access(path, os.W_OK):
        raise OutputError(f"{path}: is read-only; make it writable, or write elsewhere with -o")


def copy_attributes(original: Path, replacement: Path) -> None:
    """Give a file the owner, group, mode, ACL and extended attributes of another."""
    old, new = original.stat(), replacement.stat()
    try:
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(replacement, old.st_uid, old.st_gid)
        _copy_extended_attributes(original, replacement)
    except PermissionError as error:
        raise OutputError(
            f"{original}: its owner or attributes cannot be kept; run as its owner, or write "
            "elsewhere with -o"
        ) from error
    replacement.chmod(stat.S_IMODE(old.st_mode))  # Last, as a change of owner clears some bits.


def _copy_extended_attributes(original: Path, replacement: Path) -> None:
    if sys.platform == "linux":
        # The ACL is one of them. The replacement may have inherited another from its folder.
        old, new = _extended_attributes(original), _extended_attributes(replacement)
        for name in new.keys() - old.keys():
            if not name.startswith("security."):
                os.removexattr(replacement, name)
        for name, value in old.items():
            if new.get(name) != value:
                os.setxattr(replacement, name, value)
    elif sys.platform == "darwin":
        import ctypes

        copyfile = ctypes.CDLL(None, use_errno=True).copyfile
        if copyfile(bytes(original), bytes(replacement), None, _MACOS_ACL_AND_ATTRIBUTES):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _extended_attributes(path: Path) -> dict[str, bytes]:
    try:
        names = os.listxattr(path)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}
    return {name: os.getxattr(path, name) for name in names if name not in _OF_CONTENTS}
