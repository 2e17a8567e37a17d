! Calls two exported kernels as a Fortran program would, and prints what it gets.
program caller
  use iso_c_binding
  implicit none
  type, bind(c) :: weft_array
    type(c_ptr) :: data
    integer(c_int32_t) :: dtype, dimensions
    integer(c_int64_t) :: shape(10) = 0, stride(10) = 0, ghost(10) = 0, origin(10) = 0
  end type
  interface
    integer(c_int) function slope(next, u, scale, box) bind(c)
      import
      type(weft_array), intent(in) :: next, u
      real(c_double), value :: scale
      type(c_ptr), value :: box
    end function
    integer(c_int) function total(u, result, box) bind(c)
      import
      type(weft_array), intent(in) :: u
      real(c_double), intent(out) :: result
      type(c_ptr), value :: box
    end function
  end interface
  integer, parameter :: nx = 300, ny = 200
  real(c_double), allocatable, target :: u(:, :), next(:, :)
  real(c_double) :: found
  integer :: x, y, status

  allocate(u(0:nx + 1, 0:ny + 1), next(0:nx + 1, 0:ny + 1), source=0d0)
  forall (x = 0:nx + 1, y = 0:ny + 1) u(x, y) = x * x + y
  print '(L1)', slope(described(u), described(u), 0.5d0, c_null_ptr) /= 0
  status = slope(described(next), described(u), 0.5d0, c_null_ptr)
  print '(I0, 1X, L1)', status, all(next(1:nx, 1:ny) == 0.5d0 * (u(2:, 1:ny) - u(:nx - 1, 1:ny)))
  status = total(described(next), found, c_null_ptr)
  print '(I0, 1X, I0)', status, nint(found)

contains
  type(weft_array) function described(array)
    real(c_double), target :: array(:, :)
    described = weft_array(c_loc(array), 13, 2)
    described%shape(1:2) = [nx, ny]
    described%stride(1:2) = [1, nx + 2]
    described%ghost(1:2) = 1
  end function
end program
