"""Time and peak memory of each command, beside a Python process that imports xarray and loads the same file.

    MOORAGE_DATA=folder python benchmarks/command_line.py [--scale 10] [--repeats 2] [--cpu] [--only fit]

The small field is North Pacific COBE. The large one is simulated: COBE interpolated to `scale` times the
cells, plus noise. It is run once.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from tables import write_table

ENLARGE = """
import sys, numpy as np, xarray as xr
source, target, scale = sys.argv[1], sys.argv[2], float(sys.argv[3])
sst = xr.load_dataset(source).sst
axes = {d: np.linspace(*sst[d].values[[0, -1]], round(sst.sizes[d] * scale**0.5)) for d in ("lat", "lon")}
fine = sst.interp(axes).fillna(sst.interp(axes, method="nearest")).astype("float32")
fine += np.random.default_rng(0).normal(0, 0.05, fine.shape).astype("float32")
stored = {key: sst.encoding[key] for key in ("zlib", "shuffle", "complevel", "chunksizes")}
fine.assign_attrs(sst.attrs).to_netcdf(target, encoding={"sst": stored})
"""


LOAD = "import sys, xarray; xarray.load_dataset(sys.argv[1])"
# In order, since each may read what an earlier one wrote.
COMMANDS = {
    "`fit`, with its report": "fit FIELD --out plan",
    "`replan`, with its report": "replan plan --min-spacing-km 2000 --out again",
    "`reduce`, with its report": "reduce plan --remove 3 --out cut",
    "`sample`": "sample plan FIELD --out readings.csv",
    "`reconstruct`": "reconstruct plan readings.csv --out field.nc",
    "`reconstruct --report`": "reconstruct plan readings.csv --index nino34 --out field.nc --report",
    "`verify`": "verify plan readings.csv --out health.csv",
    "`evaluate`": "evaluate plan FIELD --out scores.csv",
    "`compare`, with its report": "compare plan cut FIELD --out comparison",
    "`clean`": "clean FIELD --out clean.nc",
    "`codec train`": "codec train readings.csv --max-error 0.1 --out codec.json",
    "`codec encode`": "codec encode codec.json readings.csv --out packets.bin",
    "`codec decode`": "codec decode codec.json packets.bin --out decoded.csv",
}


def compile_package():
    """As pip does when it installs. A checkout may have no bytecode, though every peer has."""
    compileall.compile_dir(find_spec("moorage").submodule_search_locations[0], quiet=1)


def measure(command, folder, cpu):
    """Seconds, and peak resident megabytes, with every core and the BLAS's own choice of kernels."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "OPENBLAS_"))}
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    seconds = usage.ru_utime + usage.ru_stime if cpu else time.perf_counter() - start
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def columns(field, folder, names, repeats, cpu):
    """For loading and each command: its best seconds, their ratio to loading, and its peak memory."""
    moorage = Path(sys.executable).with_name("moorage")
    commands = [[sys.executable, "-c", LOAD, field]] + [
        [moorage, *(field if word == "FIELD" else word for word in COMMANDS[name].split()), "--force"]
        for name in names
    ]
    runs = [[measure(command, folder, cpu) for command in commands] for _ in range(repeats)]
    best = [min(results) for results in zip(*runs, strict=True)]
    return [[f"{seconds:.2f}", f"{seconds / best[0][0]:.1f}", f"{size:,.0f}"] for seconds, size in best]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=10, help="of the large field; 1 leaves it out")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a busy machine")
    parser.add_argument("--only", default="", help="stop after this command, and write no table")
    args = parser.parse_args()
    compile_package()
    names = list(COMMANDS)
    if args.only:
        names = names[: 1 + [words.split()[0] for words in COMMANDS.values()].index(args.only)]
    small, seconds = (
        Path(os.environ["MOORAGE_DATA"], "cobe_sst2_npac.nc").resolve(),
        "CPU s" if args.cpu else "s",
    )
    with tempfile.TemporaryDirectory() as folder:
        parts = {"COBE": columns(small, folder, names, args.repeats, args.cpu)}
        if args.scale != 1:
            # In its own process, since a child starts with its parent's peak memory.
            large = Path(folder, "large.nc")
            subprocess.run([sys.executable, "-c", ENLARGE, small, large, str(args.scale)], check=True)
            parts[f"{args.scale:g} times the cells"] = columns(large, folder, names, 1, args.cpu)
    header = [
        "command",
        *(title for part in parts for title in (f"{part}: {seconds}", "× loading", "peak MB")),
    ]
    rows = [
        [name, *(cell for part in parts.values() for cell in part[at])]
        for at, name in enumerate(["loading the file", *names])
    ]
    if args.only:
        print(*(" | ".join(row) for row in [header, *rows]), sep="\n")
    else:
        write_table("command_line", header, rows)


if __name__ == "__main__":
    main()
