! A dynamic loop and a workshare construct.
subroutine relax(numbers)
  real :: numbers(1000)
  integer :: i
  !$omp parallel num_threads(2)
  !$omp do schedule(dynamic)
  do i = 1, 1000
    numbers(i) = 1
  end do
  !$omp workshare
  numbers = numbers * 2
  !$omp end workshare
  !$omp end parallel
end subroutine

program solver
  real :: numbers(1000)
  call relax(numbers)
  if (nint(sum(numbers)) /= 2000) error stop
end program
