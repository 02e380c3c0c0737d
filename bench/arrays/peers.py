"""Times the peers of `sublet-bench arrays` that live in Python: PyTorch on a GPU, Halide and OpenBLAS on the CPU.

    python bench/arrays/peers.py DEVICE CASE...

It prints `case,peer,microseconds` for each case that it knows. `sublet-bench arrays --python PATH` runs a copy
that is compiled in.
"""
import functools
import os
import sys
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Call = Callable[[], object]
Timing = tuple[str, str, float]


def on_gpu(device: str, cases: list[str]) -> Iterator[Timing]:
    import torch
    import torch.nn.functional as F
    from torch.nn.attention import SDPBackend, sdpa_kernel

    torch.cuda.set_device(device)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # Sublet's kernels keep every bit of a float.

    def noise(*shape: int) -> torch.Tensor:
        return torch.empty(shape, device=device).uniform_(-1, 1)

    def prepare(case: str) -> tuple[str, Call] | None:
        match case.removeprefix("nested ").split():
            case [("softmax" | "layernorm" | "rmsnorm") as kind, shape]:
                rows, n = map(int, shape.split("x"))
                x, gain, bias = noise(rows, n), noise(n), noise(n)
                return "PyTorch", {
                    "softmax": lambda: x.softmax(1),
                    "layernorm": lambda: F.layer_norm(x, (n,), gain, bias, 1e-5),
                    "rmsnorm": lambda: F.rms_norm(x, (n,), gain, 1e-5),
                }[kind]
            case [("row" | "column") as line, "sum", side]:
                x = noise(int(side), int(side))
                return "PyTorch", lambda: x.sum(1 if line == "row" else 0)
            case ["transpose", side]:
                x, y = noise(int(side), int(side)), noise(int(side), int(side))
                return "PyTorch", lambda: y.copy_(x.T)
            case ["conv", "image", side]:
                x, weights = noise(1, 1, int(side) + 4, int(side) + 4), noise(1, 1, 5, 5)
                return "cuDNN", lambda: F.conv2d(x, weights)
            case ["conv", "layer"]:
                x, weights = noise(32, 64, 60, 60), noise(64, 64, 5, 5)
                return "cuDNN", lambda: F.conv2d(x, weights)
            case ["top", k, "of", "16M"]:
                x = noise(1 << 24)
                return "PyTorch", lambda: x.topk(int(k))
        return None

    def prepare_product(case: str) -> dict[str, Call]:
        match case.split():
            case [("product" | "layer") as ending, kind, layout, shape]:
                batch, m, n, depth = map(int, shape.split("x"))
                dtype = torch.float32 if kind == "tf32" else getattr(torch, kind)

                def factor(rows: int, columns: int, order: str) -> torch.Tensor:
                    x = noise(batch, rows, columns) if order == "N" else noise(batch, columns, rows).mT
                    return (x * (127 if kind == "int8" else 1)).to(dtype).squeeze(0)

                a, b, bias = factor(m, depth, layout[0]), factor(depth, n, layout[1]), noise(n).to(dtype)
                if ending == "product":
                    return {"cuBLAS": lambda: torch._int_mm(a, b) if kind == "int8" else a @ b}
                if batch > 1:
                    return {"PyTorch": lambda: (a @ b).add_(bias).relu_()}
                return {"PyTorch": lambda: torch._addmm_activation(bias, a, b)}  # one fused call of cuBLASLt
            case ["attention", mask, shape]:
                q, k, v = (noise(1, *map(int, shape.split("x"))).bfloat16() for _ in range(3))

                def attend(backend: SDPBackend) -> torch.Tensor:
                    with sdpa_kernel(backend):
                        return F.scaled_dot_product_attention(q, k, v, is_causal=mask == "causal")

                return {
                    "FlashAttention-2": lambda: attend(SDPBackend.FLASH_ATTENTION),
                    "cuDNN": lambda: attend(SDPBackend.CUDNN_ATTENTION),
                }
        return {}

    def microseconds(call: Call, repetitions: int) -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        for _ in range(repetitions):
            call()
        end.record()
        end.synchronize()
        return 1e3 * start.elapsed_time(end) / repetitions

    for case in cases:
        if peer := prepare(case):
            name, call = peer
            microseconds(call, 3)
            yield case, name, min(microseconds(call, 30) for _ in range(3))
        # Some of these take less time than Python does to call them, so they replay as a graph.
        for name, call in prepare_product(case).items():
            torch.backends.cuda.matmul.allow_tf32 = " tf32 " in case
            microseconds(call, 3)
            graph, calls = torch.cuda.CUDAGraph(), 10
            with torch.cuda.graph(graph):
                for _ in range(calls):
                    call()
            yield case, name, min(microseconds(graph.replay, 5) for _ in range(3)) / calls


