! The Fortran side of weft-bench-fortran.
module time_loop
  use, intrinsic :: iso_c_binding
  use weft
  implicit none
  type(weft_simulation) :: sim
  real(c_double), allocatable, target :: u(:, :)

contains

  subroutine fortran_start(text, length, n, values) bind(c)
    integer(c_int), value :: length, n
    character(kind=c_char), intent(in) :: text(length)
    real(c_double), intent(in) :: values(n + 2, n + 2)
    allocate (u(0:n + 1, 0:n + 1), source=values)
    call sim%parse(transfer(text, repeat(' ', length)))
    call sim%set_grid([n, n])
    call sim%bind('u', u)
  end subroutine

  subroutine fortran_loop(calls, steps) bind(c)
    integer(c_int), value :: calls, steps
    integer :: k
    do k = 1, calls
      call sim%set('alpha', 0.125_c_double + 0.0625_c_double * mod(k, 2))
      call sim%run(steps)
    end do
  end subroutine

  subroutine fortran_finish(n, values) bind(c)
    integer(c_int), value :: n
    real(c_double), intent(out) :: values(n + 2, n + 2)
    values = u
    call sim%free()
    deallocate (u)
  end subroutine

end module
