#!/usr/bin/env python3
"""Measures the heap model's predictions against real reruns.

    validate.py [--rounds N] [PROGRAM...]

Each program is recorded, and is then rerun with the default heap and with each size that its report
offers. It fails unless nine cases in ten are within each tolerance, and no advice costs time.

A shared machine's speed can change by half from one second to the next, which is more than most
savings. So a round's reruns take turns on the machine, and each is charged for its own turns.

First install the programs, and build:

    sudo apt install asymptote crystal ecl goo guile-3.0 lilypond macaulay2 neko nix-bin poke w3m
    cargo build --release -p mark-stats-cli -p mark-stats-bdwgc -p mark-stats-capi
    cargo build --release --example parallel_mark --features setup
"""

import argparse
import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any

HERE: Path = Path(__file__).resolve().parent
WORKLOADS: Path = HERE / "workloads"
BUILD: Path = HERE.parents[2] / "target" / "release"
MARK_STATS: str = os.environ.get("MARK_STATS_PROGRAM", str(BUILD / "mark-stats"))

MIB: int = 1 << 20
UNITS: dict[str, float] = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9, "MiB": MIB, "GiB": 1 << 30}
# The summary counts the cases whose errors are within these.
TOLERANCES: dict[str, float] = {"cycles": 0.25, "peak": 0.15, "saved": 0.20}
LEAST_SHARE_WITHIN: float = 0.9
# Seconds: far longer than a core's caches take to fill, and far shorter than the machine's drift.
TURN: float = 0.025

# The predicted cycles and nanoseconds saved, by the heap's size.
Offers = dict[int, tuple[float, float]]
# Its beginning and its end, in nanoseconds by the calendar.
Interval = tuple[int, int]


@dataclass
class Program:
    """`{mib}` and `{bytes}` in a command stand for the heap's size. Without them it uses libgc."""

    command: str
    prepare: str = ""
    default_mib: int = 0
    variables: dict[str, str] = field(default_factory=dict)


PROGRAMS: dict[str, Program] = {
    "guile": Program("guile-3.0 --no-auto-compile {workloads}/words.scm"),
    "ecl": Program("ecl --norc --shell {workloads}/trees.lisp"),
    "asymptote": Program("asy -noV {workloads}/paths.asy"),
    "neko": Program("neko queue.n", "cp {workloads}/queue.neko . && nekoc queue.neko"),
    # By itself Nix begins with 384 MiB, and doesn't collect on so short a task.
    "nix": Program(
        "nix-instantiate --store dummy:// --eval {workloads}/sets.nix",
        variables={"GC_INITIAL_HEAP_SIZE": "1M"},
    ),
    "w3m": Program(
        "w3m -dump table.html",
        "(echo '<table>'; seq 15000 | sed 's|.*|<tr><td>&<td><a href=#&>row</a><td><b>a</b> cell|')"
        " > table.html",
    ),
    "rust": Program(
        "{build}/examples/parallel_mark --objects 500000 --allocate 1200 --capacity {mib}",
        default_mib=60,
    ),
    "c": Program(
        "./allocator {bytes}",
        "cc -O2 -pthread -I {workloads}/../../../capi/include {workloads}/allocator.c"
        " {build}/libmark_stats_capi.a -lm -o allocator",
        default_mib=28,
    ),
    "poke": Program("poke -q -L {workloads}/records.pk"),
    "crystal": Program("crystal build --no-codegen {workloads}/hello.cr"),
    "lilypond": Program("lilypond -s -dno-print-pages {workloads}/scales.ly"),
    # The model was not fitted to these two.
    "macaulay2": Program("M2 --script {workloads}/powers.m2"),
    "goo": Program("sh goo.sh", "echo 'exec goo < {workloads}/lists.goo' > goo.sh"),
}


