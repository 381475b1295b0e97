"""Random sections of every type and rank, written for NumPy and read from it."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from running import build_text, run

import stepwell as sw

# Each type's value for the integer k, in Fortran, and its NumPy type.
TYPES = {
    **{f"integer({n})": ("mod(k, 251) - 125", f"i{n}") for n in (1, 2, 4, 8)},
    **{f"logical({n})": ("mod(k, 3) == 0", "?") for n in (1, 2, 4, 8)},
    **{f"real({kind})": ("k / 4.0", code) for kind, code in [(4, "f4"), (8, "f8"), ("long", "g")]},
    **{
        f"complex({kind})": ("cmplx(k, -2 * k)", code)
        for kind, code in [(4, "c8"), (8, "c16"), ("long", "G")]
    },
    "character(5)": ("repeat(achar(97 + mod(k, 26)), mod(k, 6))", "O"),
}


def values(dtype: str, count: int) -> NDArray[Any]:
    k = np.arange(1, count + 1)
    if dtype == "O":
        return np.array([chr(97 + n % 26) * (n % 6) for n in range(1, count + 1)], object)
    formulas = {"i": k % 251 - 125, "b": k % 3 == 0, "f": k / 4, "c": k - 2j * k}
    return np.asarray(formulas[np.dtype(dtype).kind], dtype)


@dataclass
class Case:
    type: str
    shape: list[int]
    section: list[range]  # in Fortran's order, from 1

    @property
    def name(self) -> str:
        return f"{self.type} of rank {len(self.shape)}"

    def expected(self) -> NDArray[Any]:
        whole = values(TYPES[self.type][1], int(np.prod(self.shape))).reshape(self.shape, order="F")
        for axis, indices in enumerate(self.section):
            whole = whole.take([index - 1 for index in indices], axis)
        return whole.T

    def fortran(self) -> str:
        """Writes a section of a. Reads into that of b, whose other elements must stay."""
        value = TYPES[self.type][0]
        count = int(np.prod(self.shape))
        dims = f"({', '.join(map(str, self.shape))})" if self.shape else ""
        triplets = ", ".join(f"{r.start}:{r[-1]}:{r.step}" for r in self.section)
        part = f"({triplets})" if self.shape else ""
        differs = ".neqv." if self.type.startswith("logical") else "/="
        return f"""
            block
              {self.type} :: a{dims}, b{dims}, c{dims}, flat({count + 1})
              do k = 1, {count + 1}
                flat(k) = {value}
              end do
              a = {"reshape(flat, shape(a))" if dims else "flat(1)"}
              b = flat({count + 1})
              c = b
              c{part} = a{part}
              call sw_write(writer, "{self.name}", a{part})
              call sw_read(reader, "{self.name}", b{part})
              if (any([b {differs} c])) print *, "{self.name}"
            end block"""


def random_case(type: str, rank: int) -> Case:
    choose = random.Random(f"{type} {rank}")
    shape = [choose.randint(3, 6) for _ in range(min(rank, 3))]
    shape += [choose.choice([1, 2]) for _ in range(rank - 3)]
    choose.shuffle(shape)
    section = []
    for length in shape:
        first, step = choose.randint(1, min(2, length)), choose.choice([1, 1, 2])
        section.append(range(first, length + 1, step)[:: choose.choice([1, -1])])
    return Case(type, shape, section)


def check(cases: list[Case], folder: Path) -> None:
    with sw.open(folder / "numpy.sw", "w") as out, out.step():
        for case in cases:
            out.write(case.name, case.expected())
    program = [
        "integer, parameter :: long = selected_real_kind(18)",
        "type(sw_writer) :: writer; type(sw_reader) :: reader; integer :: k",
        'call sw_open(reader, "numpy.sw"); call sw_open(writer, "fortran.sw")',
        "call sw_begin_step(writer)",
        *(case.fortran() for case in cases),
        "call sw_end_step(writer); call sw_close(writer)",
    ]
    assert run(folder, build_text(folder, program)).stdout == ""
    with sw.open(folder / "fortran.sw") as dataset:
        for case in cases:
            found, expected = np.asarray(dataset.read(case.name)), case.expected()
            assert found.shape == expected.shape, case.name
            assert found.tolist() == expected.tolist(), case.name
            assert expected.dtype == object or found.dtype == expected.dtype, case.name


def test_every_type_and_every_rank(tmp_path: Path) -> None:
    cases = [random_case(type, rank) for type in TYPES for rank in range(4)]
    check(cases + [random_case(type, 4 + at % 12) for at, type in enumerate(TYPES)], tmp_path)


@pytest.mark.slow
def test_every_type_in_every_rank(tmp_path: Path) -> None:
    check([random_case(type, rank) for type in TYPES for rank in range(16)], tmp_path)


def test_quadruple_precision_is_not_taken_for_extended(tmp_path: Path) -> None:
    program = """
        type(sw_writer) :: writer; type(sw_reader) :: reader
        real(16) :: x(2); complex(16) :: z(2); integer :: types(2)
        call sw_open(writer, "quad.sw"); call sw_begin_step(writer)
        call sw_write(writer, "x", [1, 2] / 3.0_16)
        call sw_write(writer, "z", [1, 2] / (0.0_16, 3.0_16))
        call sw_end_step(writer); call sw_close(writer); call sw_open(reader, "quad.sw")
        call sw_read(reader, "x", x(2:1:-1)); call sw_inquire(reader, "x", type=types(1))
        call sw_read(reader, "z", z(2:1:-1)); call sw_inquire(reader, "z", type=types(2))
        print *, x == [2, 1] / 3.0_16, z%im == -x, types == [SW_QUAD, SW_COMPLEX_QUAD]"""
    assert run(tmp_path, build_text(tmp_path, [program])).stdout.split() == ["T"] * 6


def test_unsigned_integers_are_read_where_they_fit(tmp_path: Path) -> None:
    sizes = (1, 2, 4, 8)
    with sw.open(tmp_path / "numpy.sw", "w") as out, out.step():
        for size in sizes:
            numbers = np.array([7, 2 ** (8 * size - 1) - 1, 2 ** (8 * size - 1)], f"u{size}")
            out.write(f"u{size}", numbers)
            out.attrs[f"fits{size}"], out.attrs[f"u{size}"] = numbers[:2], numbers
    program = ['type(sw_reader) :: reader; integer :: s(5); call sw_open(reader, "numpy.sw")']
    program += [
        f"""block
          integer({size}) :: a(3), b(2); integer(8), allocatable :: c(:); real :: x(3)
          a = -1
          call sw_read(reader, "u{size}", a(3:1:-2), start=[1])
          call sw_get_attribute(reader, "fits{size}", b)
          call sw_read(reader, "u{size}", x, status=s(1))
          call sw_load(reader, "u{size}", c, status=s(2))
          call sw_read(reader, "u{size}", a, fill=-1_{size}, status=s(3))
          print "(*(i0, 1x))", a, b
          call sw_get_attribute(reader, "u{size}", a, status=s(4))
          call sw_read(reader, "u{size}", a, status=s(5))
          if (any(s /= [SW_E_TYPE, SW_E_TYPE, SW_E_ARGUMENT, SW_E_TYPE, SW_E_TYPE])) error stop
          print "(a)", sw_message()
        end block"""
        for size in sizes
    ]
    lines = run(tmp_path, build_text(tmp_path, program)).stdout.splitlines()
    for size, values, message in zip(sizes, lines[::2], lines[1::2], strict=True):
        most = np.iinfo(f"i{size}").max
        assert [int(word) for word in values.split()] == [most, -1, 7, 7, most]
        assert f'"u{size}": its type is uint{8 * size}, and value 3 of those read is too' in message


def test_records_are_read_by_field(tmp_path: Path) -> None:
    record = np.dtype([("id", "u8"), ("at", "f8", 3), ("tag", "S4"), ("cell", [("i", "i4")])])
    swarm = np.array([(7, (1, 2, 3), b"He", (5,)), (8, (4, 5, 6), b"Neon", (6,))], record)
    with sw.open(tmp_path / "numpy.sw", "w") as out, out.step():
        out.write("p", swarm)
        out.attrs["tags"] = swarm["tag"]
    program = """
        type(sw_reader) :: reader; integer :: dims(2), cell, status; integer(8) :: id(2)
        real(8) :: at(3, 2); real(8), allocatable :: whole(:, :)
        character(:), allocatable :: tags(:); character(5) :: wide(2)
        call sw_open(reader, "numpy.sw")
        call sw_inquire(reader, "p", shape=dims, field="at")
        call sw_read(reader, "p", id, field="id")
        call sw_read(reader, "p", at(:, 2:1:-1), field="at")
        call sw_read(reader, "p", cell, start=[2], count=[1], field="cell.i")
        call sw_load(reader, "p", whole, block=0, field="at")
        print "(*(i2))", dims, id, nint(at), cell, nint(whole)
        call sw_load(reader, "p", tags, field="tag")
        call sw_get_attribute(reader, "tags", wide)
        print "(*(a, '|'))", tags, wide
        call sw_read(reader, "p", at, status=status); print "(a)", sw_message()
        call sw_read(reader, "p", at, field="mass", status=status); print "(a)", sw_message()
        call sw_read(reader, "p", wide, field="tag", fill="", status=status)
        print "(a)", sw_message()"""
    lines = run(tmp_path, build_text(tmp_path, [program])).stdout.splitlines()
    assert lines[:2] == [" 3 2 7 8 4 5 6 1 2 3 6 1 2 3 4 5 6", "He  |Neon|He   |Neon |"]
    for line, words in zip(lines[2:], ["with field=", '"mass"', "takes no fill"], strict=True):
        assert words in line
