! The functions that the module is built on, and the forms of their arguments. Those named c_ are
! the C API's, and those named sw_adios2_ are in arguments.cpp. Pointers and sizes are integers.
! allow(assumed-size, assumed-size-character-intent)
module sw_adios2_calls
  use, intrinsic :: iso_c_binding, only: c_char, c_float, c_int, c_int64_t, c_null_char, c_ptr
  implicit none (type, external)
  public

  integer, parameter :: max_dims = 32

  ! Contiguous elements of `size` bytes each.
  type, bind(C) :: buffer
    type(c_ptr) :: first
    integer(c_int64_t) :: count, size
    integer(c_int) :: type, rank
  end type buffer

  ! An array of `given` lengths or positions, of which the program means `ndims`.
  type, bind(C) :: lengths
    integer(c_int) :: ndims, given
    integer(c_int64_t) :: at(max_dims)
  end type lengths

  abstract interface
    integer(c_int) function acts(handle) bind(C)
      import
      integer(c_int64_t), value :: handle
    end function acts

    integer(c_int) function takes_int(handle, value) bind(C)
      import
      integer(c_int64_t), value :: handle
      integer(c_int), value :: value
    end function takes_int

    integer(c_int) function takes_text(handle, text) bind(C)
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: text(*)
    end function takes_text

    integer(c_int) function gives_int(value, handle) bind(C)
      import
      integer(c_int), intent(out) :: value
      integer(c_int64_t), value :: handle
    end function gives_int

    integer(c_int) function gives_size(size, handle) bind(C)
      import
      integer(c_int64_t), intent(inout) :: size
      integer(c_int64_t), value :: handle
    end function gives_size

    integer(c_int) function gives_text(text, size, handle) bind(C)
      import
      character(kind=c_char), optional, intent(inout) :: text(*)
      integer(c_int64_t), intent(inout) :: size
      integer(c_int64_t), value :: handle
    end function gives_text

    integer(c_int64_t) function finds(handle, name) bind(C)
      import
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: name(*)
    end function finds

    integer(c_int) function removes(found, handle, name) bind(C)
      import
      integer(c_int), intent(out) :: found
      integer(c_int64_t), value :: handle
      character(kind=c_char), intent(in) :: name(*)
    end function removes

    integer(c_int) function sets_parameter(handle, index, key, value) bind(C)
      import
      integer(c_int64_t), value :: handle, index
      character(kind=c_char), intent(in) :: key(*), value(*)
    end function sets_parameter
  end interface

  ! gfortran 12 passes `value` arguments by reference from a file's second call of one of these on.
  ! So each is called in one place.
  procedure(acts), bind(C, name="adios2_finalize") :: c_finalize
  procedure(acts), bind(C, name="adios2_remove_all_ios") :: c_remove_all_ios
  procedure(acts), bind(C, name="adios2_flush_all") :: c_flush_all
  procedure(acts), bind(C, name="adios2_enter_computation_block") :: c_enter_computation_block
  procedure(acts), bind(C, name="adios2_exit_computation_block") :: c_exit_computation_block
  procedure(acts), bind(C, name="adios2_clear_parameters") :: c_clear_parameters
  procedure(acts), bind(C, name="adios2_remove_all_variables") :: c_remove_all_variables
  procedure(acts), bind(C, name="adios2_remove_all_attributes") :: c_remove_all_attributes
  procedure(acts), bind(C, name="adios2_flush_all_engines") :: c_flush_all_engines
  procedure(acts), bind(C, name="adios2_remove_operations") :: c_remove_operations
  procedure(acts), bind(C, name="adios2_end_step") :: c_end_step
  procedure(acts), bind(C, name="adios2_perform_puts") :: c_perform_puts
  procedure(acts), bind(C, name="adios2_perform_gets") :: c_perform_gets
  procedure(acts), bind(C, name="adios2_perform_data_write") :: c_perform_data_write
  procedure(acts), bind(C, name="adios2_flush") :: c_flush
  procedure(acts), bind(C, name="adios2_close") :: c_close
  procedure(acts), bind(C, name="adios2_lock_writer_definitions") :: c_lock_writer_definitions
  procedure(acts), bind(C, name="adios2_lock_reader_selections") :: c_lock_reader_selections
  procedure(takes_int), bind(C, name="adios2_set_memory_space") :: c_set_memory_space
  procedure(takes_int), bind(C, name="adios2_store_stats_only") :: c_store_stats_only
  procedure(takes_text), bind(C, name="adios2_set_engine") :: c_set_engine
  procedure(takes_text), bind(C, name="adios2_set_parameters") :: c_set_parameters
  procedure(gives_int), bind(C, name="adios2_in_config_file") :: c_in_config_file
  procedure(gives_int), bind(C, name="adios2_variable_type") :: c_variable_type
  procedure(gives_int), bind(C, name="adios2_get_memory_space") :: c_get_memory_space
  procedure(gives_int), bind(C, name="adios2_attribute_type") :: c_attribute_type
  procedure(gives_int), bind(C, name="adios2_attribute_is_value") :: c_attribute_is_value
  procedure(gives_size), bind(C, name="adios2_variable_ndims") :: c_variable_ndims
  procedure(gives_size), bind(C, name="adios2_variable_steps") :: c_variable_steps
  procedure(gives_size), bind(C, name="adios2_attribute_size") :: c_attribute_size
  procedure(gives_size), bind(C, name="adios2_current_step") :: c_current_step
  procedure(gives_size), bind(C, name="adios2_steps") :: c_steps
  procedure(gives_text), bind(C, name="adios2_engine_type") :: c_engine_type
  procedure(gives_text), bind(C, name="adios2_engine_get_type") :: c_engine_get_type
  procedure(gives_text), bind(C, name="adios2_operator_type") :: c_operator_type
  procedure(gives_text), bind(C, name="adios2_variable_name") :: c_variable_name
  procedure(gives_text), bind(C, name="adios2_attribute_name") :: c_attribute_name
  procedure(finds), bind(C, name="adios2_declare_io") :: c_declare_io
  procedure(finds), bind(C, name="adios2_at_io") :: c_at_io
  procedure(finds), bind(C, name="adios2_inquire_operator") :: c_inquire_operator
  procedure(finds), bind(C, name="adios2_inquire_variable") :: c_inquire_variable
  procedure(finds), bind(C, name="adios2_inquire_attribute") :: c_inquire_attribute
  procedure(removes), bind(C, name="adios2_remove_io") :: c_remove_io
  procedure(removes), bind(C, name="adios2_remove_variable") :: c_remove_variable
  procedure(removes), bind(C, name="adios2_remove_attribute") :: c_remove_attribute
  procedure(sets_parameter), bind(C, name="adios2_set_transport_parameter") :: &
    c_set_transport_parameter
  procedure(sets_parameter), bind(C, name="adios2_set_operation_parameter") :: &
    c_set_operation_parameter

  interface
    integer(c_int64_t) function c_init_config_glue_serial(config_file, language) &
        bind(C, name="adios2_init_config_glue_serial")
      import
      character(kind=c_char), intent(in) :: config_file(*), language(*)
    end function c_init_config_glue_serial

    integer(c_int64_t) function c_define_operator(adios, name, type) &
        bind(C, name="adios2_define_operator")
      import
      integer(c_int64_t), value :: adios
      character(kind=c_char), intent(in) :: name(*), type(*)
    end function c_define_operator

    integer(c_int) function c_set_parameter(io, key, value) bind(C, name="adios2_set_parameter")
      import
      integer(c_int64_t), value :: io
      character(kind=c_char), intent(in) :: key(*), value(*)
    end function c_set_parameter

    integer(c_int) function c_get_parameter(value, size, io, key) &
        bind(C, name="adios2_get_parameter")
      import
      character(kind=c_char), optional, intent(inout) :: value(*)
      integer(c_int64_t), intent(inout) :: size
      integer(c_int64_t), value :: io
      character(kind=c_char), intent(in) :: key(*)
    end function c_get_parameter

    integer(c_int) function c_add_transport(index, io, type) bind(C, name="adios2_add_transport")
      import
      integer(c_int64_t), intent(inout) :: index
      integer(c_int64_t), value :: io
      character(kind=c_char), intent(in) :: type(*)
    end function c_add_transport

    integer(c_int64_t) function c_open(io, name, mode) bind(C, name="adios2_open")
      import
      integer(c_int64_t), value :: io
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: mode
    end function c_open

    integer(c_int) function c_begin_step(engine, mode, timeout, status) &
        bind(C, name="adios2_begin_step")
      import
      integer(c_int64_t), value :: engine
      integer(c_int), value :: mode
      real(c_float), value :: timeout
      integer(c_int), intent(out) :: status
    end function c_begin_step

    integer(c_int) function c_set_block_selection(variable, block) &
        bind(C, name="adios2_set_block_selection")
      import
      integer(c_int64_t), value :: variable, block
    end function c_set_block_selection

    integer(c_int) function c_add_operation(index, variable, op, key, value) &
        bind(C, name="adios2_add_operation")
      import
      integer(c_int64_t), intent(inout) :: index
      integer(c_int64_t), value :: variable, op
      character(kind=c_char), intent(in) :: key(*), value(*)
    end function c_add_operation

    integer(c_int) function sw_adios2_refuse_derived(io, name, expression, type) bind(C)
      import
      integer(c_int64_t), value :: io
      character(kind=c_char), intent(in) :: name(*), expression(*)
      integer(c_int), value :: type
    end function sw_adios2_refuse_derived

    integer(c_int) function sw_adios2_define_variable(variable, io, name, type, shape, start, &
        count, constant) bind(C)
      import
      integer(c_int64_t), intent(inout) :: variable
      integer(c_int64_t), value :: io
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: type, constant
      type(lengths), intent(in) :: shape, start, count
    end function sw_adios2_define_variable

    integer(c_int) function sw_adios2_set_shape(variable, shape) bind(C)
      import
      integer(c_int64_t), value :: variable
      type(lengths), intent(in) :: shape
    end function sw_adios2_set_shape

    integer(c_int) function sw_adios2_set_selection(variable, start, count) bind(C)
      import
      integer(c_int64_t), value :: variable
      type(lengths), intent(in) :: start, count
    end function sw_adios2_set_selection

    integer(c_int) function sw_adios2_set_memory_selection(variable, start, count) bind(C)
      import
      integer(c_int64_t), value :: variable
      type(lengths), intent(in) :: start, count
    end function sw_adios2_set_memory_selection

    integer(c_int) function sw_adios2_set_step_selection(variable, first, count) bind(C)
      import
      integer(c_int64_t), value :: variable, first, count
    end function sw_adios2_set_step_selection

    integer(c_int) function sw_adios2_variable_shape(variable, shape) bind(C)
      import
      integer(c_int64_t), value :: variable
      type(lengths), intent(out) :: shape
    end function sw_adios2_variable_shape

    ! Of the variable that has the name, if one is given.
    integer(c_int) function sw_adios2_put(engine, variable, name, data, launch) bind(C)
      import
      integer(c_int64_t), value :: engine, variable
      character(kind=c_char), optional, intent(in) :: name(*)
      type(buffer), intent(in) :: data
      integer(c_int), optional, intent(in) :: launch
    end function sw_adios2_put

    integer(c_int) function sw_adios2_get(engine, variable, name, data, launch) bind(C)
      import
      integer(c_int64_t), value :: engine, variable
      character(kind=c_char), optional, intent(in) :: name(*)
      type(buffer), intent(in) :: data
      integer(c_int), optional, intent(in) :: launch
    end function sw_adios2_get

    integer(c_int) function sw_adios2_extreme(variable, greatest, data) bind(C)
      import
      integer(c_int64_t), value :: variable
      integer(c_int), value :: greatest
      type(buffer), intent(in) :: data
    end function sw_adios2_extreme

    integer(c_int) function sw_adios2_define_attribute(attribute, io, name, data, length, &
        variable, separator) bind(C)
      import
      integer(c_int64_t), intent(inout) :: attribute
      integer(c_int64_t), value :: io
      character(kind=c_char), intent(in) :: name(*), variable(*), separator(*)
      type(buffer), intent(in) :: data
      integer(c_int), optional, intent(in) :: length
    end function sw_adios2_define_attribute

    integer(c_int) function sw_adios2_attribute_data(attribute, data) bind(C)
      import
      integer(c_int64_t), value :: attribute
      type(buffer), intent(in) :: data
    end function sw_adios2_attribute_data

    integer(c_int) function sw_adios2_list_names(list, io, of_attributes, count, longest) bind(C)
      import
      integer(c_int64_t), intent(inout) :: list
      integer(c_int64_t), value :: io
      integer(c_int), value :: of_attributes
      integer(c_int), intent(out) :: count, longest
    end function sw_adios2_list_names

    integer(c_int) function sw_adios2_retrieve_names(list, data) bind(C)
      import
      integer(c_int64_t), value :: list
      type(buffer), intent(in) :: data
    end function sw_adios2_retrieve_names
  end interface

contains

  ! As in ADIOS2, blanks count at neither end.
  pure function c_text(text)
    character(len=*), intent(in) :: text
    character(len=len_trim(adjustl(text)) + 1) :: c_text

    c_text = trim(adjustl(text)) // c_null_char
  end function c_text

  pure type(lengths) function c_lengths(ndims, values) result(taken)
    integer, intent(in) :: ndims
    integer(c_int64_t), intent(in) :: values(:)

    taken = lengths(ndims, min(size(values), max_dims), 0)
    taken%at(:taken%given) = values(:taken%given)
  end function c_lengths

  ! After a failure the text is empty.
  subroutine fetch_text(getter, handle, text, ierr)
    procedure(gives_text) :: getter
    integer(c_int64_t), intent(in) :: handle
    character(len=:), allocatable, intent(out) :: text
    integer, intent(out) :: ierr
    integer(c_int64_t) :: length

    length = 0
    ierr = getter(size=length, handle=handle)
    allocate (character(len=length) :: text)
    if (ierr == 0) ierr = getter(text, length, handle)
  end subroutine fetch_text
end module sw_adios2_calls
