"""files.py SUBLET: what the lab loads and saves, against NumPy and PyPNG."""

import io
import itertools
import os
import random
import re
import struct
import sys
import zlib

from lab_session import Lab, experiment, skip, temporary_folder

try:
    import numpy as np
    import png
except ImportError as error:
    skip(f"{error}; scripts/setup --tests installs it")

TYPES = {
    "bool": "bool", "int8": "int8_t", "int16": "int16_t", "int32": "int32_t", "int64": "int64_t",
    "uint8": "uint8_t", "uint16": "uint16_t", "uint32": "uint32_t", "uint64": "uint64_t",
    "float16": "half", "float32": "float", "float64": "double", "V2": "bfloat16",
    "complex64": "std::complex<float>", "complex128": "std::complex<double>",
}  # fmt: skip
KINDS = [(name, 3) for name in TYPES] + [("float32", rank) for rank in (0, 1, 2, 4)]
KINDS += [("uint8", 2), ("uint16", 2)]

# One experiment serves for all cases. Each line of its list copies a file by way of a buffer.
COPIER = experiment(
    before="""#include <complex>
#include <fstream>
template <class T, std::size_t Rank>
void copy(Lab& lab, const std::string& from, const std::string& to) { lab.save(lab.load<T, Rank>(from), to); }
""",
    body="""std::ifstream list("work/list");
for (std::string kind, from, to; list >> kind >> from >> to;) try {
%s
} catch (const Error& error) { std::ofstream("work/" + from + ".error") << error.what(); }"""
    % "\n".join(f'if (kind == "{t}/{r}") copy<{TYPES[t]}, {r}>(lab, from, to);' for t, r in KINDS),
)

numbers = np.random.default_rng(1)


class Cases:
    def __init__(self, folder):
        self.folder, self.lines, self.checks = folder, [], []

    def _add(self, contents, kind, check, name=None, to=None):
        name = name or f"{len(self.lines)}.in"
        if contents is not None:
            (self.folder / name).write_bytes(contents)
        to = to or f"{len(self.lines)}.npy"
        self.lines.append(f"{kind} {name} {to}\n")
        self.checks.append((self.lines[-1], self.folder / f"{name}.error", self.folder / to, check))

    def gives(self, contents, wanted, to=None, read=np.load, kind=None):
        def check(error, result):
            assert error is None, error
            got = read(result)
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), (got.dtype, got.shape)
            assert got.tobytes() == wanted.tobytes(), (got, wanted)

        type_name = "V2" if wanted.dtype.kind == "V" else wanted.dtype.name
        self._add(contents, kind or f"{type_name}/{wanted.ndim}", check, to=to)

    def refuses(self, contents, *words, kind="float32/2", name=None, to=None):
        def check(error, result):
            assert error and re.match(r"cannot (load|save) work/\S+: .+\n.+\.$", error), error
            assert all(each in error for each in words), error
            assert not result.exists()

        self._add(contents, kind, check, name, to)

    def run(self, lab):
        (self.folder / "list").write_text("".join(self.lines))
        assert "Done in" in lab.save(COPIER)
        for line, error, result, check in self.checks:
            try:
                check(error.read_text() if error.exists() else None, result)
            except AssertionError as failure:
                raise AssertionError(line) from failure
        print(len(self.checks), "files")


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(header, elements=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + elements


def any_bits(dtype, shape):
    if dtype == "bool":
        return numbers.random(shape) < 0.5
    return np.frombuffer(numbers.bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize), dtype).reshape(shape)


def arrays(cases):
    for (dtype, rank), order, version in itertools.product(KINDS, "CF", [(1, 0), (2, 0), (3, 0)]):
        array = any_bits(dtype, (5, 2, 7, 3)[:rank])
        cases.gives(npy(array.copy(order), version), array)
        if dtype != "V2":
            cases.gives(npy(array.byteswap().view(array.dtype.newbyteorder()).copy(order), version), array)
    for shape in [(0,), (3, 0), (0, 4, 2), (1, 1)]:
        cases.gives(npy(np.ones(shape, "float32", "F")), np.ones(shape, "float32"))
    cases.gives(npy(np.array([[[0, 1, 7]]], "uint8").view("bool")), np.array([[[False, True, True]]]))
    six = np.arange(6, dtype="float32").reshape(2, 3)
    for header in ["{'descr': '<f4', 'fortran_order': False, 'shape': (2L, 3L), }  \n",
                   '{"shape":(2,3,),"fortran_order":False,"descr":"=f4"}']:  # fmt: skip
        cases.gives(with_header(header, six.tobytes()), six)


