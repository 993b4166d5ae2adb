"""Time pipeline-eval beside a bare GROUP BY and its peers, check that their figures agree, and print the table."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from workloads import WORKLOADS

HERE = Path(__file__).resolve().parent
ENVIRONMENT = os.environ | {"DO_NOT_TRACK": "1", "GX_ANALYTICS_ENABLED": "false", "SPARK_LOCAL_IP": "127.0.0.1"}
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed library has its bytecode.
OWN_ENVIRONMENTS = {"erroranalysis": ["erroranalysis==0.5.5", "numpy<2", "pandas<2", "pyarrow<18", "shap"]}


def measure(command, exits=(0,)):
    """Seconds, peak megabytes and standard output of a whole process."""
    with Path("stdout.txt").open("w+") as out, Path("stderr.txt").open("w+") as err:
        started = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=out, stderr=err, env=ENVIRONMENT).pid, 0)
        seconds = time.perf_counter() - started
    if os.waitstatus_to_exitcode(status) not in exits:
        sys.exit(f"{command} failed:\n{Path('stdout.txt').read_text()}{Path('stderr.txt').read_text()}")
    return seconds, usage.ru_maxrss / 1024, Path("stdout.txt").read_text()


def python_for(contender):
    """A peer that needs older libraries gets an environment of its own, which is made on first use."""
    if contender not in OWN_ENVIRONMENTS:
        return sys.executable
    python, done = Path(contender, "bin", "python").absolute(), Path(contender, "installed")
    if not done.exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", "3.11", contender], check=True)
        subprocess.run([*uv, "pip", "install", "--python", python, *OWN_ENVIRONMENTS[contender]], check=True)
        done.touch()
    return python


def run_contender(arguments):
    seconds, megabytes, output = measure([python_for(arguments[0]), HERE / "contenders.py", *arguments])
    figures = json.loads(output.splitlines()[-1])
    inside = figures.pop("seconds", None)
    return inside or seconds, None if inside else megabytes, figures


def run_gate(keys):
    Path("gate.yaml").write_text(json.dumps({**keys, "html": "report.html", "json": "result.json"}))
    seconds, megabytes, _ = measure([Path(sys.executable).with_name("pipeline-eval"), "check", "gate.yaml"], (0, 1, 3))
    # Read in a process of its own: a child's peak memory starts from its parent's.
    return (
        seconds,
        megabytes,
        json.loads(measure([sys.executable, HERE / "contenders.py", "figures", "result.json"])[2]),
    )


def compare(shape, rounds):
    """Each contender's median seconds and peak memory. They run in turn, after one round that warms the caches."""
    subprocess.run([sys.executable, HERE / "data.py", *shape.data], check=True)
    contenders = {"ours": shape.ours, **({"bare": shape.bare} if shape.bare else {}), **shape.peers}
    runs = {name: [] for name in contenders}
    for _ in range(1 + rounds):
        for name, how in contenders.items():
            runs[name].append(run_gate(how) if isinstance(how, dict) else run_contender(how))
    ours = runs["ours"][0][2]
    for name, ((_, _, figures), *_) in runs.items():
        for figure, value in figures.items():
            if abs(ours[figure] - value) > ours.get(f"{figure} tolerance", 0) + 1e-9:
                sys.exit(f"{shape.data[0]}: {figure} is {ours[figure]} here, but {value} by {name}.")
    return {name: (median(run[0] for run in own[1:]), own[-1][1]) for name, own in runs.items()}


def shown(seconds, megabytes):
    taken = f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"
    return f"{taken}, {megabytes:,.0f} MB" if megabytes else taken


def row(title, shapes):
    """A line of the table, with the worst of each figure over the times of some shapes."""
    seconds, megabytes = (max(times["ours"][at] or 0 for times in shapes) for at in (0, 1))
    others = [name for name in shapes[0] if name != "ours"]
    lead = {name: min(times[name][0] / times["ours"][0] for times in shapes) for name in others}
    bare = f"{1 / lead.pop('bare'):.2f}x" if "bare" in lead else ""
    peers = "; ".join(f"{name} **{ratio:.2f}x**" for name, ratio in lead.items())
    return f"| {title} | {len(shapes)} | {shown(seconds, megabytes)} | {bare} | {peers} |"


def timed_row(workload, rounds):
    """Each shape's own times go to standard error."""
    shapes = []
    for shape in workload.shapes:
        shapes.append(compare(shape, rounds))
        print(shape.data[0], *(f"{name}: {shown(*own)}" for name, own in shapes[-1].items()), sep="; ", file=sys.stderr)
    return row(workload.title, shapes)


def read_options(about, workloads, disk):
    """The names to run and the number of rounds. The folder of the data becomes the working folder."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(workloads)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=HERE / "out", help=f"where the data is kept: about {disk}")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.folder)
    return arguments.names or list(workloads), arguments.rounds


if __name__ == "__main__":
    names, rounds = read_options(__doc__, WORKLOADS, "7 GB")
    print("| Workload | Shapes | Time and memory | Ours / bare | Peer / ours |")
    print("|---|---|---|---|---|")
    for name in names:
        print(timed_row(WORKLOADS[name], rounds), flush=True)
