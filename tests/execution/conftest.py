import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

PROGRAMS = "bash sh cat chown env find head id ln mkdir rm rmdir sleep stat tar touch grep ls tail".split()  # noqa: SIM905
# For the real agent CLIs.
REST_OF_LIBC = ("libm.so.6", "librt.so.1", "libdl.so.2", "libpthread.so.0")
# Podman's defaults ask for more open files than some hosts allow, and crun cannot use hybrid cgroups.
CONTAINERS_CONF = '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n'
WITH_RUNC = '[engine]\nruntime = "runc"\n'


def write_root_file_system(target):
    programs = [shutil.which(name) for name in PROGRAMS]
    linked = subprocess.run(["ldd", *programs], capture_output=True, encoding="utf-8").stdout
    with tarfile.open(target, "w", dereference=True) as archive:
        for name, path in zip(PROGRAMS, programs, strict=True):
            archive.add(path, f"bin/{name}")
        archive.add(shutil.which("env"), "usr/bin/env")
        archive.add("/tmp", recursive=False)
        libraries = set(re.findall(r"(/\S+) \(0x", linked))
        beside = (Path(library).with_name(name) for library in libraries for name in REST_OF_LIBC)
        for library in libraries | {str(path) for path in beside if path.exists()}:
            archive.add(library)


@pytest.fixture(scope="session")
def podman_image(tmp_path_factory):
    """An image of a few of this machine's programs, in a storage of its own."""
    if not shutil.which("podman"):
        pytest.skip("Podman is not installed")
    folder, image = tmp_path_factory.mktemp("podman"), "localhost/few-programs"
    storage = f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/run"\n'
    settings = {
        "CONTAINERS_STORAGE_CONF": storage,
        "CONTAINERS_CONF": CONTAINERS_CONF + (WITH_RUNC if shutil.which("runc") else ""),
    }
    write_root_file_system(folder / "root.tar")
    with pytest.MonkeyPatch.context() as patch:
        for variable, text in settings.items():
            (folder / variable).write_text(text, encoding="utf-8")
            patch.setenv(variable, str(folder / variable))
        for words in (
            ["import", folder / "root.tar", image],
            ["run", "--rm", "--network=none", image, "env"],
        ):
            finished = subprocess.run(["podman", *words], capture_output=True, encoding="utf-8")
            if finished.returncode:
                pytest.skip(f"Podman does not start here: {finished.stderr}")
        yield image