def on_cpu(cases: list[str]) -> Iterator[Timing]:
    import halide as hl
    import numpy as np

    schedulers = "Adams2019", "Mullapudi2016"
    for scheduler in schedulers:
        hl.load_plugin(str(next(Path(hl.__file__).parent.rglob(f"libautoschedule_{scheduler.lower()}.so"))))
    random = np.random.default_rng(1)
    a, b, x, weights = (random.uniform(-1, 1, (n, n)).astype(np.float32) for n in (1024, 1024, 2052, 5))
    row, column = hl.Var(), hl.Var()

    # Halide's first subscript is the one along which memory runs.
    def product() -> tuple[hl.Expr, Any]:
        dot, k = hl.Func(), hl.RDom([(0, len(b))])
        dot[column, row] = hl.f32(0)
        dot[column, row] += hl.Buffer(a)[k.x, row] * hl.Buffer(b)[column, k.x]
        return dot[column, row], a @ b

    def softmax() -> tuple[hl.Expr, Any]:
        source, top, total, k = hl.Buffer(x), hl.Func(), hl.Func(), hl.RDom([(0, len(x))])
        top[row] = hl.f32(-1e30)
        top[row] = hl.max(top[row], source[k.x, row])
        total[row] = hl.f32(0)
        total[row] += hl.exp(source[k.x, row] - top[row])
        return hl.exp(source[column, row] - top[row]) / total[row], np.exp(x) / np.exp(x).sum(1, keepdims=True)

    def blur() -> tuple[hl.Expr, Any]:
        source, taps, n = hl.Buffer(x), hl.Buffer(weights), len(x) - 4
        offsets = list(np.ndindex(5, 5))
        value = sum((taps[q, p] * source[column + q, row + p] for p, q in offsets), hl.f32(0))
        return value, sum(weights[p, q] * x[p : p + n, q : q + n] for p, q in offsets)

    def microseconds(call: Call) -> float:
        seconds = [timeit.timeit(call, number=1) for _ in range(2)]  # the first may compile
        while len(seconds) < 30 and sum(seconds[1:]) < 1:
            seconds.append(timeit.timeit(call, number=1))
        return 1e6 * min(seconds)

    def autoscheduled(define: Callable[[], tuple[hl.Expr, Any]], scheduler: str) -> float:
        value, expected = define()
        result, found = hl.Func(), np.zeros_like(expected)
        result[column, row] = value
        result.set_estimates([(0, len(expected))] * 2)
        pipeline = hl.Pipeline(result)
        parameters = hl.AutoschedulerParams(scheduler, {"parallelism": str(len(os.sched_getaffinity(0)))})
        pipeline.apply_autoscheduler(hl.get_host_target(), parameters)
        time = microseconds(functools.partial(pipeline.realize, hl.Buffer(found)))
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)
        return time

    for case, define in ("cpu product 1024", product), ("cpu softmax 2052", softmax), ("cpu filter 2048", blur):
        if case in cases:
            yield case, "Halide", min(autoscheduled(define, scheduler) for scheduler in schedulers)
    if "cpu product 1024" in cases:
        yield "cpu product 1024", "OpenBLAS", microseconds(lambda: a @ b)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    device, *cases = sys.argv[1:]
    for case, peer, time in on_cpu(cases) if device == "cpu" else on_gpu(device, cases):
        print(f"{case},{peer},{time:.1f}", flush=True)


if __name__ == "__main__":
    main()
