"""Build a folder that runs pii-worker, pii-install and pii-redact on a machine without Python.

Run it with a Python that has this project and its `bundle` extra, on the platform that the folder is for.
"""

import argparse
import importlib.metadata
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pii_manifests import command

_WORKER = "pii-worker"
_OTHER_COMMANDS = ("pii-install", "pii-redact")
# Not PyInstaller's `_internal`, which the host app may have one of.
_CONTENTS = "pii-worker-files"
# Their modules are imported by name at run time, where PyInstaller cannot see it.
_WHOLE_PACKAGES = (
    "pii_manifests",
    "pii_worker",
    "pii_installer",
    "stdnum",
    "phonenumbers",
    "huggingface_hub",
)
# Optional imports of ours and of our dependencies, which must stay out even where they are installed.
_LEFT_OUT = """
    IPython PIL _pytest aiohttp fastapi flax gradio hypothesis jax jinja2 keras matplotlib mypy onnxscript
    pandas pii_trainer pii_worker.commands.gateway pii_worker.gateway pii_worker.redact.spark
    pyarrow pydantic pyspark pytest rapidocr
    lxml.builder lxml.html lxml.isoschematron lxml.objectify lxml.sax sqlite3 yaml._yaml yaml.cyaml _yaml
    scipy setuptools sympy tensorflow tkinter torch transformers
"""


def build(folder: Path) -> None:
    with tempfile.TemporaryDirectory(prefix=".bundle-", dir=folder.parent) as scratch:
        arguments = [
            f"--name={_WORKER}",
            f"--contents-directory={_CONTENTS}",
            *(f"--{place}path={Path(scratch, place)}" for place in ("dist", "work", "spec")),
            *(f"--collect-submodules={name}" for name in _WHOLE_PACKAGES),
            *(f"--collect-data={name}" for name in _WHOLE_PACKAGES),
            *(f"--exclude-module={name}" for name in _LEFT_OUT.split()),
            # For the dependencies' licences.
            "--recursive-copy-metadata=pii-worker",
            *(f"--add-data={path}:onnxruntime" for path in _runtime_licences()),
            "--exclude-module=readline",  # It would bring a library under the GPL.
            "--python-option=X utf8",
            "--noupx",
            str(Path(__file__).absolute().with_name("bundle_entry.py")),
        ]
        if subprocess.run([sys.executable, "-m", "PyInstaller", "--log-level=ERROR", *arguments]).returncode:
            sys.exit("bundle: PyInstaller failed; its messages are above")
        built = Path(scratch, "dist", _WORKER)
        worker = built / (_WORKER + ".exe" * (sys.platform == "win32"))
        _strip_python(built / _CONTENTS)
        for name in _OTHER_COMMANDS:
            # Each holds all of the Python code, so they share one file on disk.
            worker.with_stem(name).hardlink_to(worker)
        if folder.exists():
            folder.rename(Path(scratch, "earlier"))
        built.rename(folder)


def _runtime_licences() -> list[Path]:
    """ONNX Runtime keeps them in its package, not with its metadata."""
    files = importlib.metadata.files("onnxruntime") or []
    return [Path(file.locate()) for file in files if file.name in ("LICENSE", "ThirdPartyNotices.txt")]


def _strip_python(contents: Path) -> None:
    """Debugging symbols can be 25 MB of it. Wheels are left alone, since stripping breaks some of theirs."""
    libraries = [*contents.glob("libpython*.so*"), *contents.glob("**/lib-dynload/*.so")]
    if sys.platform == "linux" and libraries and shutil.which("strip"):
        subprocess.run(["strip", "--strip-debug", *libraries], check=True)


def _holds_only_a_bundle(folder: Path) -> bool:
    ours = {_WORKER, _CONTENTS, *_OTHER_COMMANDS}
    return folder.is_dir() and all(path.name.removesuffix(".exe") in ours for path in folder.iterdir())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default="dist/pii-worker", help="default: %(default)s"
    )
    folder = parser.parse_args().folder.resolve()
    if importlib.util.find_spec("PyInstaller") is None:
        sys.exit('bundle: PyInstaller is missing; run pip install ".[bundle]"')
    if folder.exists() and not _holds_only_a_bundle(folder):
        sys.exit(f"bundle: {folder} holds other files than an earlier bundle's; name a new folder")
    folder.parent.mkdir(parents=True, exist_ok=True)
    build(folder)
    # By inode, since the executables are hard links to one file.
    size = sum({status.st_ino: status.st_size for status in map(Path.lstat, folder.rglob("*"))}.values())
    print(f"{folder} ({size / 1e6:.0f} MB)")
    return 0


if __name__ == "__main__":
    sys.exit(command.run("bundle", main))
