#!/usr/bin/env python3
"""Times the first call of a bfloat16 matrix product of 4096, with empty caches, in Sublet and in Triton.

    bench/compile_beside_triton.py build/bin/sublet-bench

Each side has already compiled and run one other kernel, and compiles one schedule. Needs PyTorch and Triton.
"""
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
import triton
import triton.language as tl

SIDE = 4096


@triton.jit
def product(a, b, c, n, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr) -> None:
    i = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    j = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for first in range(0, n, DEPTH):
        k = first + tl.arange(0, DEPTH)
        left = tl.load(a + i * n + k[None, :], mask=(i < n) & (k[None, :] < n), other=0.0)
        right = tl.load(b + k[:, None] * n + j, mask=(k[:, None] < n) & (j < n), other=0.0)
        sums = tl.dot(left, right, sums)
    tl.store(c + i * n + j, sums.to(tl.bfloat16), mask=(i < n) & (j < n))


def triton_milliseconds(rows: int, columns: int, depth: int) -> float:
    a, b, c = (torch.rand(SIDE, SIDE, device="cuda").bfloat16() for _ in range(3))
    torch.cuda.synchronize()
    start = time.perf_counter()
    product[SIDE // rows, SIDE // columns](a, b, c, SIDE, rows, columns, depth, num_warps=8, num_stages=4)
    torch.cuda.synchronize()
    taken = time.perf_counter() - start
    torch.testing.assert_close(c, a @ b)
    return 1e3 * taken


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(SUBLET_CACHE_DIR=f"{folder}/sublet", TRITON_CACHE_DIR=f"{folder}/triton", CUDA_CACHE_DISABLE="1")
        table = Path(folder, "table.csv")
        command = [sys.argv[1], "arrays", "--only", "product bfloat16", "--csv", str(table)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        (row,) = csv.DictReader(table.read_text().splitlines())
        triton_milliseconds(32, 32, 32)
        print(f"Sublet: {float(row['first_call_ms']):.0f} ms")
        print(f"Triton {triton.__version__}: {triton_milliseconds(128, 256, 64):.0f} ms")


if __name__ == "__main__":
    main()
