! A code with its own decomposition, whose arrays have global bounds.
program ranks
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use mpi_f08
  use weft
  implicit none
  integer, parameter :: nx = 6, ny = 12, cuts(0:3) = [0, 3, 8, ny]
  character(*), parameter :: shift = 'field u, next: f64[2D]; symbol total; fill_ghosts(u, Periodic{}); ' // &
                                     'next() = u(1, -1); swap_buffers(u, next); set_sum(total, u())'
  real(dp), allocatable, target :: u(:, :)
  real(dp) :: whole(nx, ny), total
  type(weft_simulation) :: sim
  type(MPI_Comm) :: reversed
  integer :: me, first, last, k, stat

  call sim%parse(shift)
  call sim%set_grid([nx, ny])
  call sim%distribute(MPI_COMM_WORLD%mpi_val, stat=stat)
  if (stat == 0 .or. index(weft_error(), 'MPI_Init') == 0) error stop 'a communicator was taken before MPI_Init'

  call MPI_Init()
  call sim%distribute(12345, stat=stat)
  if (stat == 0 .or. index(weft_error(), 'not the handle') == 0) error stop 'a number was taken for a communicator'

  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -me, reversed)
  call MPI_Comm_rank(reversed, me)
  first = cuts(me) + 1
  last = cuts(me + 1)
  whole = reshape([(k, k=1, nx * ny)], shape(whole))
  allocate (u(0:nx + 1, first - 1:last + 1), source=0.0_dp)
  u(1:nx, first:last) = whole(:, first:last)

  call sim%distribute(reversed%mpi_val, [1, first], [nx, last])
  call sim%bind('u', u)
  call sim%run(5)
  call sim%get('total', total)
  whole = cshift(cshift(whole, 5, 1), -5, 2)
  if (any(nint(u(1:nx, first:last) - whole(:, first:last)) /= 0) .or. nint(total - sum(whole)) /= 0) &
    error stop 'the result is wrong'
  call sim%free()
  call MPI_Finalize()
end program
