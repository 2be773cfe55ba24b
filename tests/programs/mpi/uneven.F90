! As uneven.c, through the binding that BINDING names, and with a region of the Fortran module.
program uneven
  use BINDING
  use threadstat
  implicit none
  character(len=20) :: name = "step"
  integer :: rank, error, round, one, total
  double precision :: start, waited
  interface
    integer function usleep(microseconds) bind(c)
      integer, value :: microseconds
    end function
  end interface

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  one = 1
  waited = 0
  do round = 1, 10
    call threadstat_region_begin(name)
    error = usleep(merge(80000, 20000, rank == 0))
    start = MPI_Wtime()
    call MPI_Allreduce(one, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    waited = waited + MPI_Wtime() - start
    call threadstat_region_end("step")
    if (total /= 2) error stop
  end do
  print "(i0, 1x, i0)", rank, int(waited * 1d9, 8)
  call MPI_Finalize(error)
end program
