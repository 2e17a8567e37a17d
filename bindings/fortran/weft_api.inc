! weft.h, as part of weft.f90.

  integer(c_int32_t), parameter, public :: weft_boolean = 1, weft_i8 = 2, weft_i16 = 3, weft_i32 = 4, weft_i64 = 5, &
    weft_u8 = 6, weft_u16 = 7, weft_u32 = 8, weft_u64 = 9, weft_f16 = 10, weft_bf16 = 11, weft_f32 = 12, weft_f64 = 13
  integer(c_int), parameter :: flag_on_gpu = 1
  integer(c_int32_t), parameter :: kind_field = 1

  type, bind(c), public :: weft_array
    type(c_ptr) :: data = c_null_ptr
    integer(c_int32_t) :: dtype = weft_f64, dimensions = 0
    integer(c_int64_t) :: shape(10) = 0, stride(10) = 0, ghost(10) = 0, origin(10) = 0
  end type

  type, bind(c) :: box_t
    integer(c_int64_t) :: lower(6) = 0, upper(6) = 0
  end type

  type, bind(c) :: handle_t
    integer(c_int64_t) :: id = 0
  end type

  type, bind(c) :: load_options_t
    type(c_ptr) :: device = c_null_ptr, stream = c_null_ptr, extra = c_null_ptr
  end type

  type, bind(c) :: run_options_t
    type(c_ptr) :: until = c_null_ptr
    real(c_double) :: seconds = 0
    integer(c_int32_t) :: check_finite = 0
  end type

  type, bind(c) :: state_t
    integer(c_int64_t) :: step = 0
    type(box_t) :: part
    integer(c_int32_t) :: axes = 0
    character(kind=c_char) :: device(20) = c_null_char
  end type

  type, bind(c) :: declaration_t
    integer(c_int32_t) :: kind, dtype, axes, is_sized
    integer(c_int64_t) :: origin(6)
  end type

  interface
    type(c_ptr) function c_error() bind(c, name='weft_error')
      import
    end function
    integer(c_size_t) function c_length(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function
    integer(c_int) function weft_load(simulation, path, options) bind(c)
      import
      type(handle_t), intent(out) :: simulation
      character(kind=c_char), intent(in) :: path(*)
      type(load_options_t), intent(in) :: options
    end function
    integer(c_int) function weft_parse(simulation, text, options) bind(c)
      import
      type(handle_t), intent(out) :: simulation
      character(kind=c_char), intent(in) :: text(*)
      type(load_options_t), intent(in) :: options
    end function
    integer(c_int) function weft_free(simulation) bind(c)
      import
      type(handle_t), value :: simulation
    end function
    integer(c_int) function weft_set_grid(simulation, axes, cells, spacing, origin) bind(c)
      import
      type(handle_t), value :: simulation
      integer(c_int), value :: axes
      integer(c_int64_t), intent(in) :: cells(*)
      real(c_double), optional, intent(in) :: spacing(*), origin(*)
    end function
    integer(c_int) function weft_distribute(simulation, communicator, part) bind(c)
      import
      type(handle_t), value :: simulation
      integer(c_int), value :: communicator
      type(box_t), optional, intent(in) :: part
    end function
    integer(c_int) function weft_bind(simulation, name, array, flags) bind(c)
      import
      type(handle_t), value :: simulation
      character(kind=c_char), intent(in) :: name(*)
      type(weft_array), intent(in) :: array
      integer(c_int), value :: flags
    end function
    integer(c_int) function weft_acquire(simulation, name, array, flags) bind(c)
      import
      type(handle_t), value :: simulation
      character(kind=c_char), intent(in) :: name(*)
      type(weft_array), intent(inout) :: array
      integer(c_int), value :: flags
    end function
    integer(c_int) function weft_release(simulation, name) bind(c)
      import
      type(handle_t), value :: simulation
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function weft_set_points(simulation, name, count, axes, positions) bind(c)
      import
      type(handle_t), value :: simulation
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: count
      integer(c_int), value :: axes
      real(c_double), intent(in) :: positions(*)
    end function
    integer(c_int) function weft_set_f64(simulation, name, number) bind(c)
      import
      type(handle_t), value :: simulation
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: number
    end function
    integer(c_int) function weft_set_i64(simulation, name, number) bind(c)
      import
      type(handle_t), value :: simulation
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: number
    end function
    integer(c_int) function weft_get_f64(simulation, name, number) bind(c)
      import
      type(handle_t), value :: simulation
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), intent(inout) :: number
    end function
    integer(c_int) function weft_get_i64(simulation, name, number) bind(c)
      import
      type(handle_t), value :: simulation
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), intent(inout) :: number
    end function
    integer(c_int) function weft_run(simulation, steps, options) bind(c)
      import
      type(handle_t), value :: simulation
      integer(c_int64_t), value :: steps
      type(run_options_t), intent(in) :: options
    end function
    integer(c_int) function weft_set_step(simulation, step) bind(c)
      import
      type(handle_t), value :: simulation
      integer(c_int64_t), value :: step
    end function
    integer(c_int) function weft_inquire(simulation, state) bind(c)
      import
      type(handle_t), value :: simulation
      type(state_t), intent(inout) :: state
    end function
    integer(c_int) function weft_describe(simulation, name, declaration) bind(c)
      import
      type(handle_t), value :: simulation
      character(kind=c_char), intent(in) :: name(*)
      type(declaration_t), intent(out) :: declaration
    end function
  end interface