def bad_arrays(cases):
    good = npy(np.ones((3, 4), "float32"))
    cases.refuses(npy(np.ones((3, 4))), "float64, not float32", "lab.load<double, 2>")
    cases.refuses(npy(np.ones(12, "float32")), "(12,) has 1 axis, not 2", "lab.load<float, 1>")
    for array, words in [
        (np.array([None]), "Python objects"),
        (np.array(["text"]), "strings"),
        (np.array(["2001-02-03"], "datetime64[D]"), "dates"),
        (np.ones(2, np.longdouble), "long doubles"),
        (np.ones(2, [("température", "f4"), ("速度", "i2")]), "named fields"),
    ]:
        cases.refuses(npy(array, (3, 0)), words)
    archive = io.BytesIO()
    np.savez(archive, x=np.ones(3))
    cases.refuses(archive.getvalue(), "numpy.savez")
    cases.refuses(b"", "empty")
    cases.refuses(b"1,2,3\n", "neither")
    cases.refuses(good + good, "176 bytes after")
    cases.refuses(good[:-1], "takes 48 bytes, and it has 47")
    for length in range(6, len(good), 7):
        cases.refuses(good[:length], "cut short")
    cases.refuses(good[:6] + b"\4" + good[7:], "version 4.0")
    cases.refuses(b"\x93NUMPY\2\0\xff\xff\xff\xff", "claims 4294967295 bytes")
    for shape, words in [
        ("(1000000000, 1000000)", "cut short"),
        (f"({2**32}, {2**32})", "impossible shape"),
        (f"(0, {2**62})", "impossible shape"),
        ("(-1, 4)", "extent"),
        (f"({10**30}, 1)", "extent"),
        ("(" + "1," * 65 + ")", "more axes"),
        ("(" * 5000, "damaged"),
    ]:
        cases.refuses(with_header("{'descr': '<f4', 'fortran_order': False, 'shape': %s}" % shape), words)
    cases.refuses(with_header("{'descr': '<f4'}"), "lacks")
    choices = random.Random(1)
    for at in choices.sample([k for k in range(70) if good[k] != ord(" ")], 40):
        cases.refuses(good[:at] + bytes([choices.randrange(128, 147)]) + good[at + 1 :])

    cases.refuses(None, "no such file", "folder of the experiment", name="missing.npy")
    (cases.folder / "folder").mkdir()
    os.mkfifo(cases.folder / "pipe")
    cases.refuses(None, "not a plain file", name="folder")
    cases.refuses(None, "not a plain file", name="pipe")
    cases.refuses(good, ".npy or .png", to="out.csv")
    cases.refuses(good, "No such file", to="nowhere/out.npy")


def encoded(samples, **options):
    file = io.BytesIO()
    png.Writer(samples.shape[1], samples.shape[0], **options).write(file, samples.reshape(len(samples), -1).tolist())
    return file.getvalue()


def decoded(file):
    width, height, rows, info = png.Reader(filename=str(file)).read()
    samples = np.array([list(row) for row in rows], f"uint{info['bitdepth']}")
    return samples.reshape(height, width, -1).squeeze()


