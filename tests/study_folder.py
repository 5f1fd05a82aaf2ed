"""Running the real workflow in a scratch folder."""

import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]
OSTIA = {"path": "package:iris_sample_data/sample_data/ostia_monthly.nc", "region": [-3, 3, 80, 110]}


@dataclass(frozen=True)
class StudyFolder:
    folder: Path

    def command(self, config, *arguments):
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self.folder / "study.yaml"
        file.write_text(yaml.safe_dump(config, sort_keys=False))
        places = ["--snakefile", ROOT / "Snakefile", "--directory", self.folder, "--configfile", file]
        return [sys.executable, "-m", "snakemake", *places, "--cores", "2", *arguments]

    def start(self, config, *arguments, **environment):
        command, output = (
            self.command(config, *arguments),
            {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT},
        )
        return subprocess.run(command, **output, text=True, env=os.environ | environment, timeout=400)

    def run(self, config, *arguments, **environment):
        """The jobs that ran, or would run, as (rule, *wildcard values)."""
        done = self.start(config, *arguments, **environment)
        assert done.returncode == 0, done.stdout[-5000:]
        jobs = re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", done.stdout, re.MULTILINE)
        return {
            (rule, *re.findall(r"=([^,\n]+)", "".join(re.findall(r"wildcards: .*", details))))
            for rule, details in jobs
        }

    def kill_when(self, config, condition, *arguments):
        """Start a run, and kill it and its jobs as soon as `condition()` holds."""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(self.command(config, *arguments), start_new_session=True, **quiet) as run:
            while run.poll() is None and not condition():
                time.sleep(0.01)
            os.killpg(run.pid, signal.SIGKILL)

    def result(self, name):
        return self.folder / "results" / "study" / name

    def table(self, name):
        return pd.read_csv(self.result(f"{name}.csv"))


def of_rule(jobs, rule):
    return {job[1:] for job in jobs if job[0] == rule}
