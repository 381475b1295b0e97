! Uses the Fortran API as applications do, with BP4 and with BP5, and prints all that it sees into
! seen.RANK. That must be the same on real ADIOS2 and on the drop-in.
program tour
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
#if ADIOS2_USE_MPI
  use mpi
#endif
  use adios2
  implicit none (type, external)
  integer(int64), parameter :: zero = 0, one = 1, two = 2, three = 3
  type(adios2_adios) :: adios
  type(adios2_io) :: io
  type(adios2_engine) :: engine
  type(adios2_variable) :: variable
  type(adios2_attribute) :: attribute
  character(len=3) :: engine_type
  character(len=16) :: path
  integer(int64) :: rank, ranks
  integer :: ierr, seen, i

  rank = 0
  ranks = 1
#if ADIOS2_USE_MPI
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, i, ierr)
  rank = i
  call MPI_Comm_size(MPI_COMM_WORLD, i, ierr)
  ranks = i
#endif
  write (path, "(a, i0)") "seen.", rank
  open (newunit=seen, file=path, action="write")
  call constants()
  do i = 4, 5
    write (engine_type, "(a, i1)") "BP", i
    call visit("types")
    call write_types()
    call read_types()
    call visit("attributes")
    call attributes()
    call visit("steps")
    call write_steps(adios2_mode_write, zero, two)
    call write_steps(adios2_mode_append, three, three)
    call streaming()
    call random_access()
    call visit("operators")
    call operators()
    call visit("settings")
    call settings()
    call visit("mistakes")
    call mistakes()
  end do
  call visit("boxes")
  call random_boxes()
  call adios2_finalize(adios, ierr)
  write (seen, *) adios%valid, ierr
  write (seen, "(a)") "== the end"
#if ADIOS2_USE_MPI
  call MPI_Finalize(ierr)
#endif

contains

  subroutine ok()
    if (ierr /= 0) write (seen, *) "FAILED", ierr
  end subroutine ok

  subroutine visit(part)
    character(len=*), intent(in) :: part

    write (seen, "(4a)") "== ", engine_type, " ", part
    flush (seen)
    if (adios%valid) call adios2_finalize(adios, ierr)
#if ADIOS2_USE_MPI
    call adios2_init(adios, "adios2.xml", MPI_COMM_WORLD, ierr)
