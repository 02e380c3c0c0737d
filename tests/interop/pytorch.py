"""Passes PyTorch's tensors to Sublet and back, through DLPack.

    python3 pytorch.py libsublet_tensors.so [cuda | cpu]
"""

import ctypes
import sys

SKIPPED = 77

try:
    import torch
    from torch.utils.dlpack import from_dlpack, to_dlpack
except ImportError:
    sys.exit(SKIPPED)

device = sys.argv[2] if len(sys.argv) > 2 else "cuda"
if device == "cuda" and not torch.cuda.is_available():
    sys.exit(SKIPPED)

pointer, text = ctypes.c_void_p, ctypes.c_char_p
# PyDLL keeps the GIL, which the deleters of PyTorch's tensors may want.
library = ctypes.PyDLL(sys.argv[1])
python = ctypes.pythonapi


def declare(function, result, *arguments):
    function.restype, function.argtypes = result, arguments


declare(library.add_twice, text, text, pointer, pointer, pointer)
declare(library.make_table, text, text, pointer, ctypes.c_int, ctypes.c_int, ctypes.POINTER(pointer))
declare(python.PyCapsule_GetPointer, pointer, ctypes.py_object, text)
declare(python.PyCapsule_SetName, ctypes.c_int, ctypes.py_object, text)
declare(python.PyCapsule_New, ctypes.py_object, pointer, text, pointer)
# A capsule keeps only the address of its name.
FRESH, USED = b"dltensor", b"used_dltensor"


def hand_over(tensor):
    capsule = to_dlpack(tensor)
    address = python.PyCapsule_GetPointer(capsule, FRESH)
    python.PyCapsule_SetName(capsule, USED)
    return address


def stream():
    return torch.cuda.current_stream().cuda_stream if device == "cuda" else None


def add_twice(name, x, y):
    error = library.add_twice(name.encode(), stream(), hand_over(x), hand_over(y))
    return error and error.decode()


def check_views(name, home):
    def numbers(*shape):
        return torch.randint(-99, 99, shape).float().to(home)

    sources = {
        "dense": lambda: numbers(200, 300),
        "transposed": lambda: numbers(300, 200).T,
        "expanded": lambda: numbers(1, 300).expand(200, 300),
        "stepped": lambda: numbers(400, 901)[::2, 1::3],
    }
    targets = [lambda m: m[7:207, 9:309], lambda m: m.T[:200, :300], lambda m: m[:400:2, 1:601:2]]
    for k, (kind, make) in enumerate(sources.items()):
        x, whole, target = make(), numbers(640, 640), targets[k % len(targets)]
        expected = whole.clone()
        target(expected).add_(2 * x)
        error = add_twice(name, x, target(whole))
        assert error is None, error
        assert torch.equal(whole, expected), f"{kind}, on {name} with tensors on {home}"

    pairs = numbers(50, 60, 2)
    expected = torch.stack([pairs[..., 0], pairs[..., 1] + 2 * pairs[..., 0]], dim=-1)
    assert add_twice(name, pairs[..., 0], pairs[..., 1]) is None
    assert torch.equal(pairs, expected)

    square = numbers(8, 8)
    assert "overlaps the one for" in add_twice(name, square.T, square)
    assert "overlaps itself" in add_twice(name, square, numbers(1, 8).expand(8, 8))


def check_export():
    address = pointer()
    assert library.make_table(device.encode(), stream(), 30, 40, ctypes.byref(address)) is None
    table = from_dlpack(python.PyCapsule_New(address, FRESH, None))
    assert table.device.type == device and table.stride() == (1, 30)
    assert torch.equal(table.cpu(), 100.0 * torch.arange(30)[:, None] + torch.arange(40))


torch.manual_seed(0)
check_views(device, device)
check_export()
if device == "cuda":
    assert torch.cuda.memory_allocated() == 0, "a tensor's deleter was not called"
    check_views("cuda", "cpu")
    with torch.cuda.stream(torch.cuda.Stream()):
        check_views("cuda", "cuda")
print("PyTorch's tensors: ok")
