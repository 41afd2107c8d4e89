"""Frames to an MP4 or a GIF."""

import contextlib
import subprocess
from collections.abc import Iterable
from pathlib import Path

import imageio_ffmpeg

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import replacing
from pg_arm_envs.view.camera import HEIGHT, WIDTH

ENCODINGS = {
    ".mp4": ["-pix_fmt", "yuv420p", "-movflags", "+faststart"],
    ".gif": ["-vf", "split[a][b];[a]palettegen=128[colours];[b][colours]paletteuse=dither=none"],
}


def write_video(path: Path, frames: Iterable[Array], fps: float) -> None:
    """Encode RGB frames of the camera's size, one at a time."""
    source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {fps} -i -".split()
    with replacing(path) as draft:
        command = [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-v", "error", *source]
        command += [*ENCODINGS[path.suffix.lower()], f"file:{draft}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ffmpeg:
            assert ffmpeg.stdin
            with contextlib.suppress(BrokenPipeError):  # Its own message says why.
                for frame in frames:
                    ffmpeg.stdin.write(frame.tobytes())
            complaint = ffmpeg.communicate()[1].decode(errors="replace").strip()
        if ffmpeg.returncode or complaint:
            raise PgArmError(f"Cannot write {path}: {complaint.rpartition(': ')[2]}.")
