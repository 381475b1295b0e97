! Stepwell for Fortran; docs/fortran.md describes each call.
!
! Nearly all procedures are C functions that read the descriptors of their arguments (see
! binding.h). That is how data may have any type and rank, and a step or a start any integer kind.
! Optional text is type(*) too: gfortran 12 crashes on passing an optional character argument on.
module stepwell
  use, intrinsic :: iso_c_binding, only: c_associated, c_char, c_double, c_double_complex, &
    c_f_pointer, c_float, c_float_complex, c_int, c_int32_t, c_int64_t, c_null_char, c_null_ptr, &
    c_ptr, c_size_t
  implicit none (type, external)
  private

  public :: sw_open, sw_open_mpi, sw_close, sw_message, sw_split, sw_type_name, sw_version
  public :: sw_begin_step, sw_end_step, sw_cancel_step, sw_flush, sw_sync, sw_step, sw_get_times
  public :: sw_define, sw_undefine, sw_put, sw_write, sw_first_row
  public :: sw_set_attribute, sw_remove_attribute
  public :: sw_step_count, sw_first_step, sw_refresh, sw_wait_step, sw_read, sw_load, sw_inquire
  public :: sw_get_attribute, sw_get_text, sw_inquire_attribute
  public :: sw_list, sw_list_attributes, sw_next

  ! The statuses, types, layouts and modes of stepwell.h.
  integer(c_int), parameter, public :: SW_OK = 0, SW_E_ARGUMENT = 1, SW_E_BOUNDS = 2, &
    SW_E_TYPE = 3, SW_E_ORDER = 4, SW_E_STALE = 5, SW_E_PARAMETER = 6, SW_E_NO_DATASET = 7, &
    SW_E_NO_STEP = 8, SW_E_NO_VARIABLE = 9, SW_E_EXISTS = 10, SW_E_LOCKED = 11, SW_E_FULL = 12, &
    SW_E_MISMATCH = 13, SW_E_CANCELLED = 14, SW_E_GAP = 15, SW_E_UNSUPPORTED = 16, &
    SW_E_CORRUPT = 17, SW_E_IO = 18, SW_E_MEMORY = 19, SW_E_COMM = 20, SW_E_TIMEOUT = 21, &
    SW_E_CLOSED = 22, SW_E_WRITER_GONE = 23, SW_E_REWOUND = 24, SW_E_DROPPED = 25
  integer(c_int), parameter, public :: SW_BOOL = 1, SW_INT8 = 2, SW_INT16 = 3, SW_INT32 = 4, &
    SW_INT64 = 5, SW_UINT8 = 6, SW_UINT16 = 7, SW_UINT32 = 8, SW_UINT64 = 9, SW_FLOAT16 = 10, &
    SW_FLOAT32 = 11, SW_FLOAT64 = 12, SW_COMPLEX64 = 13, SW_COMPLEX128 = 14, SW_STRING = 15, &
    SW_BYTES = 16, SW_BFLOAT16 = 17, SW_FLOAT80 = 18, SW_QUAD = 19, SW_COMPLEX160 = 20, &
    SW_COMPLEX_QUAD = 21
  integer(c_int), parameter, public :: SW_GLOBAL = 0, SW_LOCAL = 1, SW_JOINED = 2
  integer(c_int), parameter, public :: SW_REPLACE = 0, SW_CREATE = 1, SW_APPEND = 2

  ! Each of these has its twin in the C files.
  type, bind(C), public :: sw_writer
    private
    type(c_ptr) :: handle = c_null_ptr
  end type sw_writer

  type, bind(C), public :: sw_reader
    private
    type(c_ptr) :: handle = c_null_ptr, users = c_null_ptr
    character(kind=c_char) :: path(256) = c_null_char
  end type sw_reader

  type, bind(C), public :: sw_variable
    private
    integer(c_int64_t) :: handle(2) = 0
    integer(c_int) :: ndim = 0
    integer(c_int64_t) :: shape(15) = 0
    integer(c_int) :: layout = 0
    character(kind=c_char) :: name(256) = c_null_char
  end type sw_variable

  type, bind(C), public :: sw_names
    private
    type(c_ptr) :: variables = c_null_ptr, attributes = c_null_ptr
    integer(c_size_t) :: next = 0
    type(sw_reader) :: reader
  end type sw_names

  type, bind(C), public :: sw_times
    real(c_double) :: copy = 0, compress = 0, write = 0, sync = 0, wait = 0, metadata = 0
  end type sw_times

  interface sw_open
    subroutine open_writer(writer, path, mode, config, params, io, timeout, restart_at, status) &
        bind(C, name="sw_fortran_open_writer")
      import
      type(sw_writer), intent(inout) :: writer
      character(kind=c_char, len=*), intent(in) :: path
      integer(c_int), intent(in), optional :: mode
      type(*), intent(in), optional :: config(..), params(..), io(..), timeout(..), restart_at(..)
      integer(c_int), intent(out), optional :: status
    end subroutine open_writer

    subroutine open_reader(reader, path, config, params, io, timeout, status) &
        bind(C, name="sw_fortran_open_reader")
      import
      type(sw_reader), intent(inout) :: reader
      character(kind=c_char, len=*), intent(in) :: path
      type(*), intent(in), optional :: config(..), params(..), io(..), timeout(..)
      integer(c_int), intent(out), optional :: status
    end subroutine open_reader
  end interface sw_open

  interface sw_open_mpi
    subroutine open_writer_mpi(writer, comm, path, mode, config, params, io, timeout, &
        restart_at, status) bind(C, name="sw_fortran_open_writer_mpi")
      import
      type(sw_writer), intent(inout) :: writer
      type(*), intent(in) :: comm(..)
      character(kind=c_char, len=*), intent(in) :: path
      integer(c_int), intent(in), optional :: mode
      type(*), intent(in), optional :: config(..), params(..), io(..), timeout(..), restart_at(..)
      integer(c_int), intent(out), optional :: status
    end subroutine open_writer_mpi

    subroutine open_reader_mpi(reader, comm, path, config, params, io, timeout, status) &
        bind(C, name="sw_fortran_open_reader_mpi")
      import
      type(sw_reader), intent(inout) :: reader
      type(*), intent(in) :: comm(..)
      character(kind=c_char, len=*), intent(in) :: path
      type(*), intent(in), optional :: config(..), params(..), io(..), timeout(..)
      integer(c_int), intent(out), optional :: status
    end subroutine open_reader_mpi
  end interface sw_open_mpi

  interface sw_close
    subroutine close_writer(writer, status) bind(C, name="sw_fortran_close_writer")
      import
      type(sw_writer), intent(inout) :: writer
      integer(c_int), intent(out), optional :: status
    end subroutine close_writer

    subroutine close_reader(reader, status) bind(C, name="sw_fortran_close_reader")
      import
      type(sw_reader), intent(inout) :: reader
      integer(c_int), intent(out), optional :: status
    end subroutine close_reader

    subroutine close_names(names, status) bind(C, name="sw_fortran_close_names")
      import
      type(sw_names), intent(inout) :: names
      integer(c_int), intent(out), optional :: status
    end subroutine close_names
  end interface sw_close

  ! Writing
  interface
    subroutine sw_begin_step(writer, status) bind(C, name="sw_fortran_begin_step")
      import
      type(sw_writer), intent(in) :: writer
      integer(c_int), intent(out), optional :: status
    end subroutine sw_begin_step

    subroutine sw_end_step(writer, status) bind(C, name="sw_fortran_end_step")
      import
      type(sw_writer), intent(in) :: writer
      integer(c_int), intent(out), optional :: status
    end subroutine sw_end_step

    subroutine sw_flush(writer, status) bind(C, name="sw_fortran_flush")
      import
      type(sw_writer), intent(in) :: writer
      integer(c_int), intent(out), optional :: status
    end subroutine sw_flush

    subroutine sw_sync(writer, status) bind(C, name="sw_fortran_sync")
      import
      type(sw_writer), intent(in) :: writer
      integer(c_int), intent(out), optional :: status
    end subroutine sw_sync

    subroutine sw_cancel_step(writer, reason, status) bind(C, name="sw_fortran_cancel_step")
      import
      type(sw_writer), intent(in) :: writer
      type(*), intent(in), optional :: reason(..)
      integer(c_int), intent(out), optional :: status
    end subroutine sw_cancel_step

    integer(c_int64_t) function sw_step(writer) bind(C, name="sw_fortran_step")
      import
      type(sw_writer), intent(in) :: writer
    end function sw_step

    subroutine sw_get_times(writer, times, status) bind(C, name="sw_fortran_get_times")
      import
      type(sw_writer), intent(in) :: writer
      type(sw_times), intent(out) :: times
      integer(c_int), intent(out), optional :: status
    end subroutine sw_get_times

    subroutine sw_define(writer, variable, name, type, shape, layout, fill, compression, dims, &
        status) bind(C, name="sw_fortran_define")
      import
      type(sw_writer), intent(in) :: writer
      type(sw_variable), intent(inout) :: variable
      character(kind=c_char, len=*), intent(in) :: name
      integer(c_int), intent(in) :: type
      type(*), intent(in), optional :: shape(:), fill(..), compression(..), dims(..)
      integer(c_int), intent(in), optional :: layout
      integer(c_int), intent(out), optional :: status
    end subroutine sw_define

    subroutine sw_undefine(writer, variable, status) bind(C, name="sw_fortran_undefine")
      import
      type(sw_writer), intent(in) :: writer
      type(sw_variable), intent(in) :: variable
      integer(c_int), intent(out), optional :: status
    end subroutine sw_undefine

    subroutine sw_put(writer, variable, data, start, count, status) bind(C, name="sw_fortran_put")
      import
      type(sw_writer), intent(in) :: writer
      type(sw_variable), intent(in) :: variable
      type(*), intent(in) :: data(..)
      type(*), intent(in), optional :: start(:), count(:)
      integer(c_int), intent(out), optional :: status
    end subroutine sw_put

    subroutine sw_write(writer, name, data, shape, start, count, layout, fill, compression, &
        dims, status) bind(C, name="sw_fortran_write")
      import
      type(sw_writer), intent(in) :: writer
      character(kind=c_char, len=*), intent(in) :: name
      type(*), intent(in) :: data(..)
      type(*), intent(in), optional :: shape(:), start(:), count(:), fill(..), compression(..), &
        dims(..)
      integer(c_int), intent(in), optional :: layout
      integer(c_int), intent(out), optional :: status
    end subroutine sw_write

    subroutine sw_first_row(writer, name, row, status) bind(C, name="sw_fortran_first_row")
      import
      type(sw_writer), intent(in) :: writer
      character(kind=c_char, len=*), intent(in) :: name
      type(*), intent(inout) :: row(..)
      integer(c_int), intent(out), optional :: status
    end subroutine sw_first_row

    subroutine sw_set_attribute(writer, name, value, variable, status) &
        bind(C, name="sw_fortran_set_attribute")
      import
      type(sw_writer), intent(in) :: writer
      character(kind=c_char, len=*), intent(in) :: name
      type(*), intent(in) :: value(..)
      type(sw_variable), intent(in), optional :: variable
      integer(c_int), intent(out), optional :: status
    end subroutine sw_set_attribute

    subroutine sw_remove_attribute(writer, name, variable, status) &
        bind(C, name="sw_fortran_remove_attribute")
      import
      type(sw_writer), intent(in) :: writer
      character(kind=c_char, len=*), intent(in) :: name
      type(sw_variable), intent(in), optional :: variable
      integer(c_int), intent(out), optional :: status
    end subroutine sw_remove_attribute

    subroutine sw_split(length, parts, part, start, count, status) bind(C, name="sw_fortran_split")
      import
      type(*), intent(in) :: length(..), parts(..), part(..)
      type(*), intent(inout) :: start(..), count(..)
      integer(c_int), intent(out), optional :: status
    end subroutine sw_split
  end interface

  ! Reading
  interface
    integer(c_int64_t) function sw_step_count(reader) bind(C, name="sw_fortran_step_count")
      import
      type(sw_reader), intent(in) :: reader
    end function sw_step_count

    integer(c_int64_t) function sw_first_step(reader) bind(C, name="sw_fortran_first_step")
      import
      type(sw_reader), intent(in) :: reader
    end function sw_first_step

    subroutine sw_refresh(reader, status) bind(C, name="sw_fortran_refresh")
      import
      type(sw_reader), intent(in) :: reader
      integer(c_int), intent(out), optional :: status
    end subroutine sw_refresh

    subroutine sw_wait_step(reader, step, timeout, status) bind(C, name="sw_fortran_wait_step")
      import
      type(sw_reader), intent(in) :: reader
      type(*), intent(in) :: step(..)
      type(*), intent(in), optional :: timeout(..)
      integer(c_int), intent(out), optional :: status
    end subroutine sw_wait_step

    subroutine sw_read(reader, name, data, step, start, stride, count, block, fill, field, status) &
        bind(C, name="sw_fortran_read")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      type(*), intent(inout) :: data(..)
      type(*), intent(in), optional :: step(..), start(:), stride(:), count(:), block(..), &
        fill(..), field(..)
      integer(c_int), intent(out), optional :: status
    end subroutine sw_read

    subroutine sw_inquire(reader, name, step, block, type, layout, ndim, shape, start, &
        blocks, found_step, field, status) bind(C, name="sw_fortran_inquire")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      type(*), intent(in), optional :: step(..), block(..), field(..)
      integer(c_int), intent(out), optional :: type, layout, ndim, status
      type(*), intent(inout), optional :: shape(:), start(:), blocks(..), found_step(..)
    end subroutine sw_inquire

    subroutine sw_get_attribute(reader, name, value, variable, step, status) &
        bind(C, name="sw_fortran_get_attribute")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      type(*), intent(inout) :: value(..)
      type(*), intent(in), optional :: variable(..), step(..)
      integer(c_int), intent(out), optional :: status
    end subroutine sw_get_attribute

    subroutine sw_inquire_attribute(reader, name, variable, step, type, ndim, shape, status) &
        bind(C, name="sw_fortran_inquire_attribute")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      type(*), intent(in), optional :: variable(..), step(..)
      integer(c_int), intent(out), optional :: type, ndim, status
      type(*), intent(inout), optional :: shape(:)
    end subroutine sw_inquire_attribute

    subroutine sw_list(reader, names, prefix, status) bind(C, name="sw_fortran_list")
      import
      type(sw_reader), intent(in) :: reader
      type(sw_names), intent(inout) :: names
      type(*), intent(in), optional :: prefix(..)
      integer(c_int), intent(out), optional :: status
    end subroutine sw_list

    subroutine sw_list_attributes(reader, names, variable, step, status) &
        bind(C, name="sw_fortran_list_attributes")
      import
      type(sw_reader), intent(in) :: reader
      type(sw_names), intent(inout) :: names
      type(*), intent(in), optional :: variable(..), step(..)
      integer(c_int), intent(out), optional :: status
    end subroutine sw_list_attributes

    subroutine sw_next(names, name, status) bind(C, name="sw_fortran_next")
      import
      type(sw_names), intent(inout) :: names
      character(kind=c_char, len=:), allocatable, intent(out) :: name
      integer(c_int), intent(out), optional :: status
    end subroutine sw_next
  end interface

  interface sw_load
    subroutine load_int32(reader, name, data, step, block, field, status) &
        bind(C, name="sw_fortran_load_int32")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      integer(c_int32_t), allocatable, intent(out) :: data(..)
      type(*), intent(in), optional :: step(..), block(..), field(..)
      integer(c_int), intent(out), optional :: status
    end subroutine load_int32

    subroutine load_int64(reader, name, data, step, block, field, status) &
        bind(C, name="sw_fortran_load_int64")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      integer(c_int64_t), allocatable, intent(out) :: data(..)
      type(*), intent(in), optional :: step(..), block(..), field(..)
      integer(c_int), intent(out), optional :: status
    end subroutine load_int64

    subroutine load_float32(reader, name, data, step, block, field, status) &
        bind(C, name="sw_fortran_load_float32")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      real(c_float), allocatable, intent(out) :: data(..)
      type(*), intent(in), optional :: step(..), block(..), field(..)
      integer(c_int), intent(out), optional :: status
    end subroutine load_float32

    subroutine load_float64(reader, name, data, step, block, field, status) &
        bind(C, name="sw_fortran_load_float64")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      real(c_double), allocatable, intent(out) :: data(..)
      type(*), intent(in), optional :: step(..), block(..), field(..)
      integer(c_int), intent(out), optional :: status
    end subroutine load_float64

    subroutine load_complex64(reader, name, data, step, block, field, status) &
        bind(C, name="sw_fortran_load_complex64")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      complex(c_float_complex), allocatable, intent(out) :: data(..)
      type(*), intent(in), optional :: step(..), block(..), field(..)
      integer(c_int), intent(out), optional :: status
    end subroutine load_complex64

    subroutine load_complex128(reader, name, data, step, block, field, status) &
        bind(C, name="sw_fortran_load_complex128")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      complex(c_double_complex), allocatable, intent(out) :: data(..)
      type(*), intent(in), optional :: step(..), block(..), field(..)
      integer(c_int), intent(out), optional :: status
    end subroutine load_complex128

    subroutine load_text(reader, name, data, step, block, field, status) &
        bind(C, name="sw_fortran_load_text")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      character(kind=c_char, len=:), allocatable, intent(out) :: data
      type(*), intent(in), optional :: step(..), block(..), field(..)
      integer(c_int), intent(out), optional :: status
    end subroutine load_text

    module procedure load_texts
  end interface sw_load

  interface sw_get_text
    subroutine get_text(reader, name, value, variable, step, status) &
        bind(C, name="sw_fortran_get_text")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      character(kind=c_char, len=:), allocatable, intent(out) :: value
      type(*), intent(in), optional :: variable(..), step(..)
      integer(c_int), intent(out), optional :: status
    end subroutine get_text

    module procedure get_texts
  end interface sw_get_text

  interface
    subroutine c_load_texts(reader, name, data, step, block, field, status) &
        bind(C, name="sw_fortran_load_texts")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      character(kind=c_char, len=:), allocatable, intent(out) :: data(:)
      type(*), intent(in), optional :: step(..), block(..), field(..)
      integer(c_int), intent(out), optional :: status
    end subroutine c_load_texts

    subroutine c_get_texts(reader, name, value, variable, step, status) &
        bind(C, name="sw_fortran_get_texts")
      import
      type(sw_reader), intent(in) :: reader
      character(kind=c_char, len=*), intent(in) :: name
      character(kind=c_char, len=:), allocatable, intent(out) :: value(:)
      type(*), intent(in), optional :: variable(..), step(..)
      integer(c_int), intent(out), optional :: status
    end subroutine c_get_texts

    type(c_ptr) function c_message() bind(C, name="sw_fortran_message")
      import
    end function c_message

    type(c_ptr) function c_version() bind(C, name="sw_version")
      import
    end function c_version

    type(c_ptr) function c_type_name(type) bind(C, name="sw_type_name")
      import
      integer(c_int), value, intent(in) :: type
    end function c_type_name

    integer(c_size_t) function strlen(text) bind(C)
      import
      type(c_ptr), value, intent(in) :: text
    end function strlen
  end interface

