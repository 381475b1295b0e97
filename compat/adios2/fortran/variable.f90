! The calls that define, find, describe and select variables.
module sw_adios2_variable_calls
  use sw_adios2_calls
  use sw_adios2_constants
  use sw_adios2_handles
  implicit none (type, external)
  private
  public :: adios2_define_variable, adios2_define_derived_variable, adios2_inquire_variable
  public :: adios2_variable_name, adios2_variable_type, adios2_variable_ndims
  public :: adios2_variable_shape, adios2_variable_steps, adios2_set_shape, adios2_set_selection
  public :: adios2_set_memory_selection, adios2_set_block_selection, adios2_set_step_selection
  public :: adios2_add_operation, adios2_set_operation_parameter, adios2_remove_operations
  public :: adios2_set_memory_space, adios2_get_memory_space, adios2_store_stats_only

  interface adios2_define_variable
    module procedure define_value, define_array
  end interface adios2_define_variable

contains

  subroutine define_value(variable, io, name, adios2_type, ierr)
    type(adios2_variable), intent(out) :: variable
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name
    integer, intent(in) :: adios2_type
    integer, intent(out) :: ierr

    ! No dimensions are defined, but ADIOS2 says that there is one.
    call define_array(variable, io, name, adios2_type, 1, adios2_null_dims, adios2_null_dims, &
      adios2_null_dims, adios2_constant_dims, ierr)
  end subroutine define_value

  subroutine define_array(variable, io, name, adios2_type, ndims, shape_dims, start_dims, &
      count_dims, is_constant_dims, ierr)
    type(adios2_variable), intent(out) :: variable
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name
    integer, intent(in) :: adios2_type, ndims
    integer(c_int64_t), intent(in) :: shape_dims(:), start_dims(:), count_dims(:)
    logical, intent(in) :: is_constant_dims
    integer, intent(out) :: ierr

    ierr = sw_adios2_define_variable(variable%f2c, io%f2c, c_text(name), adios2_type, &
      c_lengths(ndims, shape_dims), c_lengths(ndims, start_dims), c_lengths(ndims, count_dims), &
      merge(1, 0, is_constant_dims))
    if (ierr == 0) variable = adios2_variable(variable%f2c, .true., name, adios2_type, ndims)
  end subroutine define_array

  subroutine adios2_define_derived_variable(variable, io, name, expression, &
      adios2_derived_var_type, ierr)
    type(adios2_derived_variable), intent(out) :: variable
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name, expression
    integer, intent(in) :: adios2_derived_var_type
    integer, intent(out) :: ierr

    ierr = sw_adios2_refuse_derived(io%f2c, c_text(name), c_text(expression), &
      adios2_derived_var_type)
    variable%valid = .false.
  end subroutine adios2_define_derived_variable

  subroutine adios2_inquire_variable(variable, io, name, ierr)
    type(adios2_variable), intent(out) :: variable
    type(adios2_io), intent(in) :: io
    character(len=*), intent(in) :: name
    integer, intent(out) :: ierr
    integer :: type, ndims

    variable%f2c = c_inquire_variable(io%f2c, c_text(name))
    ierr = code_for(variable%f2c)
    if (ierr == 0) call adios2_variable_type(type, variable, ierr)
    if (ierr == 0) call adios2_variable_ndims(ndims, variable, ierr)
    if (ierr == 0) variable = adios2_variable(variable%f2c, .true., name, type, ndims)
  end subroutine adios2_inquire_variable

  subroutine adios2_variable_name(name, variable, ierr)
    character(len=:), allocatable, intent(out) :: name
    type(adios2_variable), intent(in) :: variable
    integer, intent(out) :: ierr

    call fetch_text(c_variable_name, variable%f2c, name, ierr)
  end subroutine adios2_variable_name

  subroutine adios2_variable_type(type, variable, ierr)
    integer, intent(out) :: type, ierr
    type(adios2_variable), intent(in) :: variable

    type = adios2_type_unknown
    ierr = c_variable_type(type, variable%f2c)
  end subroutine adios2_variable_type

  subroutine adios2_variable_ndims(ndims, variable, ierr)
    integer, intent(out) :: ndims, ierr
    type(adios2_variable), intent(in) :: variable
    integer(c_int64_t) :: number

    number = -1
    ierr = c_variable_ndims(number, variable%f2c)
    ndims = int(number)
  end subroutine adios2_variable_ndims

  subroutine adios2_variable_shape(shape_dims, ndims, variable, ierr)
    integer(c_int64_t), allocatable, intent(out) :: shape_dims(:)
    integer, intent(out) :: ndims, ierr
    type(adios2_variable), intent(in) :: variable
    type(lengths) :: found

    ierr = sw_adios2_variable_shape(variable%f2c, found)
    ndims = found%ndims
    shape_dims = found%at(:ndims)
  end subroutine adios2_variable_shape

  subroutine adios2_variable_steps(steps, variable, ierr)
    integer(c_int64_t), intent(out) :: steps
    type(adios2_variable), intent(in) :: variable
    integer, intent(out) :: ierr

    steps = -1
    ierr = c_variable_steps(steps, variable%f2c)
  end subroutine adios2_variable_steps

  subroutine adios2_set_shape(variable, ndims, shape_dims, ierr)
    type(adios2_variable), intent(in) :: variable
    integer, intent(in) :: ndims
    integer(c_int64_t), intent(in) :: shape_dims(:)
    integer, intent(out) :: ierr

    ierr = sw_adios2_set_shape(variable%f2c, c_lengths(ndims, shape_dims))
  end subroutine adios2_set_shape

  subroutine adios2_set_selection(variable, ndims, start_dims, count_dims, ierr)
    type(adios2_variable), intent(in) :: variable
    integer, intent(in) :: ndims
    integer(c_int64_t), intent(in) :: start_dims(:), count_dims(:)
    integer, intent(out) :: ierr

    ierr = sw_adios2_set_selection(variable%f2c, c_lengths(ndims, start_dims), &
      c_lengths(ndims, count_dims))
  end subroutine adios2_set_selection

  subroutine adios2_set_memory_selection(variable, ndims, memory_start_dims, memory_count_dims, &
      ierr)
    type(adios2_variable), intent(in) :: variable
    integer, intent(in) :: ndims
    integer(c_int64_t), intent(in) :: memory_start_dims(:), memory_count_dims(:)
    integer, intent(out) :: ierr

    ierr = sw_adios2_set_memory_selection(variable%f2c, c_lengths(ndims, memory_start_dims), &
      c_lengths(ndims, memory_count_dims))
  end subroutine adios2_set_memory_selection

  subroutine adios2_set_block_selection(variable, block_id, ierr)
    type(adios2_variable), intent(in) :: variable
    integer(c_int64_t), intent(in) :: block_id
    integer, intent(out) :: ierr

    ierr = c_set_block_selection(variable%f2c, block_id)
  end subroutine adios2_set_block_selection

  subroutine adios2_set_step_selection(variable, step_start, step_count, ierr)
    type(adios2_variable), intent(in) :: variable
    integer(c_int64_t), intent(in) :: step_start, step_count
    integer, intent(out) :: ierr

    ierr = sw_adios2_set_step_selection(variable%f2c, step_start, step_count)
  end subroutine adios2_set_step_selection

  subroutine adios2_add_operation(operation_index, variable, op, key, value, ierr)
    integer, intent(out) :: operation_index, ierr
    type(adios2_variable), intent(in) :: variable
    type(adios2_operator), intent(in) :: op
    character(len=*), intent(in) :: key, value
    integer(c_int64_t) :: number

    number = -1
    ierr = c_add_operation(number, variable%f2c, op%f2c, c_text(key), c_text(value))
    operation_index = int(number)
  end subroutine adios2_add_operation

  subroutine adios2_set_operation_parameter(variable, operation_index, key, value, ierr)
    type(adios2_variable), intent(in) :: variable
    integer, intent(in) :: operation_index
    character(len=*), intent(in) :: key, value
    integer, intent(out) :: ierr

    ierr = c_set_operation_parameter(variable%f2c, int(operation_index, c_int64_t), c_text(key), &
      c_text(value))
  end subroutine adios2_set_operation_parameter

  subroutine adios2_remove_operations(variable, ierr)
    type(adios2_variable), intent(in) :: variable
    integer, intent(out) :: ierr

    ierr = c_remove_operations(variable%f2c)
  end subroutine adios2_remove_operations

  subroutine adios2_set_memory_space(variable, mem, ierr)
    type(adios2_variable), intent(in) :: variable
    integer, intent(in) :: mem
    integer, intent(out) :: ierr

    ierr = c_set_memory_space(variable%f2c, mem)
  end subroutine adios2_set_memory_space

  subroutine adios2_get_memory_space(mem, variable, ierr)
    integer, intent(out) :: mem, ierr
    type(adios2_variable), intent(in) :: variable

    ierr = c_get_memory_space(mem, variable%f2c)
  end subroutine adios2_get_memory_space

  subroutine adios2_store_stats_only(variable, mode, ierr)
    type(adios2_variable), intent(in) :: variable
    logical, intent(in) :: mode
    integer, intent(out) :: ierr

    ierr = c_store_stats_only(variable%f2c, merge(1, 0, mode))
  end subroutine adios2_store_stats_only
end module sw_adios2_variable_calls
