"""A cluster of real Ray nodes, in network namespaces, under one fault of each kind."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

HARNESS = Path(__file__).parents[2] / "benchmarks" / "faults.py"
NO_NAMESPACES = 77


def test_a_cluster_under_faults_gives_the_unbroken_run():
    command = [sys.executable, HARNESS, "--faults=0", "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == NO_NAMESPACES:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert len(result["faults"]) == 13
    assert min(result["same"].values()) > 0
    assert result["shards sent to the trainer"] < result["shards in the windows"]
