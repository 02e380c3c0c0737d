#!/usr/bin/env python3
"""Times RAJAPerf's FIR, JACOBI_2D and DOT in tuned Triton, beside Sublet on the same card.

    bench/beside_triton.py build/bin/sublet-bench

Both sides run the large size as ordinary launches on resident data, and DOT brings its result to the host in
every repetition. Needs PyTorch and Triton.
"""
import csv
import subprocess
import sys
import tempfile
import time

import torch
import triton
import triton.language as tl

N = 16_000_000
SIDE = 4002
TAPS = 16

LINES = [triton.Config({"BLOCK": b}, num_warps=w) for b in (256, 512, 1024, 2048, 4096) for w in (2, 4, 8)]
TILES = [
    triton.Config({"ROWS": r, "COLUMNS": c}, num_warps=w) for r in (1, 4, 8) for c in (128, 256, 512) for w in (4, 8)
]


@triton.autotune(LINES, key=["n"])
@triton.jit
def fir_kernel(taps, x, y, n, TAPS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float64)
    for j in tl.static_range(TAPS):
        total += tl.load(taps + j) * tl.load(x + i + j, mask=i < n)
    tl.store(y + i, total, mask=i < n)


@triton.autotune(TILES, key=["side"])
@triton.jit
def jacobi_kernel(a, b, side, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    i = 1 + tl.program_id(1) * ROWS + tl.arange(0, ROWS)[:, None]
    j = 1 + tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    inside = (i < side - 1) & (j < side - 1)
    at = a + i * side + j
    total = tl.load(at, mask=inside) + tl.load(at - 1, mask=inside) + tl.load(at + 1, mask=inside)
    total += tl.load(at + side, mask=inside) + tl.load(at - side, mask=inside)
    tl.store(b + i * side + j, total * tl.full((), 0.2, tl.float64), mask=inside)


@triton.autotune(LINES, key=["n"], reset_to_zero=["total"])
@triton.jit
def dot_kernel(a, b, total, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    products = tl.load(a + i, mask=i < n, other=0.0) * tl.load(b + i, mask=i < n, other=0.0)
    tl.atomic_add(total, tl.sum(products), sem="relaxed")


def random(*shape):
    return torch.rand(*shape, dtype=torch.float64, device="cuda")


def along(meta):
    return (triton.cdiv(N, meta["BLOCK"]),)


def fir():
    taps, x, y = random(TAPS), random(N + TAPS - 1), random(N)

    def repetition():
        fir_kernel[along](taps, x, y, N, TAPS)

    repetition()
    torch.testing.assert_close(y, sum(taps[j] * x[j : j + N] for j in range(TAPS)))
    return repetition


def jacobi():
    a, b = random(SIDE, SIDE), random(SIDE, SIDE)

    def sweep(source, target):
        def grid(meta):
            return triton.cdiv(SIDE - 2, meta["COLUMNS"]), triton.cdiv(SIDE - 2, meta["ROWS"])

        jacobi_kernel[grid](source, target, SIDE)

    def repetition():
        sweep(a, b)
        sweep(b, a)

    sweep(a, b)
    expected = 0.2 * (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1])
    torch.testing.assert_close(b[1:-1, 1:-1], expected)
    return repetition


def dot():
    a, b, total = random(N), random(N), random(1).zero_()

    def repetition():
        dot_kernel[along](a, b, total, N)
        return total.item()

    torch.testing.assert_close(repetition(), torch.dot(a, b).item(), rtol=1e-10, atol=0)
    return repetition


def microseconds(repetition, repetitions=200, passes=5):
    times = []
    for _ in range(passes):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(repetitions):
            repetition()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e6 * min(times) / repetitions


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    cases = {"Apps_FIR": fir, "Polybench_JACOBI_2D": jacobi, "Stream_DOT": dot}
    with tempfile.NamedTemporaryFile("r", suffix=".csv") as table:
        command = [sys.argv[1], "rajaperf", "--size", "large", "--kernels", ",".join(cases), "--csv", table.name]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        sublet = {row["kernel"]: float(row["tuned_us"]) for row in csv.DictReader(table)}

    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}, microseconds for each repetition")
    print(f"{'kernel':22}{'Sublet':>10}{'Triton':>10}")
    for name, prepare in cases.items():
        print(f"{name:22}{sublet[name]:10.1f}{microseconds(prepare()):10.1f}")


if __name__ == "__main__":
    main()