@dataclass
class Figures:
    """Times are nanoseconds, and the peak is bytes."""

    cycles: float
    pause: float
    peak: float
    elapsed: float


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def start(program: Program, size: int, run: str) -> subprocess.Popen[bytes]:
    """A size of 0 is the default."""
    size = size or program.default_mib * MIB
    variables: dict[str, str] = {**os.environ, **program.variables, "MARK_STATS": f"run={run}"}
    if not program.default_mib:
        variables["LD_PRELOAD"] = str(BUILD / "libmark_stats_bdwgc.so")
        variables |= {"GC_INITIAL_HEAP_SIZE": str(size)} if size else {}
    names: dict[str, object] = {"workloads": WORKLOADS, "build": BUILD, "mib": size // MIB}
    command: list[str] = [word.format(bytes=size, **names) for word in program.command.split()]
    quiet: int = subprocess.DEVNULL
    return subprocess.Popen(command, env=variables, stdin=quiet, stdout=quiet, process_group=0)


def take_turn(process: subprocess.Popen[bytes], seconds: float | None) -> bool:
    """Lets a program run for so long, or to its end. Returns whether it has ended."""
    ending: int = os.pidfd_open(process.pid)
    os.killpg(process.pid, signal.SIGCONT)
    has_ended: bool = bool(select.select([ending], [], [], seconds)[0])
    os.close(ending)
    if not has_ended:
        os.killpg(process.pid, signal.SIGSTOP)
    elif process.wait() != 0:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return has_ended


def record(program: Program, run: str) -> Figures:
    """Runs a program by itself, with the default heap."""
    take_turn(start(program, 0, run), None)
    return figures_of(run)


def rerun(program: Program, sizes: list[int]) -> dict[int, Figures]:
    """Runs a program with each size, in turns."""
    turns: dict[int, list[Interval]] = {size: [] for size in sizes}
    processes: dict[int, subprocess.Popen[bytes]] = {}
    waiting: list[int] = list(sizes)
    while waiting:
        size: int = waiting.pop(0)
        began: int = time.time_ns()
        if size not in processes:
            processes[size] = start(program, size, f"rerun-{size}")
        if not take_turn(processes[size], TURN):
            waiting.append(size)
        turns[size].append((began, time.time_ns()))
    return {size: figures_within(f"rerun-{size}", turns[size]) for size in sizes}


def figures_within(run: str, turns: list[Interval]) -> Figures:
    """A run's own clock goes on while it is stopped, so its times are cut down to its turns."""
    pause: float = 0
    for line in output_of([MARK_STATS, "export", run, "--records", "/dev/stdout"]).splitlines():
        cycle: dict[str, Any] = json.loads(line)
        begins: int = cycle["start_time"]["seconds"] * 10**9 + cycle["start_time"]["nanos"]
        ends: int = begins + cycle["wall_ticks"] * 10**9 // cycle["recorder"]["tick_hz"]
        pause += sum(max(0, min(ends, end) - max(begins, began)) for began, end in turns)
    return replace(figures_of(run), pause=pause, elapsed=sum(end - began for began, end in turns))


def figures_of(run: str) -> Figures:
    line: str = output_of([MARK_STATS, "report", run, "--format", "line"]).splitlines()[0]
    pairs: dict[str, str] = dict(pair.split("=") for pair in line.split())
    keys: list[str] = ["cycles", "pause_ns", "peak_heap_bytes", "elapsed_ns"]
    return Figures(*(float(pairs[key]) for key in keys))


def predictions(run: str) -> tuple[int, Offers]:
    """The advised size, or 0, and all that are offered."""
    lines: str = output_of([MARK_STATS, "report", run, "--format", "line"])
    found: re.Match[str] | None = re.search(r"finding=heap_size saves_ns=(\d+).* then_cycles=(\d+)", lines)
    if not found:
        return 0, {}
    text: str = output_of([MARK_STATS, "report", run])
    named: re.Match[str] | None = re.search(r"HEAP_SIZE=(\d+)M|capacity of ([\d.]+) MiB", text)
    assert named
    advised: int = int(float(named[1] or named[2])) * MIB
    offered: Offers = {advised: (float(found[2]), float(found[1]))}
    row: str = r"^ +([\d.]+) ([MG]iB) +([\d,]+) +[\d.]+ \S+ +([\d.]+) (\S+)$"
    for size, unit, cycles, saves, time_unit in re.findall(row, text, re.MULTILINE):
        figures: tuple[float, float] = (float(cycles.replace(",", "")), float(saves) * UNITS[time_unit])
        offered.setdefault(round(float(size) * UNITS[unit] / MIB) * MIB, figures)
    return advised, dict(sorted(offered.items()))


def validate(name: str, rounds: int) -> tuple[list[dict[str, float]], bool]:
    """Each case's errors, and whether the advised size made the program slower."""
    program: Program = PROGRAMS[name]
    subprocess.run(program.prepare.format(workloads=WORKLOADS, build=BUILD), shell=True, check=True)
    # The sizes come from the middle one of three runs, as the first may find caches cold.
    trials: dict[str, Figures] = {f"{name}{n}": record(program, f"{name}{n}") for n in range(3)}
    run: str = sorted(trials, key=lambda run: trials[run].pause)[1]
    advised, offered = predictions(run)
    # The machine's speed drifts, so each round also makes its own predictions.
    recorded: list[tuple[Figures, Offers]] = [(trials[run], offered)]
    reruns: list[dict[int, Figures]] = []
    for _ in range(rounds):
        recorded.append((record(program, name), predictions(name)[1]))
        reruns.append(rerun(program, [0, *offered]))

    paused: float = median(it[0].pause / it[0].elapsed for it in reruns)
    print(
        f"{name}: {trials[run].cycles:.0f} cycles, paused for {paused:.0%} of"
        f" {trials[run].elapsed / 1e6:.0f} ms, peak {trials[run].peak / MIB:.0f} MiB"
        + ("" if advised else "; no advice")
    )
    cases: list[dict[str, float]] = []
    is_slower: bool = False
    for size in offered:
        offers: list[tuple[Figures, Offers]] = [it for it in recorded if size in it[1]]
        then_cycles: float = median(made[size][0] for _, made in offers)
        # Savings are elapsed time, as a part of the default's total pause.
        saves: float = median(made[size][1] / it.pause for it, made in offers)
        savings: list[float] = sorted((it[0].elapsed - it[size].elapsed) / it[0].pause for it in reruns)
        cycles: float = median(it[size].cycles for it in reruns)
        peak: float = median(it[size].peak for it in reruns)
        errors: dict[str, float] = {
            "cycles": (then_cycles - cycles) / max(cycles, 1),
            "peak": size / peak - 1,
            "saved": saves - median(savings),
        }
        cases.append(errors)
        is_slower |= size == advised and median(savings) < 0
        print(
            f"  {'*' if size == advised else ' '}{size // MIB:4} MiB, predicted/measured:"
            f" cycles {then_cycles:.0f}/{cycles:.0f}, peak {size // MIB}/{peak / MIB:.0f} MiB,"
            f" saved {saves:.0%}/{median(savings):.0%} ({savings[0]:.0%} to {savings[-1]:.0%});"
            " errors " + ", ".join(f"{error:+.0%}" for error in errors.values()),
            flush=True,
        )
    return cases, is_slower


def main() -> int:
    parser: argparse.ArgumentParser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("programs", nargs="*", default=list(PROGRAMS))
    arguments: argparse.Namespace = parser.parse_args()
    cases: list[dict[str, float]] = []
    slower: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in arguments.programs:
            own, is_slower = validate(name, arguments.rounds)
            cases += own
            slower += [name] if is_slower else []

    holds: bool = bool(cases) and not slower
    for figure, tolerance in TOLERANCES.items():
        within: int = sum(abs(case[figure]) <= tolerance for case in cases)
        holds &= within >= LEAST_SHARE_WITHIN * len(cases)
        print(f"{figure} within {tolerance:.0%}: {within} of {len(cases)}")
    print("made slower by the advice:", ", ".join(slower) or "none")
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
