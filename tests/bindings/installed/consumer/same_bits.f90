! The Fortran side of same_bits.py. It owns the arrays, and takes one step at a time.
program same_bits
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use weft
  implicit none
  real(dp), target :: p(-1:14, -1:11) = 0, vy(12, 10) = 0, traces(7, 2) = 0, history(7) = 0, movie(12, 9, 4) = 0
  integer, target :: cells(3, 2) = reshape([3, 0, 11, 4, 8, 1], [3, 2])
  real, target :: gain(3) = [0.5, -0.25, 2.0]
  type(weft_simulation) :: sim
  real(dp) :: energy
  integer :: file, step

  open (newunit=file, file='start.bin', access='stream')
  read (file) p(1:12, 1:9)
  call sim%load('same_bits.weft')
  call sim%set_grid([12, 9], spacing=[0.1_dp, 0.125_dp])
  call sim%bind('p', p)
  call sim%bind('vy', vy)
  call sim%bind('traces', traces)
  call sim%bind('history', history)
  call sim%bind('movie', movie)
  call sim%bind('cells', cells)
  call sim%bind('gain', gain)
  call sim%set_points('phones', reshape([0.33_dp, 0.7_dp, 1.05_dp, 0.41_dp], [2, 2]))
  call sim%set('dt', 0.03_dp)
  call sim%set('pitch', 40)
  do step = 1, 7
    call sim%run(1)
  end do
  call sim%get('energy', energy)
  open (newunit=file, file='end.bin', access='stream')
  write (file) p(1:12, 1:9), vy, traces, history, movie, energy
  call sim%free()
end program
