#!/usr/bin/env python3
"""Prints the table of docs/performance.md, and draws its chart, from two runs of `sublet-bench rajaperf`.

    bench/summarize.py large.csv default.csv docs/performance.svg
"""
import csv
import math
import sys
from pathlib import Path

# An H200's memory, and its double-precision units outside the tensor cores, for each microsecond.
PEAK_BYTES, PEAK_FLOPS = 4.8e6, 33.5e6
# The suite counts the bytes of separate loops. Fused, these kernels stream so many arrays of 128 MB.
FUSED_ARRAYS = {"Apps_ENERGY": 9, "Apps_PRESSURE": 5, "Lcals_HYDRO_2D": 16}


def read(path):
    with open(path) as file:
        return list(csv.DictReader(line for line in file if not line.startswith("#")))


REFERENCE = {(row["kernel"], row["size"]): row for row in read(Path(__file__).parent / "rajaperf/reference.csv")}


def reference(row, column):
    return float(REFERENCE[row["kernel"], row["size"]][column])


def speed(row, column):
    return reference(row, "us_per_rep") / float(row[column])


def name(row):
    return row["kernel"].split("_", 1)[1]


def share(row):
    arrays = FUSED_ARRAYS.get(row["kernel"])
    moving = (128e6 * arrays if arrays else reference(row, "bytes_per_rep")) / PEAK_BYTES
    computing = reference(row, "flops_per_rep") / PEAK_FLOPS
    return f"{max(moving, computing) / float(row['tuned_us']):.0%} of {'memory' if moving > computing else 'FP64'}"


def print_table(large, default):
    print("| Kernel | CUDA, µs | Twin, µs | Tuned, µs | Untuned | Tuned | Share of the limit | Tuned, default size |")
    print("|---|--:|--:|--:|--:|--:|---|--:|")
    for row, small in zip(large, default, strict=True):
        twin = f"{float(row['baseline_us']):.0f}" if row["baseline_us"] else ""
        print(
            f"| {name(row)} | {reference(row, 'us_per_rep'):.0f} | {twin} | {float(row['tuned_us']):.0f} "
            f"| {speed(row, 'default_us'):.2f}x | {speed(row, 'tuned_us'):.2f}x | {share(row)} "
            f"| {speed(small, 'tuned_us'):.2f}x |"
        )


def chart(rows):
    top, pitch = 44, 18
    bottom = top + pitch * len(rows)

    def x(ratio):
        return round(240 + 110 * math.log2(ratio), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{bottom + 28}" font-family="sans-serif" '
        'font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-size="14">Speed over RAJAPerf\'s CUDA on an H200, large size: tuned (bars) and '
        "untuned (dots)</text>",
    ]
    for ratio in (1, 2, 4, 8, 16):
        parts.append(f'<path d="M{x(ratio)} {top - 6}V{bottom}" stroke="{"#333" if ratio == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x(ratio)}" y="{bottom + 16}" text-anchor="middle">{ratio}x</text>')
    for place, row in enumerate(sorted(rows, key=lambda row: -speed(row, "tuned_us"))):
        y, tuned, untuned = top + pitch * place + 6, speed(row, "tuned_us"), speed(row, "default_us")
        parts.append(f'<text x="215" y="{y + 4}" text-anchor="end">{name(row)}</text>')
        parts.append(f'<path d="M{x(1)} {y}H{x(tuned)}" stroke="#5b9bd5" stroke-width="12"/>')
        parts.append(f'<circle cx="{x(untuned)}" cy="{y}" r="3" fill="#14304f"/>')
        parts.append(f'<text x="{x(max(tuned, untuned, 1) * 1.05)}" y="{y + 4}">{tuned:.2f}</text>')
    return "\n".join([*parts, "</svg>\n"])


def main():
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    large, default = read(sys.argv[1]), read(sys.argv[2])
    if any(row["correct"] != "1" or not row["tuned_us"] for row in large + default):
        sys.exit("Every kernel must be correct, and tuned.")
    print_table(large, default)
    Path(sys.argv[3]).write_text(chart(large))


if __name__ == "__main__":
    main()