def pictures(cases):
    for bits, channels, interlace in itertools.product([8, 16], [1, 2, 3, 4], [False, True]):
        samples = any_bits(f"uint{bits}", (9, 13, channels)).squeeze()
        file = encoded(samples, bitdepth=bits, greyscale=channels < 3, alpha=channels % 2 == 0,
                       interlace=interlace, gamma=0.3)  # fmt: skip
        cases.gives(file, samples)
        cases.gives(file, (samples / (2**bits - 1)).astype("float32"))
        cases.gives(file, samples, to=f"{bits}-{channels}-{interlace}.PNG", read=decoded)
    for bits, interlace in itertools.product([1, 2, 4], [False, True]):
        levels = any_bits("uint8", (9, 13)) % 2**bits
        cases.gives(encoded(levels, bitdepth=bits, interlace=interlace), levels * np.uint8(255 // (2**bits - 1)))
        for channels in 3, 4:
            palette = any_bits("uint8", (2**bits, channels))
            entries = [tuple(entry) for entry in palette.tolist()]
            cases.gives(encoded(levels, bitdepth=bits, interlace=interlace, palette=entries), palette[levels])
    levels = np.array([[-1, 0.2, np.nan], [1, 7, 0.6]], "float32")
    cases.gives(npy(levels), np.array([[0, 51, 0], [255, 255, 153]], "uint8"), "f.png", decoded, "float32/2")

    samples = any_bits("uint8", (9, 13, 3))
    rgb = encoded(samples, greyscale=False)
    cases.gives(rgb, (samples / 255).astype("float16"))
    cases.refuses(rgb, "RGB of 8 bits", "(9, 13, 3)", "lab.load<float, 3>")
    cases.refuses(rgb, "lab.load<std::uint8_t, 3>", kind="uint16/3")
    cases.refuses(rgb.replace(b"\r\n", b"\n"), "copied as text")
    cases.refuses(b"\xff\xd8\xff\xe0\0\x10JFIF", "JPEG")
    for at in range(8, len(rgb), 31):
        cases.refuses(rgb[:at], "cut short", kind="uint8/3")
        cases.refuses(rgb[:at] + bytes([rgb[at] ^ 4]) + rgb[at + 1 :], "PNG", kind="uint8/3")
    vast = b"IHDR" + struct.pack(">II", 2**30, 2**30) + rgb[24:29]
    cases.refuses(rgb[:12] + vast + struct.pack(">I", zlib.crc32(vast)) + rgb[33:], "cannot hold", kind="uint8/3")
    cases.refuses(npy(np.ones((2, 2, 5), "uint8")), "(2, 2, 5)", kind="uint8/3", to="deep.png")
    cases.refuses(npy(np.ones((2, 2, 3), "int32")), "a PNG holds", kind="int32/3", to="int.png")


def saves_in_turn(lab, folder):
    """A kernel changes one of two copies of a file, which then changes too."""
    source = experiment("""auto& x = lab.load<float>("x.npy");
        auto& y = lab.load<float>("x.npy");
        lab.run(Kernel("add", [](In<float> x, Mut<float> y) {
          parallel_for(y.size(), [&](Index i) { y[i] += x[i]; });
        }), x, y);
        lab.save(y.slice(1, y.size()), "y.npy");
        lab.show(lab.load<std::uint8_t, 3>("photo.png"));
        lab.show(lab.load<float, 3>("planes.npy"));""")
    photo = any_bits("uint8", (4, 8, 3))
    (folder / "photo.png").write_bytes(encoded(photo, greyscale=False))
    np.save(folder / "planes.npy", (np.moveaxis(np.tile(photo, (2, 1, 1)), 2, 0) / 255).astype("float32"))
    (folder / "y.npy").symlink_to("private.npy")
    (folder / "private.npy").touch(0o600)
    for values in [1, 2, 3], [4, 5, 6], [7, 8, 9, 10]:
        np.save(folder / "x.npy", np.array(values, "float32"))
        assert "Done in" in lab.save(f"{source}// {values}\n")
        assert np.load(folder / "y.npy").tolist() == [2 * each for each in values[1:]]
    assert (folder / "y.npy").is_symlink() and (folder / "private.npy").stat().st_mode & 0o777 == 0o600
    assert np.array_equal(decoded(folder / "e.photo.png")[::128, ::128], photo)
    assert np.array_equal(decoded(folder / "e.planes.png")[:512:128, ::128], photo)


def main():
    with temporary_folder() as top:
        folder = top / "work"
        folder.mkdir()
        cases = Cases(folder)
        for add in arrays, bad_arrays, pictures:
            add(cases)
        with Lab(sys.argv[1], folder / "e.cpp") as lab:
            cases.run(lab)
            saves_in_turn(lab, folder)


main()
