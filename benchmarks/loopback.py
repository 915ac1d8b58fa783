"""A real Ray cluster whose nodes are all on this machine, and which contacts no other.

A process of its own holds the nodes, and ends them when its input closes.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


class Cluster:
    """Whoever connects needs `access` in their environment. The nodes also get `environment`."""

    def __init__(self, **environment):
        self.address = None
        self.access = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        # Not a test's own folder, whose path is too long for Ray's sockets.
        self._folder = tempfile.TemporaryDirectory(prefix="ray")
        self.home = Path(self._folder.name)
        # Without this file the head asks the metadata addresses of three clouds, even with usage statistics off.
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")
        private = {
            "HOME": str(self.home),
            "RAY_TMPDIR": str(self.home),
            "RAY_USAGE_STATS_ENABLED": "0",
            # Otherwise the head sends one report to say that they are off.
            "RAY_USAGE_STATS_REPORT_URL": "",
            # Ray then takes loopback for this machine's address, and does not route a socket to a public one.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        self._holder = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=self.home,
            env=os.environ | self.access | environment | private,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
        self._folder.cleanup()

    def add_node(self, cpus, gpus=0):
        """The first is the head."""
        print(json.dumps({"num_cpus": cpus, "num_gpus": gpus}), file=self._holder.stdin, flush=True)
        self.address = json.loads(self._holder.stdout.readline())

    def stop(self):
        """Without warning, as if the machines had lost power."""
        if self._holder.returncode is None:
            self._holder.communicate()


def _hold():
    from ray import cluster_utils  # Ray brings psutil with it, so it goes first.

    import psutil  # isort: skip

    cluster = cluster_utils.Cluster()
    try:
        for line in sys.stdin:
            cluster.add_node(**json.loads(line), include_dashboard=False, include_log_monitor=False, no_monitor=True)
            print(json.dumps(cluster.address), flush=True)
    finally:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()


if __name__ == "__main__":
    _hold()
