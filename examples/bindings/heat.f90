! Weft from Fortran: steps heat.weft in an array of ours, and compares it with the exact solution.
!
!   gfortran /usr/include/weft/weft.f90 heat.f90 -lweft -o heat && ./heat
program heat
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use weft
  implicit none
  integer, parameter :: nx = 64, ny = 48, steps = 101
  real(dp), parameter :: alpha = 0.2_dp, turn = 2 * acos(-1.0_dp)

  ! Weft keeps pointers to these, so they are targets. The cells are 1 to nx by 1 to ny, and the rest are ghosts.
  real(dp), allocatable, target :: u(:, :)
  real(dp), target :: history(1000) = 0
  real(dp) :: wave(nx, ny), decay, energy, error
  type(weft_simulation) :: sim
  integer :: i, j, stat

  do concurrent(i = 1:nx, j = 1:ny)
    wave(i, j) = sin(turn * i / nx) * cos(turn * j / ny)
  end do
  allocate (u(0:nx + 1, 0:ny + 1), source=0.0_dp)
  u(1:nx, 1:ny) = wave

  call sim%load('heat.weft')
  call sim%set_grid([nx, ny])
  call sim%bind('u', u)
  call sim%bind('history', history)
  call sim%set('alpha', alpha)

  ! One call of many steps is the fastest. Between calls the arrays are ours to read and to change.
  call sim%run(steps - 1)
  u = 2 * u
  call sim%run(1)
  call sim%get('energy', energy)

  ! Each step multiplies the wave by this. After an odd number of swaps, too, the result is in our array.
  decay = 1 + 2 * alpha * (cos(turn / nx) + cos(turn / ny) - 2)
  error = sum(abs(u(1:nx, 1:ny) - 2 * decay**steps * wave))
  error = error + abs(energy / history(1) - 4 * decay**(2 * (steps - 1)))

  ! With `stat`, a mistake does not stop the program.
  call sim%set('alpah', 0.1_dp, stat)
  print '(2a)', 'as expected: ', weft_error()

  call sim%free()
  print '(a, f0.6, a, es7.1)', 'energy ', energy, ', error ', error
  if (.not. (error < 1e-10_dp .and. stat /= 0)) error stop 'the result is wrong'
end program
