"""What the scripts share: a cache, progress lines, system packages and pinned environments."""

import fcntl
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PINS = ROOT / "scripts" / "requirements"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fleet_adapter"
UV = "uv==0.14.0"


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def run(*command: object, env: dict[str, str] | None = None) -> str:
    """Run a set-up command, and show its output only if it fails."""
    words = [str(word) for word in command]
    done = subprocess.run(words, env=env, text=True, capture_output=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nThis failed: {' '.join(words)}")
    return done.stdout.strip()


def need(packages: dict[str, object]) -> None:
    """Install or name the Debian packages whose value says that they are missing."""
    if missing := [name for name, found in packages.items() if not found]:
        if os.geteuid() != 0 or not shutil.which("apt-get"):
            sys.exit(f"Missing system packages. Run: sudo apt-get install {' '.join(missing)}")
        say(f"Installing {', '.join(missing)}")
        quiet = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        run("apt-get", "update")
        run("apt-get", "install", "-y", "--no-install-recommends", *missing, env=quiet)


def cached(name: str, inputs: list[object], build: Callable[[Path], object]) -> Path:
    """Return a folder that `build` has filled, building it anew when an input changes."""
    texts = [entry.read_text() if isinstance(entry, Path) else entry for entry in inputs]
    folder = CACHE / f"{name}-{hashlib.sha256(repr(texts).encode()).hexdigest()[:10]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            say(f"Setting up {name} in {folder} (once)")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            (folder / "complete").touch()
    return folder


def uv() -> Path:
    def build(folder: Path) -> None:
        need({"python3-venv": importlib.util.find_spec("ensurepip")})
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin/pip", "install", UV)

    return cached("uv", [UV], build) / "bin/uv"


def venv(pins: str, python: str = sys.executable, *options: str) -> Path:
    """Return the Python of an environment with exactly the packages of a requirements file."""
    file, limits = PINS / f"{pins}.txt", PINS / "build.txt"

    def build(folder: Path) -> None:
        run(uv(), "venv", "--python", python, *options, folder)
        run(uv(), "pip", "install", "--python", folder, "--no-deps", "-r", file, "-b", limits)

    return cached(pins, [file, python, options], build) / "bin/python"
