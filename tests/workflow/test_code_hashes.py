"""A job's hashes against what Python really imports when it runs."""

import subprocess
import sys

from moorage.workflow.code import is_compiled, method_modules, reached_from

FIT = """
import sys
from moorage.study.jobs.warm_up import compile_method
compile_method(method="robust", out=sys.argv[1])
print(*(name for name in sys.modules if name.startswith("moorage.")))
"""


def test_the_hashes_reach_every_module_that_fitting_and_rebuilding_import(tmp_path):
    done = subprocess.run([sys.executable, "-c", FIT, tmp_path / "done"], capture_output=True, text=True)
    imported = set(done.stdout.split()) - {"moorage.methods"}
    assert {"cleaning", "gaussian", "placement"} <= {name.split(".")[1] for name in imported}, done.stderr
    assert imported <= set(method_modules("robust") | reached_from("moorage.study.jobs.warm_up"))


def test_only_methods_with_kernels_are_compiled_ahead():
    assert [is_compiled(name) for name in ("robust", "mcc_rss", "qr")] == [True, True, False]
