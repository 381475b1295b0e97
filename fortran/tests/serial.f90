! The module in a program without MPI. It writes in the current folder.
program serial
  use, intrinsic :: iso_fortran_env, only: int8, int16, int64, real32, real64
  use checks, only: expect, expect_failure
  use stepwell
  implicit none (type, external)

  type :: particle
    integer :: id
    real(real64) :: x
    character(len=3) :: tag
  end type particle

  type(sw_writer) :: writer
  type(sw_reader) :: reader
  real(real64) :: a(4, 5)
  integer :: status, i

  a = reshape([(i, i = 1, size(a))], shape(a))
  call odd_arguments()
  call selections()
  call layouts()
  call attributes()
  call names()
  call dimension_names()
  call modes()
  call following()
  call bad_writes()
  call bad_reads()
  call bad_opens()

contains

  subroutine start_writing(path)
    character(len=*), intent(in) :: path
    call sw_close(reader)
    call sw_open(writer, path, params='{"sync": "none"}')
    call sw_begin_step(writer)
  end subroutine start_writing

  subroutine start_reading(path)
    character(len=*), intent(in) :: path
    call sw_end_step(writer)
    call sw_close(writer)
    call sw_open(reader, path)
  end subroutine start_reading

  subroutine expect_reals(name, wanted)
    character(len=*), intent(in) :: name
    real(real64), intent(in) :: wanted(:)
    real(real64), allocatable :: found(:)
    call sw_load(reader, name, found)
    call expect(size(found) == size(wanted), name)
    call expect(all(found == wanted), name)
  end subroutine expect_reals

  subroutine expect_text(name, wanted)
    character(len=*), intent(in) :: name, wanted
    character(len=:), allocatable :: found
    call sw_load(reader, name, found)
    call expect(found == wanted .and. len(found) == len(wanted), name)
  end subroutine expect_text

  subroutine write_dummies(shaped, sized, word, start, compression)
    ! allow(assumed-size)
    real(real64), intent(in) :: shaped(:), sized(4, *)
    character(len=*), intent(in) :: word
    integer, intent(in), optional :: start(:)
    character(len=*), intent(in), optional :: compression
    call sw_write(writer, "shaped", shaped, start=start, compression=compression)
    call sw_write(writer, "sized", sized(2, 1:3), compression=" ")
    call sw_write(writer, "word", word)
    call sw_write(writer, "unknown", sized, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "assumed size")
  end subroutine write_dummies

  ! Each of these takes another way through the compiler.
  subroutine odd_arguments()
    type(particle), target :: p(3)
    real(real64), pointer :: xs(:)
    real(real64), allocatable :: shifted(:), square(:, :)
    complex(real64) :: z(2)
    character(len=8) :: line, lines(2)
    character(len=:), allocatable :: words(:)
    class(*), allocatable :: anything(:)
    p = [particle(1, 10, "a"), particle(2, 20, "bb"), particle(3, 30, "ccc")]
    z = [(1, 2), (3, 4)]
    line = "  abcd"
    xs => p%x
    allocate (shifted(-2:0), source=a(1:3, 1))
    allocate (anything, source=a(:, 2))
    call start_writing("odd.sw")
    call sw_write(writer, "component", p(3:1:-1)%x)
    call sw_write(writer, "pointer", xs)
    call sw_write(writer, "imaginary", z%im)
    call sw_write(writer, "expression", 2 * a(2, :))
    call sw_write(writer, "picked", (a([4, 1], 2)))
    call sw_write(writer, "transposed", transpose(a))
    call sw_write(writer, "shifted", shifted)
    call sw_write(writer, "empty", a(3:2, 1))
    call sw_write(writer, "backwards", a(4:1, 1))
    call sw_write(writer, "literal", "hello")
    call sw_write(writer, "nothing", "")
    call sw_write(writer, "part", line(4:5))
    call sw_write(writer, "sum", trim(line) // "é")
    call sw_write(writer, "tags", p%tag)
    call sw_write(writer, line, line)
    call write_dummies(a(1, 5:1:-2), a, line(3:4))
    select type (anything)
    type is (real(real64))
      call sw_write(writer, "selected", anything)
    class default
      error stop
    end select
    call start_reading("odd.sw")

    call expect_reals("component", real([30, 20, 10], real64))
    call expect_reals("pointer", real([10, 20, 30], real64))
    call expect_reals("imaginary", real([2, 4], real64))
    call expect_reals("expression", 2 * a(2, :))
    call expect_reals("picked", [a(4, 2), a(1, 2)])
    call expect_reals("shifted", a(1:3, 1))
    call expect_reals("empty", a(1:0, 1))
    call expect_reals("backwards", a(1:0, 1))
    call expect_reals("shaped", a(1, 5:1:-2))
    call expect_reals("sized", a(2, 1:3))
    call expect_reals("selected", a(:, 2))
    call expect_text("literal", "hello")
    call expect_text("nothing", "")
    call expect_text("part", "bc")
    call expect_text("sum", "  abcdé")
    call expect_text("  abcd", "  abcd")
    call expect_text("word", "ab")
    call sw_load(reader, "transposed", square)
    call expect(all(square == transpose(a)) .and. all(lbound(square) == 1), "transposed")
    call sw_load(reader, "tags", words)
    call expect(len(words) == 3 .and. all(words == p%tag), "an array of text")
    write (lines(1), "(2a, a2)") words
    call expect(lines(1) == "a  bb cc", "an array of text as a whole")
    call sw_load(reader, "tags", words, step=0_int64, block=0, status=status)
    call expect(status == SW_OK .and. all(words == p%tag), "text in a block")
    call sw_load(reader, "tags", words, step=1, status=status)
    call expect(status == SW_E_NO_STEP .and. .not. allocated(words), "text that is not there")

    call sw_read(reader, "component", p%x)
    call expect(all(xs == [30, 20, 10]) .and. all(p%id == [1, 2, 3]), "into a component")
    call sw_read(reader, "shifted", xs)
    call expect(all(xs == a(1:3, 1)) .and. all(p%id == [1, 2, 3]), "into a pointer")
    call sw_read(reader, "imaginary", z%re)
    call expect(all(z == [(2, 2), (4, 4)]), "into real parts")
    call sw_read(reader, "pointer", shifted)
    call expect(lbound(shifted, 1) == -2 .and. shifted(0) == 30, "the bounds stay")
    lines = "12345678"
    call sw_read(reader, "tags", lines(:)(2:5), start=[2])
    call expect(all(lines == ["1bb  678", "1ccc 678"]), "into substrings")
    call sw_read(reader, "part", line(1:3))
    call expect(line == "bc bcd", "into a substring")
  end subroutine odd_arguments

  subroutine selections()
    type(sw_variable) :: cube
    real(real64) :: plane(4, 5), corner(2, 2), one, gaps(3)
    logical :: flags(3)
    character(len=4) :: words(2)
    call start_writing("selections.sw")
    call sw_define(writer, cube, "cube", SW_FLOAT64, [4_int64, 3_int64, 5_int64], &
                   fill=-1.0_real64, compression="zstd")
    call sw_put(writer, cube, a, start=int([1, 2, 1], int8), count=[4, 1, 5])
    call sw_put(writer, cube, 7.0_real64, start=int([4, 3, 5], int16), count=[1, 1, 1])
    call sw_write(writer, "a", a)
    call sw_write(writer, "gaps", a(1:1, 1), shape=[3], start=[2])
    call sw_write(writer, "flags", [.false.], shape=[3], start=[2], fill=.true.)
    call sw_write(writer, "words", ["x"], shape=[2], start=[1], fill="none  ")
    call sw_flush(writer)
    call start_reading("selections.sw")

    call sw_read(reader, "cube", plane, start=[1, 2, 1], count=[4, 1, 5])
    call expect(all(plane == a), "a plane")
    call sw_read(reader, "cube", corner, start=[3, 2, 5], count=[2, 2, 1])
    call expect(all(corner == reshape([19, 20, -1, 7], [2, 2])), "the variable's fill value")
    call sw_read(reader, "a", corner, start=[2, 1], stride=[2, 3])
    call expect(all(corner == a(2::2, 1::3)), "a stride")
    call sw_read(reader, "a", corner, stride=[3, 4])
    call expect(all(corner == a(::3, ::4)), "a stride without a start")
    call sw_read(reader, "a", one, start=[3, 4], count=[1, 1])
    call expect(one == a(3, 4), "one element")
    call sw_read(reader, "a", plane(:, 1:0), start=[1, 6])
    call sw_read(reader, "gaps", gaps(3:1:-1), fill=9.0_real64)
    call expect(all(gaps == [9, 1, 9]), "the reader's fill value")
    call sw_read(reader, "flags", flags)
    call expect(all(flags .eqv. [.true., .false., .true.]), "a logical fill value")
    call sw_read(reader, "words", words)
    call expect(all(words == ["x   ", "none"]), "text as a fill value")
  end subroutine selections

  subroutine layouts()
    type(sw_variable) :: pieces, rows, field
    real(real64), allocatable :: found(:, :)
    integer(int64) :: dims(2), start(2)
    integer :: type, layout, blocks, step, row, ndim
    call start_writing("layouts.sw")
    call sw_define(writer, pieces, "pieces", SW_FLOAT64, [0, 0], SW_LOCAL)
    call sw_define(writer, rows, "rows", SW_FLOAT64, [4, 0], SW_JOINED)
    call sw_define(writer, field, "field", SW_FLOAT64, [4, 5])
    call sw_put(writer, pieces, a(1:2, 1:3))
    call sw_write(writer, "pieces", a(2:4, 5:5), layout=SW_LOCAL)
    call sw_put(writer, rows, a(:, 1:2))
    call sw_write(writer, "field", a(1:2, 1:2))
    call sw_end_step(writer)
    call sw_begin_step(writer)
    call sw_put(writer, rows, a(:, 3:4))
    call sw_write(writer, "rows", a(:, 5), count=[4, 1], layout=SW_JOINED)
    call sw_put(writer, field, a(:, 1:2), start=[1, 1])
    call sw_put(writer, field, a(:, 3:5), start=[1, 3])
    call sw_end_step(writer)
    call sw_first_row(writer, "rows", row)
    call expect(row == 2, "the first row")
    call sw_begin_step(writer)
    call start_reading("layouts.sw")

    call sw_inquire(reader, "pieces", type=type, layout=layout, blocks=blocks, found_step=step)
    call expect(all([type, layout, blocks, step] == [SW_FLOAT64, SW_LOCAL, 2, 0]), "pieces")
    call expect(sw_type_name(type) // sw_type_name(0) == "float64", "the name of a type")
    call sw_load(reader, "pieces", found, block=1)
    call expect(all(shape(found) == [3, 1]) .and. all(found == a(2:4, 5:5)), "a local block")
    call sw_read(reader, "pieces", found(1:2, :), block=0, start=[1, 3])
    call expect(all(found(1:2, 1) == a(1:2, 3)), "part of a block")
    call sw_inquire(reader, "rows", layout=layout, shape=dims)
    call expect(layout == SW_JOINED .and. all(dims == [4, 3]), "joined rows")
    call sw_load(reader, "rows", found, step=1_int64)
    call expect(all(found == a(:, 3:5)), "the rows")
    call sw_inquire(reader, "field", step=0, shape=dims)
    call expect(all(dims == [2, 2]), "a shape for one step")
    call sw_inquire(reader, "field", ndim=ndim, shape=dims(1:1), status=status)
    call expect_failure(status, SW_E_ARGUMENT, "it has 2 dimensions, so shape must be as many")
    call sw_inquire(reader, "pieces", ndim=ndim)
    call expect(ndim == 2, "the rank of a local variable")
    call sw_inquire(reader, "field", block=1, shape=dims, start=start)
    call expect(all(dims == [4, 3]) .and. all(start == [1, 3]), "the place of a block")
    call sw_load(reader, "pieces", found, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "choose one of its 2 blocks")
    call expect(.not. allocated(found), "a failed load leaves nothing")
    call sw_inquire(reader, "pieces", block=2, status=status)
    call expect_failure(status, SW_E_BOUNDS, "no block 2; it has 2")
  end subroutine layouts

  subroutine attributes()
    type(sw_variable) :: field
    character(len=:), allocatable :: text, texts(:)
    character(len=8) :: line
    integer :: dims(2), ndim
    real(real64) :: matrix(2, 5)
    logical :: flags(2)
    integer :: number, type
    call start_writing("attributes.sw")
    call sw_define(writer, field, "field", SW_INT32)
    call sw_set_attribute(writer, "units", "K  ", field)
    call sw_set_attribute(writer, "axes", ["x   ", "time"], field)
    call sw_set_attribute(writer, "matrix", a(4:1:-2, :))
    call sw_set_attribute(writer, "flags", [.true., .false.])
    call sw_set_attribute(writer, "number", 1)
    call sw_put(writer, field, 5)
    call sw_end_step(writer)
    call sw_begin_step(writer)
    call sw_remove_attribute(writer, "number")
    call start_reading("attributes.sw")

    call sw_get_text(reader, "units", text, "field")
    call expect(text == "K" .and. len(text) == 1, "text")
    call sw_get_text(reader, "axes", texts, variable="field", step=0)
    call expect(len(texts) == 4 .and. all(texts == ["x   ", "time"]), "texts")
    write (line, "(2a)") texts
    call expect(line == "x   time", "texts as a whole")
    texts = ["12345", "12345"]
    call sw_get_attribute(reader, "axes", texts, "field")
    call expect(len(texts) == 5 .and. all(texts == ["x   ", "time"]), "texts of a given length")
    call sw_inquire_attribute(reader, "matrix", type=type, ndim=ndim, shape=dims)
    call expect(all([type, ndim, dims] == [SW_FLOAT64, 2, 2, 5]), "an attribute's shape")
    call sw_get_attribute(reader, "matrix", matrix(2:1:-1, :))
    call expect(all(matrix == a(2::2, :)), "a matrix")
    call sw_get_attribute(reader, "flags", flags)
    call expect(flags(1) .and. .not. flags(2), "logicals")
    call sw_get_attribute(reader, "number", number, step=0)
    call expect(number == 1, "an earlier step's attribute")
    call sw_get_attribute(reader, "number", number, status=status)
    call expect_failure(status, SW_E_NO_VARIABLE, 'attribute "number": there is no such')
    call sw_get_attribute(reader, "matrix", a, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "shape (2, 5), but the buffer has (4, 5)")
    call sw_get_attribute(reader, "flags", number, status=status)
    call expect_failure(status, SW_E_TYPE, "its type is bool, but the buffer's is int32")
    call sw_get_text(reader, "flags", texts, status=status)
    call expect_failure(status, SW_E_TYPE, "its type is bool, but the buffer's is string")
    call sw_get_text(reader, "axes", text, "field", status=status)
    call expect_failure(status, SW_E_ARGUMENT, "it has 1 dimensions, but the buffer has 0")
  end subroutine attributes

  subroutine expect_names(list, wanted)
    type(sw_names), intent(inout) :: list
    character(len=*), intent(in) :: wanted
    character(len=:), allocatable :: name, found
    found = ""
    do
      call sw_next(list, name)
      if (.not. allocated(name)) exit
      found = found // name // ";"
    end do
    call expect(found == wanted, wanted)
  end subroutine expect_names

  subroutine names()
    type(sw_names) :: list
    call sw_list_attributes(reader, list, step=0)
    call expect_names(list, "flags;matrix;number;")
    call sw_list_attributes(reader, list, "field")
    call expect_names(list, "axes;units;")
    call sw_close(reader)
    call sw_open(reader, "layouts.sw")
    call sw_list(reader, list)
    call expect_names(list, "field;pieces;rows;")
    call sw_list(reader, list, prefix="p")
    call expect_names(list, "pieces;")
    call sw_list(reader, list)
    call sw_close(list)
    call expect_names(list, "")
    call sw_list(reader, list)
    call sw_close(reader)
    call sw_open(reader, "odd.sw")
    call expect_names(list, "field;pieces;rows;")
    call sw_close(reader)
  end subroutine names

  subroutine dimension_names()
    type(sw_variable) :: field
    character(len=4) :: given(3), found(2)
    character(len=:), allocatable :: texts(:)
    given = ["x   ", "x   ", "time"]
    call start_writing("dims.sw")
    call sw_define(writer, field, "u", SW_FLOAT64, shape(a), dims=["x"], status=status)
    call expect_failure(status, SW_E_ARGUMENT, '"u": dims takes a different name for each ' // &
                        "dimension, of which there are 2")
    call sw_write(writer, "u", a, dims=given(1:2), status=status)
    call expect_failure(status, SW_E_ARGUMENT, "dims takes")
    call sw_write(writer, "u", a, dims=["x", " "], status=status)
    call expect_failure(status, SW_E_ARGUMENT, "dims takes")
    call sw_write(writer, "u", a, dims=[1, 2], status=status)
    call expect_failure(status, SW_E_ARGUMENT, "dims takes")
    call sw_define(writer, field, "u", SW_FLOAT64, shape(a))
    call sw_set_attribute(writer, "stepwell.dims", given, field, status)
    call expect_failure(status, SW_E_ARGUMENT, "dims takes")
    call sw_set_attribute(writer, "stepwell.dims", given(3:1:-2), field)
    call sw_put(writer, field, a)
    call sw_write(writer, "x", a(:, 1), dims="x")
    call start_reading("dims.sw")

    call sw_get_attribute(reader, "stepwell.dims", found, "u")
    call expect(all(found == ["time", "x   "]), "the order of the attribute")
    call sw_get_text(reader, "stepwell.dims", texts, "x")
    call expect(size(texts) == 1 .and. all(texts == "x"), "one name")
    call sw_close(reader)
  end subroutine dimension_names

  subroutine write_steps(count)
    integer, intent(in) :: count
    integer :: step
    do step = 1, count
      call sw_begin_step(writer)
      call sw_write(writer, "step", sw_step(writer))
      call sw_write(writer, "filler", spread(a, 3, 500))
      call sw_end_step(writer)
    end do
  end subroutine write_steps

  subroutine modes()
    type(sw_times) :: times
    integer :: unit
    open (newunit=unit, file="io.json", action="write")
    write (unit, "(a)") '{"retain_steps": 2, "max_shard_size": "64KiB"}'
    close (unit)
    call sw_open(writer, "modes.sw   ", SW_CREATE, config="", params=" ")
    call write_steps(3)
    call sw_begin_step(writer)
    call sw_cancel_step(writer)
    call sw_sync(writer)
    call sw_get_times(writer, times)
    call expect(min(times%copy, times%write, times%sync) > 0 .and. times%compress == 0, "times")
    call sw_close(writer)
    call sw_get_times(writer, times, status)
    call expect_failure(status, SW_E_ORDER, "the writer is not open")
    call sw_open(writer, "modes.sw", SW_CREATE, status=status)
    call expect_failure(status, SW_E_EXISTS, "modes.sw")
    call sw_open(writer, "modes.sw", SW_REPLACE, restart_at=1, status=status)
    call expect_failure(status, SW_E_PARAMETER, "restart_at needs append mode")
    call sw_open(writer, "modes.sw", SW_APPEND, status=status)
    call expect(status == SW_OK, "the status of success")
    call expect(sw_step(writer) == 3, "an append")
    call sw_close(writer)
    call sw_open(writer, "modes.sw", restart_at=1)
    call expect(sw_step(writer) == 1, "a restart")
    call sw_close(writer)
    call sw_open(writer, "modes.sw", config="io.json")
    call write_steps(9)
    call sw_close(writer)
    call sw_open(reader, "modes.sw")
    call expect(sw_step_count(reader) == 9, "a replacement")
    call expect(sw_first_step(reader) > 0, "the parameter file")
    call sw_close(reader)
  end subroutine modes

  subroutine following()
    call sw_open(reader, "live.sw", timeout=0.01, status=status)
    call expect_failure(status, SW_E_TIMEOUT, "live.sw")
    call sw_open(writer, "live.sw")
    call write_steps(1)
    call sw_open(reader, "live.sw", timeout=10)
    call sw_wait_step(reader, 1, 0.01_real64, status)
    call expect_failure(status, SW_E_TIMEOUT, "step 1")
    call write_steps(1)
    call sw_wait_step(reader, 1)
    call write_steps(1)
    call sw_refresh(reader)
    call expect(sw_step_count(reader) == 3, "a refresh")
    call sw_close(writer)
    call sw_wait_step(reader, 3, status=status)
    call expect_failure(status, SW_E_CLOSED, "live.sw")
  end subroutine following

  subroutine bad_writes()
    type(sw_variable) :: field, rows, never
    type(particle) :: p
    real(real64), allocatable :: absent(:, :)
    class(*), allocatable :: anything
    call start_writing("bad.sw")
    call sw_define(writer, field, "T", SW_FLOAT64, [4, 5])
    call sw_put(writer, field, transpose(a), status=status)
    call expect_failure(status, SW_E_ARGUMENT, 'dataset "bad.sw", variable "T": the whole of ' // &
                        "it has shape (4, 5), but the buffer has (5, 4)")
    call sw_put(writer, field, a(:, 1:2), status=status)
    call expect_failure(status, SW_E_ARGUMENT, "but the buffer has (4, 2)")
    call sw_put(writer, field, reshape(a, [20]), status=status)
    call expect_failure(status, SW_E_ARGUMENT, "it has 2 dimensions, but the buffer has 1")
    call sw_put(writer, field, reshape(a, [20]), count=[4, 5], status=status)
    call expect_failure(status, SW_E_ARGUMENT, "count is (4, 5), but the buffer's shape is (20)")
    call sw_put(writer, field, int(a, int64), status=status)
    call expect_failure(status, SW_E_TYPE, "its type is float64, but the buffer's is int64")
    call sw_put(writer, field, a(1:2, 1:3), start=[1, 4], status=status)
    call expect_failure(status, SW_E_BOUNDS, "the block with start (1, 4) and count (2, 3) " // &
                        "reaches outside the shape (4, 5) in dimension 2")
    call sw_put(writer, field, a, start=[1, 0], status=status)
    call expect_failure(status, SW_E_BOUNDS, "start(2) is 0, but must be at least 1")
    call sw_put(writer, field, a, start=[1], status=status)
    call expect_failure(status, SW_E_ARGUMENT, "it has 2 dimensions, but start has 1")
    call sw_put(writer, field, a, start=[1.0, 1.0], status=status)
    call expect_failure(status, SW_E_ARGUMENT, "start must be an array of up to 15 integers")
    allocate (absent, source=a)
    deallocate (absent)
    call sw_put(writer, field, absent, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "the buffer is not allocated")
    call sw_put(writer, never, a, status=status)
    call expect_failure(status, SW_E_STALE, "never defined")

    call sw_write(writer, "p", p, status=status)
    call expect_failure(status, SW_E_TYPE, "of a derived type, give one component")
    allocate (anything, source=1.0)
    call sw_write(writer, "p", anything, status=status)
    call expect_failure(status, SW_E_TYPE, "of a class, select the type")
    call sw_write(writer, "p", char(955, selected_char_kind("ISO_10646")), status=status)
    call expect_failure(status, SW_E_TYPE, "default character")
    call sw_write(writer, "p", ["a", char(255)], status=status)
    call expect_failure(status, SW_E_ARGUMENT, "string 2 is not valid UTF-8")
    call sw_write(writer, "p" // char(0) // "q", 1, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "name holds a null character")
    call sw_write(writer, repeat("p", 5000), 1, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "4096")
    call sw_write(writer, "p", a, start=[1, 1], status=status)
    call expect_failure(status, SW_E_ARGUMENT, "a start needs the shape")
    call sw_write(writer, "p", a, shape=[4, 6], status=status)
    call expect_failure(status, SW_E_ARGUMENT, "shape (4, 6), but the buffer has (4, 5)")
    call sw_write(writer, "p", a, shape=[4, 5], layout=SW_LOCAL, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "only a global variable")
    call sw_write(writer, "p", a, fill=0_int64, status=status)
    call expect_failure(status, SW_E_TYPE, "fill must be one float64")
    call sw_write(writer, "p", a, compression="zip", status=status)
    call expect_failure(status, SW_E_PARAMETER, "zip")
    call sw_write(writer, "p", a, compression=9, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "compression must be one character string")
    call sw_write(writer, "p", 1, layout=SW_JOINED, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "needs a last dimension")
    call sw_write(writer, 'a "start (1, 2)', a(:, 1), shape=[4], start=[2], status=status)
    call expect_failure(status, SW_E_BOUNDS, '"a \"start (1, 2)": the block with start (2) and')
    call sw_define(writer, rows, "rows", 99, fill=1, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "99 is not a type")
    call sw_define(writer, rows, "rows", SW_FLOAT64, [4, -1], status=status)
    call expect_failure(status, SW_E_BOUNDS, "shape(2) is -1")
    call sw_define(writer, rows, "rows", SW_FLOAT64, [5, 4, 0], SW_JOINED)
    call sw_put(writer, rows, a, count=[4, 5, 1], status=status)
    call expect_failure(status, SW_E_BOUNDS, "shape (5, 4), but the block's have (4, 5)")

    call sw_put(writer, field, a)
    call sw_write(writer, "T", a(:, 1:2), status=status)
    call expect_failure(status, SW_E_MISMATCH, "with shape (4, 5) and now with (4, 2)")
    call sw_undefine(writer, field)
    call sw_put(writer, field, a, status=status)
    call expect_failure(status, SW_E_STALE, "bad.sw")
    call sw_write(writer, "gap", a(:, 1:2), shape=[4, 5], start=[1, 1])
    call sw_write(writer, "words", ["a  ", "abc"])
    call start_reading("bad.sw")
  end subroutine bad_writes

  subroutine bad_reads()
    real(real64) :: b(4, 5), turned(5, 4), larger(4, 6)
    real(real32), allocatable :: single(:, :)
    real(real64), allocatable :: line(:)
    character(len=2) :: short(2)
    call sw_read(reader, "T", turned, status=status)
    call expect_failure(status, SW_E_ARGUMENT, 'dataset "bad.sw", variable "T": the whole of ' // &
                        "it has shape (4, 5), but the buffer has (5, 4)")
    call sw_read(reader, "T", larger, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "but the buffer has (4, 6)")
    call sw_read(reader, "T", b(:, 1), status=status)
    call expect_failure(status, SW_E_ARGUMENT, "it has 2 dimensions, but the buffer has 1")
    call sw_load(reader, "T", line, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "it has 2 dimensions, but the buffer has 1")
    call sw_load(reader, "T", single, status=status)
    call expect_failure(status, SW_E_TYPE, "its type is float64, but the buffer's is float32")
    call sw_read(reader, "T", b(1:2, 1:3), start=[4, 2], status=status)
    call expect_failure(status, SW_E_BOUNDS, "start (4, 2), count (2, 3) and stride (1, 1) " // &
                        "reaches outside the shape (4, 5) in dimension 1")
    call sw_read(reader, "T", b, stride=[1, 0], status=status)
    call expect_failure(status, SW_E_BOUNDS, "stride(2) is 0")
    call sw_read(reader, "T", b, stride=[1], status=status)
    call expect_failure(status, SW_E_ARGUMENT, "but stride has 1")
    call sw_read(reader, "T", b, step=-1, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "step is -1")
    call sw_read(reader, "T", b, step=0.0, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "step must be one integer")
    call sw_read(reader, "T", b, step=1, status=status)
    call expect_failure(status, SW_E_NO_STEP, "step 1")
    call sw_inquire(reader, "p", status=status)
    call expect_failure(status, SW_E_NO_VARIABLE, '"p"')
    call sw_read(reader, "gap", b, status=status)
    call expect_failure(status, SW_E_GAP, "the gap with start (1, 3) and count (4, 3)")
    call sw_read(reader, "words", short, status=status)
    call expect_failure(status, SW_E_ARGUMENT, "string 2 has length 3, but the buffer's is 2")
    call sw_read(reader, "T", b)
    call expect(all(b == a), "what was refused left no trace")
  end subroutine bad_reads

  subroutine bad_opens()
    integer(int8) :: start, count
    call sw_open(reader, "bad.sw", status=status)
    call expect_failure(status, SW_E_ORDER, "still open")
    call sw_close(reader)
    call sw_read(reader, "T", a, status=status)
    call expect_failure(status, SW_E_ORDER, "the reader is not open")
    call sw_begin_step(writer, status)
    call expect_failure(status, SW_E_ORDER, "the writer is not open")
    call sw_open(writer, "bad.sw", params='{"agregators": 1}', status=status)
    call expect_failure(status, SW_E_PARAMETER, "agregators")
    call sw_open(writer, "bad.sw", timeout="1", status=status)
    call expect_failure(status, SW_E_ARGUMENT, "timeout must be")
    call sw_split(10, 3, 2, start, count)
    call expect(start + count == 11 .and. count == 3, "the last part")
    call sw_split(1000, 2, 1, start, count, status)
    call expect_failure(status, SW_E_ARGUMENT, "start is 501, which an integer of 8 bits")
    call expect(verify(sw_version(), "0123456789.") == 0, "the version")
  end subroutine bad_opens

end program serial
