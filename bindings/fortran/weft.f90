! Weft for Fortran 2018: runs the kernel or Program of a `.weft` text on your arrays. docs/bindings.md is the manual.
!
! Each subroutine takes an optional `stat`, which is 0 after success. Without it, a failure is an `error stop`.
module weft
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: weft_error

  include 'weft_api.inc'

  integer, parameter :: most_dimensions = 7, dimension_numbers(most_dimensions) = [1, 2, 3, 4, 5, 6, 7]

  ! A kernel or a Program with its arrays and symbols. Copies are the same simulation.
  type, public :: weft_simulation
    private
    type(handle_t) :: handle
    integer :: first = 1  ! the index of the cell that the text calls 0
  contains
    procedure :: load, parse, free => free_simulation, set_grid, distribute, get_part, acquire, release, set_points, step
    procedure, private :: bind_f64, bind_f32, bind_i64, bind_i32, bind_i16, bind_i8, bind_boolean, bind_described
    generic :: bind => bind_f64, bind_f32, bind_i64, bind_i32, bind_i16, bind_i8, bind_boolean, bind_described
    procedure, private :: set_f64, set_f32, set_i64, set_i32, set_logical
    generic :: set => set_f64, set_f32, set_i64, set_i32, set_logical
    procedure, private :: get_f64, get_f32, get_i64, get_i32, get_logical
    generic :: get => get_f64, get_f32, get_i64, get_i32, get_logical
    procedure, private :: run_i64, run_i32, set_step_i64, set_step_i32
    generic :: run => run_i64, run_i32
    generic :: set_step => set_step_i64, set_step_i32
  end type

  ! The calling thread's last failure, if this module and not the library found it.
  character(512) :: own_message = ''
  !$omp threadprivate(own_message)