contains

  function sw_message() result(text)
    character(len=:), allocatable :: text
    call copy_text(c_message(), text)
  end function sw_message

  function sw_version() result(text)
    character(len=:), allocatable :: text
    call copy_text(c_version(), text)
  end function sw_version

  function sw_type_name(type) result(text)
    integer(c_int), intent(in) :: type
    character(len=:), allocatable :: text
    call copy_text(c_type_name(type), text)
  end function sw_type_name

  subroutine load_texts(reader, name, data, step, block, field, status)
    type(sw_reader), intent(in) :: reader
    character(len=*), intent(in) :: name
    character(len=:), allocatable, intent(out) :: data(:)
    type(*), intent(in), optional :: step(..), block(..)
    character(len=*), intent(in), optional :: field
    integer(c_int), intent(out), optional :: status
    call c_load_texts(reader, name, data, step, block, field, status)
    if (allocated(data)) call allocate_again(data)
  end subroutine load_texts

  subroutine get_texts(reader, name, value, variable, step, status)
    type(sw_reader), intent(in) :: reader
    character(len=*), intent(in) :: name
    character(len=:), allocatable, intent(out) :: value(:)
    character(len=*), intent(in), optional :: variable
    type(*), intent(in), optional :: step(..)
    integer(c_int), intent(out), optional :: status
    call c_get_texts(reader, name, value, variable, step, status)
    if (allocated(value)) call allocate_again(value)
  end subroutine get_texts

  ! When C allocates an array of text, gfortran 12 leaves the length out of its own descriptor. A
  ! print of the whole array would then repeat the first element.
  subroutine allocate_again(texts)
    character(len=:), allocatable, intent(inout) :: texts(:)
    character(len=len(texts)), allocatable :: copy(:)
    allocate (copy(size(texts)))
    copy(:) = texts
    deallocate (texts)
    allocate (texts, source=copy)
  end subroutine allocate_again

  subroutine copy_text(address, text)
    type(c_ptr), intent(in) :: address
    character(len=:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    text = ""
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [strlen(address)])
    text = transfer(letters, repeat(" ", size(letters)))
  end subroutine copy_text

end module stepwell
