! What the Fortran module adds to the C API: bounds, sections, kinds and `stat`.
program arrays
  use, intrinsic :: iso_c_binding
  use weft
  implicit none
  integer, parameter :: dp = c_double
  character(*), parameter :: difference = 'field u, v: f64[2D]; v() = u(1, 0) - u(0, -1) + coord(0)'
  type(weft_simulation) :: sim
  integer :: stat

  call bounds_give_the_ghosts()
  call sections_are_used_in_place()
  call other_kinds_and_components()
  call native_pointers()
  call mistakes_are_reported()
  if (command_argument_count() > 0) call sim%run(1)

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine expect_refusal(words)
    character(*), intent(in) :: words
    call expect(stat /= 0 .and. index(weft_error(), words) > 0, "no '" // words // "' in: " // weft_error())
  end subroutine

  subroutine bounds_give_the_ghosts()
    real(dp), target :: u(-2:6, -1:3), v(0:4, 0:2)
    integer :: i, j, lower(2), upper(2)
    call random_number(u)
    call sim%parse(difference, extra='program', first=0)
    call sim%set_grid([5, 3])
    call sim%bind('u', u)
    call sim%bind('v', v)
    call sim%run(2_c_int64_t)
    call expect(all([((abs(v(i, j) - (u(i + 1, j) - u(i, j - 1) + i)) < 1e-15_dp, i=0, 4), j=0, 2)]), 'bounds')
    call sim%get_part(lower, upper)
    call expect(all(lower == 0 .and. upper == [4, 2]), 'part')
    call expect(sim%step() == 2, 'step')
    call sim%free()
  end subroutine

  subroutine sections_are_used_in_place()
    real(dp), target :: state(12, 2, 5), before(12, 2, 5)
    real(dp), pointer :: u(:, :)
    integer :: i, j
    call random_number(state)
    before = state
    u(0:, 0:) => state(12:1:-2, 1, :)
    call sim%parse(difference)
    call sim%bind('u', u, ghost=[1, 1])
    call sim%bind('v', state(3:6, 2, 2:4))
    call sim%run(1)
    do concurrent(i=1:4, j=1:3)
      before(2 + i, 2, 1 + j) = u(i + 1, j) - u(i, j - 1) + (i - 1)
    end do
    call expect(all(abs(state - before) < 1e-15_dp), 'sections')
    call sim%free()
  end subroutine

  subroutine other_kinds_and_components()
    real(c_float), target :: f(0:5, 2)
    integer(c_int8_t), target :: flags(4) = int([1, 2, 3, -1], c_int8_t)
    logical(c_bool), target :: wet(4) = [.true., .false., .true., .true.]
    integer(c_int64_t), target :: total
    logical :: is_wet
    integer :: narrow
    character(40) :: padded = 'f'
    f = 0
    total = 0
    call sim%parse('field f: f32[1D][2]; field flags: u8[1D]; field wet: boolean[1D]; field total: i64[0D]' // &
                   new_line('a') // 'symbol big: i64 = 5000000000, is_wet, on: boolean; program; ' // &
                   'f()[1] = where(wet() && on, cast(f32, flags()), -1); set_any(is_wet, wet()); total() = big')
    call sim%bind(padded, f, ghost=1)
    call sim%bind('flags', flags)
    call sim%bind('wet', wet)
    call sim%bind('total', total)
    call sim%set('on', .true.)
    call sim%run(9, until='time_step() >= 3', check_finite=.true.)
    call sim%get('is_wet', is_wet)
    call expect(all(nint(f(:, 2)) == [0, 1, -1, 3, 255, 0]) .and. all(nint(f(:, 1)) == 0), 'components')
    call expect(is_wet .and. total == 5000000000_c_int64_t, 'kinds')
    call expect(sim%step() == 3, 'until')
    call sim%get('big', narrow, stat)
    call expect_refusal("'big' needs an integer of 64 bits")
    call sim%free()
  end subroutine

  subroutine native_pointers()
    type(weft_array) :: described
    real(dp), pointer :: values(:)
    call sim%parse('field u: f64[3]; program; u() += time_step()')
    call sim%acquire('u', described)
    call c_f_pointer(described%data, values, described%shape(:1))
    values = [1, 2, 3]
    call sim%set_step(10)
    call sim%run(2)
    call expect(all(nint(values) == [22, 23, 24]), 'acquire')
    call sim%release('u')
    call sim%free()
  end subroutine

  subroutine mistakes_are_reported()
    type :: cell
      real(dp) :: a, b
    end type
    type(cell), target :: records(4, 4)
    real(dp), allocatable, target :: missing(:, :)
    real(dp), target :: from_zero(0:3, 0:3), line(4)
    real, target :: single(4, 4)
    type(weft_simulation) :: never_loaded

    call never_loaded%run(1, stat=stat)
    call expect_refusal('load a text first')
    call sim%load('absent.weft', stat=stat)
    call expect_refusal('absent.weft')
    call sim%parse(difference, extra='program')
    call sim%bind('u', missing, stat=stat)
    call expect_refusal("'u' is neither allocated")
    call sim%bind('u', single, stat=stat)
    call expect_refusal("'u' holds f64, but its array holds f32")
    call sim%bind('u', line, stat=stat)
    call expect_refusal('needs an array of 2 dimensions')
    call sim%bind('u', from_zero, stat=stat)
    call expect_refusal("give its 'ghost'")
    call sim%bind('u', from_zero, ghost=[1, 1, 1], stat=stat)
    call expect_refusal('one for each axis')
    call sim%bind('u', from_zero, ghost=3, stat=stat)
    call expect_refusal("the array for 'u' is refused")
    call sim%bind('u', records%b, stat=stat)
    call expect_refusal('a component of an array of records')
    call sim%set_grid([4, 4], spacing=[1.0_dp], stat=stat)
    call expect_refusal("as many entries as 'cells'")
    call sim%set_grid([4, 4])
    call sim%bind('u', from_zero)
    call sim%run(1, stat=stat)
    call expect_refusal('but the grid has 4 cells')
    call sim%free()
    call sim%free(stat)
    call expect_refusal('has been freed')
  end subroutine

end program
