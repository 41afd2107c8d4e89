"""The two processes of a trial: the counterpart, and the runtime that drives it."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np

from hardware.pages import ROOT

PATIENCE = 90  # s; only a failing test waits this long.
# Nothing of the caller's Python or ROS set-up may leak into the test-only environments.
ENVIRONMENT = {"PATH": os.defpath, "HOME": ".", "OPENBLAS_NUM_THREADS": "1"} | {
    name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")
}


def program(environment, name):
    return ROOT / ".venvs" / environment / "bin" / name


def require_isolation():
    """A real arm on the network must never hear a test."""
    lines = Path("/proc/self/net/dev").read_text().splitlines()[2:]
    if [line.split(":")[0].strip() for line in lines] != ["lo"]:
        raise RuntimeError("Run this through scripts/test-hardware or scripts/isolated.")


class Process(subprocess.Popen):
    def __init__(self, words, folder, **streams):
        require_isolation()
        super().__init__(list(map(str, words)), cwd=folder, env=ENVIRONMENT, text=True, **streams)

    def __exit__(self, *details):
        self.kill()
        super().__exit__(*details)


class Counterpart(Process):
    def __init__(self, environment, script, folder, settings):
        self._record = folder / "record.jsonl"
        self._record.write_text("")
        script = Path(__file__).parent / "counterparts" / script
        words = [program(environment, "python"), script, json.dumps(settings)]
        super().__init__(words, folder, stdin=subprocess.PIPE)
        self.wait_for(lambda state: True)

    def tell(self, *call):
        """Call a method of the simulated arm."""
        print(json.dumps(call), file=self.stdin, flush=True)

    def pause(self):
        """It falls silent with its connections open, as behind a pulled cable."""
        self.send_signal(signal.SIGSTOP)

    def resume(self):
        self.send_signal(signal.SIGCONT)

    def states(self, since=0):
        states = map(json.loads, self._record.read_text().split("\n")[:-1])
        return [state for state in states if state["time"] >= since]

    def series(self, key, since=0):
        return np.array([state[key] for state in self.states(since)])

    def wait_for(self, is_met, run=None):
        """The first state from now on that meets the condition, while `run` lasts."""
        began = time.monotonic()
        while time.monotonic() < began + PATIENCE and self.poll() is None:
            for state in filter(is_met, self.states(began)):
                return state
            assert run is None or run.poll() is None, f"The run ended early: {run.communicate()}"
            time.sleep(0.05)
        raise AssertionError(f"The counterpart never got there: {self.states()[-1:]}")

    def state_after(self, seconds):
        due = time.monotonic() + seconds
        return self.wait_for(lambda state: state["time"] > due)

    def wait_for_motion(self, run, angle=0.06):
        start = np.array(self.state_after(0)["position"])
        self.wait_for(lambda state: np.abs(state["position"] - start).max() > angle, run)


class Runtime(Process):
    """A command of the runtime's environment."""

    def __init__(self, environment, words, folder):
        words = [program(environment, words[0]), *words[1:]]
        super().__init__(words, folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def finish(self, status=0, timeout=PATIENCE):
        """Its output and its errors, if it ends with `status`."""
        output, errors = self.communicate(timeout=timeout)
        assert self.returncode == status and "Traceback" not in errors, output + errors
        return output, errors

    def report(self, status=0, timeout=PATIENCE):
        return json.loads(self.finish(status, timeout)[0])
