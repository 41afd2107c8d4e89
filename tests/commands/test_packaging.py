"""The built wheels hold what they should, and work away from the checkout."""

import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = {
    "pg_arm": ".",
    "pg_arm_envs": "envs",
    "pg_arm_deploy": "deploy",
    "pg_arm_assets": "assets",
}


def unpacked_wheel(project, folder):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(folder)]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
        return {name for name in wheel.namelist() if ".dist-info" not in name}


def files_of(package):
    root = ROOT / SOURCES[package]
    paths = (
        path for path in (root / package).rglob("*") if path.is_file() and path.suffix != ".pyc"
    )
    return {str(path.relative_to(root)) for path in paths}


def test_the_main_wheel_is_whole(tmp_path):
    assert unpacked_wheel(ROOT, tmp_path) == set().union(*map(files_of, SOURCES))
    script = (
        "import pg_arm, pg_arm_assets; pg_arm.inspect('desk4');"
        "print(pg_arm.__file__, pg_arm_assets.__file__)"
    )
    homes = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert homes.count(str(tmp_path)) == 2


def test_the_runtime_wheel_holds_the_runtime_alone(tmp_path):
    assert unpacked_wheel(ROOT / "deploy", tmp_path) == files_of("pg_arm_deploy")