contains

  ! The message of the last failure.
  function weft_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    message = trim(own_message)
    if (len(message) > 0) return
    call c_f_pointer(c_error(), letters, [c_length(c_error())])
    message = transfer(letters, repeat(' ', size(letters)))
  end function

  subroutine check(status, stat)
    integer(c_int), intent(in) :: status
    integer, optional, intent(out) :: stat
    if (present(stat)) stat = status
    if (status /= 0) call refuse('', stat)
  end subroutine

  subroutine refuse(message, stat)
    character(*), intent(in) :: message
    integer, optional, intent(out) :: stat
    character(:), allocatable :: whole
    own_message = message
    if (present(stat)) then
      stat = 1
    else
      whole = 'weft: ' // weft_error()
      error stop whole
    end if
  end subroutine

  subroutine refuse_array(field, fault, stat)
    character(*), intent(in) :: field, fault
    integer, optional, intent(out) :: stat
    call refuse("the array for '" // trim(field) // "' " // fault, stat)
  end subroutine

  pure function c_text(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: c_text
    c_text = trim(text) // c_null_char
  end function

  ! Null for an absent text. `kept` holds the letters.
  type(c_ptr) function c_text_or_null(text, kept)
    character(*), optional, intent(in) :: text
    character(:, c_char), allocatable, target, intent(out) :: kept
    c_text_or_null = c_null_ptr
    if (.not. present(text)) return
    kept = c_text(text)
    c_text_or_null = c_loc(kept)
  end function

  integer(c_int) function flags_for(on_gpu)
    logical, optional, intent(in) :: on_gpu
    flags_for = 0
    if (present(on_gpu)) flags_for = merge(flag_on_gpu, 0_c_int, on_gpu)
  end function

  ! `device`, `stream` and `extra` are as in weft.h. `first` is the index of the grid's first cell, by default 1.
  subroutine load(self, path, device, stream, extra, first, stat)
    class(weft_simulation), intent(inout) :: self
    character(*), intent(in) :: path
    character(*), optional, intent(in) :: device, extra
    type(c_ptr), optional, intent(in) :: stream
    integer, optional, intent(in) :: first
    integer, optional, intent(out) :: stat
    call load_with(weft_load, self, path, device, stream, extra, first, stat)
  end subroutine

  ! Like `load`, for the text itself. `;` or new_line('a') ends a line.
  subroutine parse(self, text, device, stream, extra, first, stat)
    class(weft_simulation), intent(inout) :: self
    character(*), intent(in) :: text
    character(*), optional, intent(in) :: device, extra
    type(c_ptr), optional, intent(in) :: stream
    integer, optional, intent(in) :: first
    integer, optional, intent(out) :: stat
    call load_with(weft_parse, self, text, device, stream, extra, first, stat)
  end subroutine

  subroutine load_with(loader, self, source, device, stream, extra, first, stat)
    procedure(weft_load) :: loader
    class(weft_simulation), intent(inout) :: self
    character(*), intent(in) :: source
    character(*), optional, intent(in) :: device, extra
    type(c_ptr), optional, intent(in) :: stream
    integer, optional, intent(in) :: first
    integer, optional, intent(out) :: stat
    character(:, c_char), allocatable, target :: kept_device, kept_extra
    type(load_options_t) :: options
    options%device = c_text_or_null(device, kept_device)
    options%extra = c_text_or_null(extra, kept_extra)
    if (present(stream)) options%stream = stream
    self%first = 1
    if (present(first)) self%first = first
    call check(loader(self%handle, c_text(source), options), stat)
  end subroutine

  subroutine free_simulation(self, stat)
    class(weft_simulation), intent(in) :: self
    integer, optional, intent(out) :: stat
    call check(weft_free(self%handle), stat)
  end subroutine

  ! Each list has an entry for each axis.
  subroutine set_grid(self, cells, spacing, origin, stat)
    class(weft_simulation), intent(in) :: self
    integer, intent(in) :: cells(:)
    real(c_double), optional, contiguous, intent(in) :: spacing(:), origin(:)
    integer, optional, intent(out) :: stat
    logical :: fits
    fits = .true.
    if (present(spacing)) fits = size(spacing) == size(cells)
    if (present(origin)) fits = fits .and. size(origin) == size(cells)
    if (fits) then
      call check(weft_set_grid(self%handle, size(cells, kind=c_int), int(cells, c_int64_t), spacing, origin), stat)
    else
      call refuse("'spacing' and 'origin' need as many entries as 'cells'", stat)
    end if
  end subroutine

  ! `communicator` is MPI's integer, or the `mpi_val` of mpi_f08's. `lower` and `upper` are the indices of this rank's
  ! first and last cell. Without them Weft chooses.
  subroutine distribute(self, communicator, lower, upper, stat)
    class(weft_simulation), intent(in) :: self
    integer, intent(in) :: communicator
    integer, optional, intent(in) :: lower(:), upper(:)
    integer, optional, intent(out) :: stat
    type(state_t) :: state
    if (present(lower) .neqv. present(upper)) then
      call refuse("'distribute' takes both 'lower' and 'upper', or neither", stat)
    else if (.not. present(lower)) then
      call check(weft_distribute(self%handle, int(communicator, c_int)), stat)
    else if (has_axes(self, size(lower), size(upper), state, stat)) then
      state%part%lower(:state%axes) = lower - self%first
      state%part%upper(:state%axes) = upper - self%first + 1
      call check(weft_distribute(self%handle, int(communicator, c_int), state%part), stat)
    end if
  end subroutine

  ! The indices of this rank's first and last cell.
  subroutine get_part(self, lower, upper, stat)
    class(weft_simulation), intent(in) :: self
    integer, intent(out) :: lower(:), upper(:)
    integer, optional, intent(out) :: stat
    type(state_t) :: state
    if (.not. has_axes(self, size(lower), size(upper), state, stat)) return
    lower = int(state%part%lower(:state%axes)) + self%first
    upper = int(state%part%upper(:state%axes)) + self%first - 1
  end subroutine

  logical function has_axes(self, in_lower, in_upper, state, stat)
    class(weft_simulation), intent(in) :: self
    integer, intent(in) :: in_lower, in_upper
    type(state_t), intent(out) :: state
    integer, optional, intent(out) :: stat
    integer(c_int) :: status
    status = weft_inquire(self%handle, state)
    call check(status, stat)
    has_axes = status == 0 .and. in_lower == state%axes .and. in_upper == state%axes
    if (status == 0 .and. .not. has_axes) &
      call refuse("'lower' and 'upper' need an entry for each axis of the grid, which must have been set", stat)
  end function

  ! `bind` makes the array the field's, with no copy. It needs the attribute `target` or `pointer`, and must live until
  ! the last run. `ghost` is one number, or one for each axis. Without it, what lies below the first cell is ghosts,
  ! and as much again at the other end.
  subroutine bind_f64(self, field, array, ghost, on_gpu, stat)
    real(c_double), pointer, intent(in) :: array(..)
    integer(c_int32_t), parameter :: dtype = weft_f64
    include 'weft_bind.inc'
  end subroutine

  subroutine bind_f32(self, field, array, ghost, on_gpu, stat)
    real(c_float), pointer, intent(in) :: array(..)
    integer(c_int32_t), parameter :: dtype = weft_f32
    include 'weft_bind.inc'
  end subroutine

  subroutine bind_i64(self, field, array, ghost, on_gpu, stat)
    integer(c_int64_t), pointer, intent(in) :: array(..)
    integer(c_int32_t), parameter :: dtype = weft_i64
    include 'weft_bind.inc'
  end subroutine

  subroutine bind_i32(self, field, array, ghost, on_gpu, stat)
    integer(c_int32_t), pointer, intent(in) :: array(..)
    integer(c_int32_t), parameter :: dtype = weft_i32
    include 'weft_bind.inc'
  end subroutine

  subroutine bind_i16(self, field, array, ghost, on_gpu, stat)
    integer(c_int16_t), pointer, intent(in) :: array(..)
    integer(c_int32_t), parameter :: dtype = weft_i16
    include 'weft_bind.inc'
  end subroutine

  subroutine bind_i8(self, field, array, ghost, on_gpu, stat)
    integer(c_int8_t), pointer, intent(in) :: array(..)
    integer(c_int32_t), parameter :: dtype = weft_i8
    include 'weft_bind.inc'
  end subroutine

  subroutine bind_boolean(self, field, array, ghost, on_gpu, stat)
    logical(c_bool), pointer, intent(in) :: array(..)
    integer(c_int32_t), parameter :: dtype = weft_boolean
    include 'weft_bind.inc'
  end subroutine

  logical(c_bool) function is_contiguous_for_c(array) bind(c, name='')
    type(*), intent(in) :: array(..)
    is_contiguous_for_c = is_contiguous(array)
  end function

  subroutine bind_elements(self, field, dtype, bytes, address, lower, upper, ghost, on_gpu, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: field
    integer(c_int32_t), intent(in) :: dtype
    integer, intent(in) :: bytes
    type(c_ptr), intent(in) :: address(0:)
    integer(c_int64_t), intent(in) :: lower(:), upper(:)
    integer, optional, intent(in) :: ghost(..)
    logical, optional, intent(in) :: on_gpu
    integer, optional, intent(out) :: stat
    type(declaration_t) :: declared
    type(weft_array) :: array
    integer :: axes, d
    integer(c_int) :: status

    status = weft_describe(self%handle, c_text(field), declared)
    call check(status, stat)
    if (status /= 0) return
    array%data = address(0)
    array%dimensions = size(lower, kind=c_int32_t)
    array%dtype = dtype
    ! Fortran has no unsigned integers.
    if (dtype >= weft_i8 .and. dtype <= weft_i64 .and. declared%dtype == dtype - weft_i8 + weft_u8) &
      array%dtype = declared%dtype
    axes = min(int(declared%axes), size(lower))
    array%origin(:axes) = declared%origin(:axes)

    if (present(ghost)) then
      if (rank(ghost) > 1 .or. (rank(ghost) == 1 .and. size(ghost) /= declared%axes)) then
        call refuse_array(field, "needs one number as its 'ghost', or one for each axis", stat)
        return
      end if
      select rank (ghost)
      rank (0)
        array%ghost(:axes) = ghost
      rank (1)
        array%ghost(:axes) = ghost(:axes)
      end select
    else if (declared%kind == kind_field .and. all(upper >= lower)) then
      array%ghost(:axes) = max(array%origin(:axes) + self%first - lower(:axes), 0_c_int64_t)
      ! An array that merely counts from 0 would lose its outermost cells unnoticed.
      if (declared%is_sized == 0 .and. any(array%ghost /= 0)) then
        call refuse_array(field, "starts below the first cell; give its 'ghost', or call 'set_grid' first", stat)
        return
      end if
    end if

    do d = 1, size(lower)
      array%shape(d) = max(upper(d) - lower(d) + 1, 0_c_int64_t) - 2 * array%ghost(d)
      array%stride(d) = (transfer(address(d), 0_c_intptr_t) - transfer(address(0), 0_c_intptr_t)) / bytes
      if (upper(d) <= lower(d)) array%stride(d) = product(max(upper(:d - 1) - lower(:d - 1) + 1, 1_c_int64_t))
    end do
    call bind_described(self, field, array, on_gpu, stat)
  end subroutine

  subroutine bind_described(self, field, array, on_gpu, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: field
    type(weft_array), intent(in) :: array
    logical, optional, intent(in) :: on_gpu
    integer, optional, intent(out) :: stat
    call check(weft_bind(self%handle, c_text(field), array, flags_for(on_gpu)), stat)
  end subroutine

  subroutine acquire(self, field, array, on_gpu, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: field
    type(weft_array), intent(out) :: array
    logical, optional, intent(in) :: on_gpu
    integer, optional, intent(out) :: stat
    call check(weft_acquire(self%handle, c_text(field), array, flags_for(on_gpu)), stat)
  end subroutine

  subroutine release(self, field, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: field
    integer, optional, intent(out) :: stat
    call check(weft_release(self%handle, c_text(field)), stat)
  end subroutine

  ! Copies `positions(axis, point)`.
  subroutine set_points(self, points, positions, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: points
    real(c_double), intent(in) :: positions(:, :)
    integer, optional, intent(out) :: stat
    call check(weft_set_points(self%handle, c_text(points), size(positions, 2, c_int64_t), size(positions, 1, c_int), &
                               positions), stat)
  end subroutine

  subroutine set_f64(self, symbol, value, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: symbol
    real(c_double), intent(in) :: value
    integer, optional, intent(out) :: stat
    call check(weft_set_f64(self%handle, c_text(symbol), value), stat)
  end subroutine

  subroutine set_f32(self, symbol, value, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: symbol
    real(c_float), intent(in) :: value
    integer, optional, intent(out) :: stat
    call check(weft_set_f64(self%handle, c_text(symbol), real(value, c_double)), stat)
  end subroutine

  subroutine set_i64(self, symbol, value, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: symbol
    integer(c_int64_t), intent(in) :: value
    integer, optional, intent(out) :: stat
    call check(weft_set_i64(self%handle, c_text(symbol), value), stat)
  end subroutine

  subroutine set_i32(self, symbol, value, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: symbol
    integer(c_int32_t), intent(in) :: value
    integer, optional, intent(out) :: stat
    call check(weft_set_i64(self%handle, c_text(symbol), int(value, c_int64_t)), stat)
  end subroutine

  subroutine set_logical(self, symbol, value, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: symbol
    logical, intent(in) :: value
    integer, optional, intent(out) :: stat
    call check(weft_set_i64(self%handle, c_text(symbol), merge(1_c_int64_t, 0_c_int64_t, value)), stat)
  end subroutine

  subroutine get_f64(self, symbol, value, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: symbol
    real(c_double), intent(out) :: value
    integer, optional, intent(out) :: stat
    value = 0
    call check(weft_get_f64(self%handle, c_text(symbol), value), stat)
  end subroutine

  subroutine get_f32(self, symbol, value, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: symbol
    real(c_float), intent(out) :: value
    integer, optional, intent(out) :: stat
    real(c_double) :: wide
    call get_f64(self, symbol, wide, stat)
    value = real(wide, c_float)
  end subroutine

  subroutine get_i64(self, symbol, value, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: symbol
    integer(c_int64_t), intent(out) :: value
    integer, optional, intent(out) :: stat
    value = 0
    call check(weft_get_i64(self%handle, c_text(symbol), value), stat)
  end subroutine

  subroutine get_i32(self, symbol, value, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: symbol
    integer(c_int32_t), intent(out) :: value
    integer, optional, intent(out) :: stat
    integer(c_int64_t) :: wide
    call get_i64(self, symbol, wide, stat)
    value = int(wide, c_int32_t)
    if (value /= wide) call refuse("symbol '" // trim(symbol) // "' needs an integer of 64 bits", stat)
  end subroutine

  subroutine get_logical(self, symbol, value, stat)
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: symbol
    logical, intent(out) :: value
    integer, optional, intent(out) :: stat
    integer(c_int64_t) :: wide
    call get_i64(self, symbol, wide, stat)
    value = wide /= 0
  end subroutine

  ! `until`, `seconds` and `check_finite` are as in weft.h.
  subroutine run_i64(self, steps, until, seconds, check_finite, stat)
    class(weft_simulation), intent(in) :: self
    integer(c_int64_t), intent(in) :: steps
    character(*), optional, intent(in) :: until
    real(c_double), optional, intent(in) :: seconds
    logical, optional, intent(in) :: check_finite
    integer, optional, intent(out) :: stat
    character(:, c_char), allocatable, target :: kept_until
    type(run_options_t) :: options
    options%until = c_text_or_null(until, kept_until)
    if (present(seconds)) options%seconds = seconds
    if (present(check_finite)) options%check_finite = merge(1_c_int32_t, 0_c_int32_t, check_finite)
    call check(weft_run(self%handle, steps, options), stat)
  end subroutine

  subroutine run_i32(self, steps, until, seconds, check_finite, stat)
    class(weft_simulation), intent(in) :: self
    integer(c_int32_t), intent(in) :: steps
    character(*), optional, intent(in) :: until
    real(c_double), optional, intent(in) :: seconds
    logical, optional, intent(in) :: check_finite
    integer, optional, intent(out) :: stat
    call run_i64(self, int(steps, c_int64_t), until, seconds, check_finite, stat)
  end subroutine

  ! The count of finished steps.
  integer(c_int64_t) function step(self)
    class(weft_simulation), intent(in) :: self
    type(state_t) :: state
    call check(weft_inquire(self%handle, state))
    step = state%step
  end function

  subroutine set_step_i64(self, count, stat)
    class(weft_simulation), intent(in) :: self
    integer(c_int64_t), intent(in) :: count
    integer, optional, intent(out) :: stat
    call check(weft_set_step(self%handle, count), stat)
  end subroutine

  subroutine set_step_i32(self, count, stat)
    class(weft_simulation), intent(in) :: self
    integer(c_int32_t), intent(in) :: count
    integer, optional, intent(out) :: stat
    call set_step_i64(self, int(count, c_int64_t), stat)
  end subroutine

end module
