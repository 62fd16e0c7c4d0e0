"""Install the package as a user would, borrowing its dependencies from the tests' environment."""

import subprocess
import sys
import sysconfig
import venv

from tests.support.workflow import ROOT


def call(*words, succeeds=True, **options):
    done = subprocess.run(
        list(map(str, words)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
    return done.stdout


def build_wheel(folder):
    """Build a source archive, and the wheel from that."""
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(folder, *requirement):
    """Make an environment that has this package from nowhere else, and give its bin folder."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    # The .pth files in there, such as the checkout's own, are not followed.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    call(folder / "bin" / "python", "-m", "pip", "install", *options, *requirement, cwd=folder)
    return folder / "bin"