#else
    ! ADIOS2 2.12.1 forgets to end this name.
    call adios2_init(adios, "adios2.xml" // achar(0), ierr)
#endif
    call ok()
  end subroutine visit

  ! With a new IO.
  subroutine open_at(name, mode)
    character(len=*), intent(in) :: name
    integer, intent(in) :: mode

#if ADIOS2_USE_MPI
    call MPI_Barrier(MPI_COMM_WORLD, ierr)
#endif
    call adios2_remove_all_ios(adios, ierr)
    call adios2_declare_io(io, adios, "io", ierr)
    call adios2_set_engine(io, engine_type, ierr)
    call adios2_open(engine, io, name // "-" // engine_type // ".bp  ", mode, ierr)
    write (seen, *) "open", ierr, engine%valid, trim(engine%name), engine%type, engine%mode
  end subroutine open_at

  subroutine finish()
    call adios2_close(engine, ierr)
    write (seen, *) "close", ierr, engine%valid, trim(engine%name), engine%type, engine%mode
  end subroutine finish

  ! Ranks are side by side in the last dimension.
  subroutine define(name, type, count)
    character(len=*), intent(in) :: name
    integer, intent(in) :: type, count(:)
    integer(int64) :: whole(size(count)), start(size(count))

    whole = count
    start = 0
    whole(size(count)) = count(size(count)) * ranks
    start(size(count)) = count(size(count)) * rank
    call adios2_define_variable(variable, io, name, type, size(count), whole, start, &
      int(count, int64), adios2_variable_dims, ierr)
    call ok()
  end subroutine define

  subroutine find(name)
    character(len=*), intent(in) :: name
    character(len=:), allocatable :: full
    integer(int64), allocatable :: lengths(:)
    integer :: ndims

    call adios2_inquire_variable(variable, io, name, ierr)
    write (seen, *) name, ierr, variable%valid, trim(variable%name), variable%type, variable%ndims
    if (.not. variable%valid .or. name == "local") return
    call adios2_variable_name(full, variable, ierr)
    call adios2_variable_shape(lengths, ndims, variable, ierr)
    write (seen, *) "[", full, "]", ndims, lengths
  end subroutine find

  subroutine list(of_attributes)
    logical, intent(in) :: of_attributes
    type(adios2_namestruct) :: found
    character(len=12), allocatable :: names(:)

    if (of_attributes) then
      call adios2_available_attributes(io, found, ierr)
    else
      call adios2_available_variables(io, found, ierr)
    end if
    write (seen, *) "names", ierr, found%valid, found%count, found%max_name_len
    allocate (names(found%count))
    call adios2_retrieve_names(found, names, ierr)
    write (seen, *) ierr, found%valid, found%f2c, names
  end subroutine list

  subroutine constants()
    type(adios2_operator) :: op

    write (seen, *) adios2_error_none, adios2_error_invalid_argument, adios2_error_system_error, &
      adios2_error_runtime_error, adios2_error_exception, adios2_found, adios2_not_found
    write (seen, *) adios2_type_unknown, adios2_type_character, adios2_type_real4, &
      adios2_type_real8, adios2_type_double_precision, adios2_type_complex4, adios2_type_complex8
    write (seen, *) adios2_step_mode_append, adios2_step_mode_update, adios2_step_mode_read, &
      adios2_step_status_other_error, adios2_step_status_ok, adios2_step_status_not_ready, &
      adios2_step_status_end_of_stream, adios2_mode_deferred, adios2_mode_sync
    write (seen, *) adios2_memory_space_detect, adios2_memory_space_host, adios2_memory_space_gpu, &
      adios2_derived_var_type_metadata_only, adios2_derived_var_type_expression_string, &
      adios2_derived_var_type_store_data, adios2_string_array_element_max_size
    write (seen, *) adios2_advance_yes, adios2_advance_no, adios2_null_dims, adios2_local_value_dim
    write (seen, *) adios, io, engine, op, variable%valid, variable%type, variable%ndims
    write (seen, *) attribute%valid, attribute%is_value, attribute%type, attribute%length
  end subroutine constants

  ! Each type has another rank. These puts are sync, since ADIOS2 would keep the temporaries.
  subroutine write_types()
    integer, parameter :: numbers(6) = [-3, 1, 4, 1, 5, 9]

    call open_at("types", adios2_mode_write)
    call define("i1", adios2_type_integer1, [6])
    call adios2_put(engine, variable, int(numbers, int8), adios2_mode_sync, ierr)
    call define("i2", adios2_type_integer2, [3, 2])
    call adios2_put(engine, "i2", reshape(int(numbers, int16), [3, 2]), adios2_mode_sync, ierr)
    call define("i4", adios2_type_integer4, [1, 3, 2])
    call adios2_put(engine=engine, variable=variable, data=reshape(numbers, [1, 3, 2]), &
      launch=adios2_mode_sync, ierr=ierr)
    call define("i8", adios2_type_integer8, [1, 2, 1, 3])
    call adios2_put(engine=engine, name="i8", data=reshape(numbers * two**40, [1, 2, 1, 3]), &
      launch=adios2_mode_sync, ierr=ierr)
    call define("r4", adios2_type_real, [2, 1, 1, 3, 1])
    call adios2_put(engine, variable, reshape(numbers / 2.0, [2, 1, 1, 3, 1]), adios2_mode_sync, &
      ierr)
    call define("r8", adios2_type_dp, [1, 1, 2, 1, 1, 3])
    call adios2_put(engine, variable, reshape(numbers / 4.0_real64, [1, 1, 2, 1, 1, 3]), &
      adios2_mode_sync, ierr)
    call define("c4", adios2_type_complex, [2])
    call adios2_put(engine, variable, cmplx(numbers(1:2), numbers(3:4)), adios2_mode_sync, ierr)
    call adios2_define_variable(variable, io, "c8", adios2_type_complex_dp, ierr)
    call adios2_put(engine, variable, (1.5_real64, -2.0_real64), ierr)
    call adios2_define_variable(variable=variable, io=io, name=" text ", &
      adios2_type=adios2_type_string, ierr=ierr)
    write (seen, *) variable%valid, trim(variable%name), variable%type, variable%ndims
    call adios2_put(engine, "text", "  two words  ", ierr)
    call adios2_define_attribute(attribute, io, "axes", ["x  ", "yz "], 2, "i2", ierr)
    call finish()
  end subroutine write_types

  subroutine read_types()
    integer(int8), allocatable :: i1(:)
    integer(int16), allocatable :: i2(:, :)
    integer(int32), allocatable :: i4(:, :, :)
    integer(int64), allocatable :: i8(:, :, :, :)
    real(real32), allocatable :: r4(:, :, :, :, :)
    real(real64), allocatable :: r8(:, :, :, :, :, :)
    complex(real32), allocatable :: c4(:)
    complex(real64) :: c8
    character(len=12) :: text

    call adios2_allocate(i1, [6 * ranks], ierr)
    call adios2_allocate(i2, [three, 2 * ranks], ierr)
    call adios2_allocate(i4, [one, three, 2 * ranks], ierr)
    call adios2_allocate(i8, [one, two, one, 3 * ranks], ierr)
    call adios2_allocate(r4, [two, one, one, three, ranks], ierr)
    call adios2_allocate(array=r8, shp=[one, one, two, one, one, 3 * ranks], ierr=ierr)
    call adios2_allocate(c4, [one], ierr)
    call adios2_allocate(c4, [2 * ranks], ierr)
    write (seen, *) ierr, shape(i1), shape(i2), shape(i4), shape(i8), shape(r4), shape(r8)
    write (seen, *) shape(c4)
    text = ""
    call open_at("types", adios2_mode_readRandomAccess)
    call list(.false.)
    call find("i1")
    call adios2_get(engine, variable, i1, ierr)
    call find("i2")
    call adios2_get(engine, "i2", i2, ierr)
    call find("i4")
    call adios2_get(engine, variable, i4, adios2_mode_sync, ierr)
    call find("i8")
    call adios2_get(engine, "i8", i8, adios2_mode_deferred, ierr)
    call find("r4")
    call adios2_get(engine=engine, variable=variable, data=r4, ierr=ierr)
    call find("r8")
    call adios2_get(engine=engine, name="r8", data=r8, launch=adios2_mode_sync, ierr=ierr)
    call find("c4")
    call adios2_get(engine, variable, c4, ierr)
    call find("c8")
    call adios2_get(engine, variable, c8, ierr)
    call find("text")
    call adios2_get(engine, variable, text, ierr)
    call adios2_perform_gets(engine, ierr)
    write (seen, *) ierr, i1, i2, i4, i8, r4, r8, c4, c8, "[", text, "]"
    call find("i1")
    call adios2_variable_min(i1(1), variable, ierr)
    call adios2_variable_max(maximum=i1(2), variable=variable, ierr=ierr)
    call find("r8")
    call adios2_variable_min(minimum=r8(1, 1, 1, 1, 1, 1), variable=variable, ierr=ierr)
    write (seen, *) i1(1:2), r8(1, 1, 1, 1, 1, 1)
    call finish()
  end subroutine read_types

  subroutine show_attribute()
    character(len=:), allocatable :: name

    write (seen, *) ierr, attribute%valid, attribute%is_value, trim(attribute%name), &
      attribute%type, attribute%length
    if (.not. attribute%valid) return
    call adios2_attribute_name(name, attribute, ierr)
    write (seen, *) "[", name, "]"
  end subroutine show_attribute

  subroutine attributes()
    integer(int8) :: small
    integer(int64) :: few(3)
    real(real32) :: single
    real(real64) :: pair(2)
    character(len=8) :: text, texts(2)
    logical :: removed

    call open_at("attributes", adios2_mode_write)
    call adios2_define_variable(variable, io, "v", adios2_type_integer4, ierr)
    call adios2_put(engine, variable, 1, ierr)
    call adios2_define_attribute(attribute, io, "small", -5_int8, ierr)
    call show_attribute()
    call adios2_define_attribute(attribute, io, "few", [one, two, three, zero], 3, ierr)
    call show_attribute()
    call adios2_define_attribute(attribute, io, "single", 2.5, "v", ierr)
    call show_attribute()
    call adios2_define_attribute(attribute=attribute, io=io, name="pair", &
      data=[0.5_real64, 8.0_real64], length=2, variable_name="v", separator="::", ierr=ierr)
    call show_attribute()
    call adios2_define_attribute(attribute=attribute, io=io, name="text", value=" m / s ", &
      variable_name="v", separator="@", ierr=ierr)
    call adios2_define_attribute(attribute, io, "texts", ["ab  ", " c d"], 2, ierr)
    call adios2_define_attribute(attribute, io, "small", 6_int8, ierr)
    call show_attribute()
    call finish()
    call adios2_remove_attribute(removed, io, "small", ierr)
    write (seen, *) removed, ierr
    call adios2_remove_attribute(removed, io, "small", ierr)
    write (seen, *) removed, ierr
    call adios2_remove_all_attributes(io, ierr)
    call list(.true.)

    text = ""
    texts = ""
    call open_at("attributes", adios2_mode_readRandomAccess)
    call list(.true.)
    call adios2_inquire_attribute(attribute, io, "small", ierr)
    call adios2_attribute_data(small, attribute, ierr)
    call adios2_attribute_data(single, attribute, ierr)
    write (seen, *) "another type", ierr
    call adios2_inquire_attribute(attribute, io, "few", ierr)
    call show_attribute()
    call adios2_attribute_data(few, attribute, ierr)
    call adios2_inquire_attribute(attribute, io, "v/single", ierr)
    call adios2_attribute_data(data=single, attribute=attribute, ierr=ierr)
    call adios2_inquire_variable_attribute(attribute, io, "pair", "v", "::", ierr)
    call show_attribute()
    call adios2_attribute_data(pair, attribute, ierr)
    call adios2_inquire_variable_attribute(attribute, io, "text", "v", "@", ierr)
    call adios2_attribute_data(text, attribute, ierr)
    call adios2_inquire_attribute(attribute, io, "texts", ierr)
    call adios2_attribute_data(texts, attribute, ierr)
    ! ADIOS2 leaves rubbish behind a text.
    write (seen, *) small, few, single, pair, "[", text(:5), "]", texts(1)(:2), texts(2)(:3)
    call adios2_inquire_attribute(attribute, io, "absent", ierr)
    call show_attribute()
    call finish()
  end subroutine attributes

  subroutine write_steps(mode, first, last)
    integer, intent(in) :: mode
    integer(int64), intent(in) :: first, last
    type(adios2_variable) :: grid, growing, local
    integer(int64) :: step, current
    integer :: padded(5, 4), line(4), k, status

    call open_at("steps", mode)
    call define("grid", adios2_type_integer4, [3, 2])
    grid = variable
    call adios2_set_memory_selection(grid, 2, [one, one], shape(padded, int64), ierr)
    call define("growing", adios2_type_integer4, [1])
    growing = variable
    call adios2_define_variable(local, io, "local", adios2_type_integer4, 1, adios2_null_dims, &
      adios2_null_dims, [one], .false., ierr)
    call adios2_define_variable(variable, io, "each", adios2_type_integer8, 1, &
      [adios2_local_value_dim], adios2_null_dims, adios2_null_dims, adios2_constant_dims, ierr)
    call adios2_define_variable(variable, io, "odd", adios2_type_integer8, ierr)
    do step = first, last
      padded = reshape([(int(1000 * step + 100 * rank) + k, k = 1, 20)], shape(padded))
      line = padded(1, :)
      if (step == 0) call adios2_begin_step(engine, ierr)
      if (step == 1) call adios2_begin_step(engine, adios2_step_mode_append, ierr)
      if (step > 1) call adios2_begin_step(engine, adios2_step_mode_append, -1.0, status, ierr)
      call adios2_current_step(current, engine, ierr)
      if (mode == adios2_mode_write) write (seen, *) "step", current
      call adios2_put(engine, grid, padded, ierr)
      call adios2_set_shape(growing, 1, [(step + 1) * ranks], ierr)
      call adios2_set_selection(growing, 1, [(step + 1) * rank], [step + 1], ierr)
      call adios2_put(engine, growing, line(1), adios2_mode_deferred, ierr)
      call adios2_set_selection(local, 1, adios2_null_dims, [4 - step], ierr)
      call adios2_put(engine, local, line, ierr)
      call adios2_put(engine, "each", 10 * step + rank, ierr)
      if (mod(step, two) == 1 .and. rank == 0) call adios2_put(engine, "odd", step, ierr)
      call adios2_perform_puts(engine, ierr)
      call adios2_perform_data_write(engine, ierr)
      call adios2_end_step(engine, ierr)
      call ok()
    end do
    call adios2_flush(engine, ierr)
    call adios2_flush_all_engines(io, ierr)
    call adios2_flush_all(adios, ierr)
    call finish()
  end subroutine write_steps

  subroutine streaming()
    integer(int64) :: step, steps, each(ranks)
    integer :: status, padded(4, 3), line(4), growing(4 * ranks), least, greatest

    call open_at("steps", adios2_mode_read)
    call adios2_steps(steps, engine, ierr)
    write (seen, *) "steps", steps
    do
      call adios2_begin_step(engine, adios2_step_mode_read, 0.0, status, ierr)
      write (seen, *) "status", status, ierr
      if (status /= adios2_step_status_ok) exit
      call adios2_current_step(step, engine, ierr)
      padded = -1
      line = -1
      growing = -1
      call find("odd")
      call find("grid")
      call adios2_variable_min(least, variable, ierr)
      call adios2_variable_max(greatest, variable, ierr)
      call adios2_variable_steps(steps, variable, ierr)
      if (engine_type == "BP5") write (seen, *) "within reach", steps
      call adios2_set_selection(variable, 2, [one, 2 * ranks - 2], [two, two], ierr)
      call adios2_set_memory_selection(variable, 2, [one, one], [4 * one, three], ierr)
      call adios2_get(engine, variable, padded, ierr)
      call find("growing")
      call adios2_set_selection(variable, 1, [zero], [(step + 1) * ranks], ierr)
      call adios2_get(engine, variable, growing, ierr)
      call find("local")
      call adios2_set_block_selection(variable, ranks - 1, ierr)
      call adios2_get(engine, variable, line, ierr)
      call find("each")
      call adios2_get(engine, variable, each, ierr)
      call adios2_end_step(engine, ierr)
      write (seen, *) ierr, step, least, greatest, growing, line, each
      ! BP4 misplaces elements under a column-major memory selection.
      if (engine_type == "BP5") write (seen, *) padded
    end do
    call finish()
  end subroutine streaming

  subroutine random_access()
    integer(int64) :: steps, odd(2)
    integer :: series(2, 3)

    call open_at("steps", adios2_mode_readRandomAccess)
    call find("grid")
    call adios2_set_step_selection(variable, one, three, ierr)
    call adios2_set_selection(variable, 2, [one, one], [two, one], ierr)
    call adios2_get(engine, variable, series, adios2_mode_sync, ierr)
    call find("odd")
    call adios2_variable_steps(steps, variable, ierr)
    call adios2_set_step_selection(variable, step_start=zero, step_count=two, ierr=ierr)
    call adios2_get(engine, variable, odd, adios2_mode_sync, ierr)
    write (seen, *) series, steps, odd
    call finish()
  end subroutine random_access

  ! What a get puts into a padded buffer must be what Fortran's own section gives.
  subroutine random_boxes()
    integer :: whole(5, 4, 3 * ranks), padded(7, 6, 3 * ranks + 2), wanted(7, 6, 3 * ranks + 2)
    integer(int64) :: low(3), count(3), at(3)
    integer :: k, seeds
    real :: draws(3, 3)

    call random_seed(size=seeds)
    call random_seed(put=[(k, k = 1, seeds)])
    whole = reshape([(k, k = 1, size(whole))], shape(whole))
    call open_at("boxes", adios2_mode_write)
    call define("a", adios2_type_integer4, [5, 4, 3])
    call adios2_set_memory_selection(variable, 3, [zero, zero, 3 * rank], shape(whole, int64), ierr)
    call adios2_put(engine, variable, whole, ierr)
    call finish()
    call open_at("boxes", adios2_mode_readRandomAccess)
    call find("a")
    do k = 1, 200
      call random_number(draws)
      low = int(draws(:, 1) * shape(whole))
      count = 1 + int(draws(:, 2) * (shape(whole) - low))
      at = int(draws(:, 3) * 3)
      padded = -1
      wanted = -1
      wanted(at(1) + 1:at(1) + count(1), at(2) + 1:at(2) + count(2), at(3) + 1:at(3) + count(3)) = &
        whole(low(1) + 1:low(1) + count(1), low(2) + 1:low(2) + count(2), &
        low(3) + 1:low(3) + count(3))
      call adios2_set_selection(variable, 3, low, count, ierr)
      call adios2_set_memory_selection(variable, 3, at, shape(padded, int64), ierr)
      call adios2_get(engine, variable, padded, adios2_mode_sync, ierr)
      if (any(padded /= wanted)) write (seen, *) "FAILED", low, count, at
    end do
    call finish()
  end subroutine random_boxes

  subroutine operators()
    type(adios2_operator) :: op
    real(real64) :: field(40, 30), back(40, 30)
    integer :: k, index

    field = reshape([(k * k / 7.0_real64, k = 1, size(field))], shape(field))
    call open_at("operators", adios2_mode_write)
    call adios2_define_operator(op, adios, "lossy", "zfp", ierr)
    write (seen, *) ierr, op%valid, trim(op%name), trim(op%type)
    call adios2_inquire_operator(op, adios, "absent", ierr)
    write (seen, *) ierr, op%valid
    call adios2_inquire_operator(op, adios, "lossy", ierr)
    write (seen, *) ierr, op%valid, trim(op%name), trim(op%type)
    do k = 1, 2
      call define(merge("near", "same", k == 1), adios2_type_dp, shape(field))
      call adios2_add_operation(index, variable, op, "accuracy", "100", ierr)
      call adios2_set_operation_parameter(variable, index, "accuracy", "0.01", ierr)
      if (k == 2) call adios2_remove_operations(variable, ierr)
      call adios2_put(engine, variable, field, adios2_mode_sync, ierr)
      write (seen, *) index, ierr
    end do
    call finish()
    call open_at("operators", adios2_mode_readRandomAccess)
    do k = 1, 2
      call find(merge("near", "same", k == 1))
      call adios2_set_block_selection(variable, rank, ierr)
      call adios2_get(engine, variable, back, adios2_mode_sync, ierr)
      write (seen, *) maxval(abs(back - field)) <= 0.01, maxval(abs(back - field)) > 0
    end do
    call finish()
  end subroutine operators

  subroutine settings()
    character(len=:), allocatable :: text
    logical :: result
    integer :: index

    call adios2_declare_io(io, adios, "configured", ierr)
    call adios2_in_config_file(result, io, ierr)
    call adios2_get_parameter(text, io, "NumAggregators", ierr)
    write (seen, *) result, io%valid, io%engine_type, "[", text, "]"
    call adios2_declare_io(io, adios, "plain", ierr)
    call adios2_in_config_file(result, io, ierr)
    write (seen, *) result, io%engine_type
    call adios2_set_engine(io, "bpfile", ierr)
    call adios2_at_io(io, adios, "plain", ierr)
    call adios2_io_engine_type(text, io, ierr)
    write (seen, *) io%engine_type, "[", text, "]"
    call adios2_set_parameter(io, "Profile ", " Off ", ierr)
    call adios2_set_parameters(io, "Threads=2, CollectiveMetadata = OFF", ierr)
    call adios2_get_parameter(text, io, "Profile", ierr)
    write (seen, *) "[", text, "]"
    call adios2_clear_parameters(io, ierr)
    call adios2_get_parameter(text, io, "Threads", ierr)
    call adios2_add_transport(index, io, "File", ierr)
    call adios2_set_transport_parameter(io, index, "Library", "POSIX", ierr)
    write (seen, *) "[", text, "]", index, ierr
    write (path, "(a, i0, a)") "own", rank, ".bp"
#if ADIOS2_USE_MPI
    call adios2_open(engine, io, path, adios2_mode_write, MPI_COMM_SELF, ierr)
#else
    call adios2_open(engine, io, path, adios2_mode_write, ierr)
#endif
    write (seen, *) ierr, engine%name, engine%type
    call adios2_lock_writer_definitions(engine, ierr)
    call adios2_enter_computation_block(adios, ierr)
    call adios2_exit_computation_block(adios, ierr)
    call finish()
    call define("x", adios2_type_real, [1])
    call adios2_get_memory_space(index, variable, ierr)
    write (seen, *) "memory", index
    call adios2_set_memory_space(variable, adios2_memory_space_host, ierr)
    call adios2_get_memory_space(index, variable, ierr)
    write (seen, *) "memory", index
    call adios2_remove_variable(result, io, "x", ierr)
    write (seen, *) result, ierr
    call adios2_remove_variable(result, io, "x", ierr)
    write (seen, *) ierr
    call define("y", adios2_type_real, [1])
    call adios2_remove_all_variables(io, ierr)
    call find("y")
    call adios2_remove_io(result, adios, "plain", ierr)
    call adios2_at_io(io, adios, "plain", ierr)
    write (seen, *) result, io%valid, ierr
  end subroutine settings

  subroutine mistakes()
    type(adios2_variable) :: other
    integer :: codes(9)

    call open_at("absent", adios2_mode_readRandomAccess)
    call open_at("mistakes", adios2_mode_write)
    call define("x", adios2_type_real, [2])
    call adios2_define_variable(other, io, "x", adios2_type_real, codes(1))
    call adios2_define_variable(other, io, "y", adios2_type_real, 1, [two], [-two], [one], &
      .false., codes(2))
    call adios2_define_variable(other, io, "y", adios2_type_real, 0, [two], [zero], [one], &
      .false., codes(3))
    call adios2_put(engine, variable, [1, 2], codes(4))
    call adios2_put(engine, other, 1.0, codes(5))
    call adios2_put(engine, variable, [1.0, 2.0], adios2_mode_read, codes(6))
    call adios2_set_selection(variable, 2, [zero, zero], [one, one], codes(7))
    call adios2_set_step_selection(variable, -one, one, codes(8))
    call adios2_define_attribute(attribute, io, "a", 1, "absent", codes(9))
    write (seen, *) codes, other%valid, attribute%valid
    call finish()
  end subroutine mistakes
end program tour
