! Heat spreads over a plate, in Fortran, with a kernel from a library and no compiler.
!
!   plate_fortran plate.sublet
program plate
  use, intrinsic :: iso_fortran_env, only: real64
  use sublet
  implicit none

  integer, parameter :: m = 30, n = 50
  real(real64), parameter :: rate = 0.125
  real(real64) :: u(m, n), next(m, n), expected(m, n)
  character(4096) :: path
  type(sublet_library) :: library
  type(sublet_kernel) :: diffuse
  type(sublet_device) :: device
  type(sublet_buffer) :: before, after
  integer :: i, j, status

  if (command_argument_count() /= 1) error stop "usage: plate_fortran plate.sublet"
  call get_command_argument(1, path)
  call sublet_library_open(path, library)
  call sublet_library_kernel(library, "diffuse", diffuse)
  call sublet_device_best(device)

  u = reshape([((mod(i*i + 3*j, 17), i=1, m), j=1, n)], [m, n])
  expected = u
  expected(2:m-1, 2:n-1) = (1 - 4*rate)*u(2:m-1, 2:n-1) &
    + rate*(u(:m-2, 2:n-1) + u(3:, 2:n-1) + u(2:m-1, :n-2) + u(2:m-1, 3:))

  ! Arrays and sections are arguments as they are.
  next = u
  call sublet_launch(device, diffuse, rate, u, next(2:m-1, 2:n-1))
  if (.not. all(abs(next - expected) < 1e-12)) error stop "wrong result with arrays"

  ! Buffers stay on the device from one launch to the next.
  next = u
  call sublet_buffer_create(u, before)
  call sublet_buffer_create(u(2:m-1, 2:n-1), after)
  call sublet_launch(device, diffuse, rate, before, after)
  call sublet_buffer_read(after, next(2:m-1, 2:n-1))
  if (.not. all(abs(next - expected) < 1e-12)) error stop "wrong result with buffers"
  print '(2a)', "both results are right, on ", sublet_device_name(device)

  ! The launch has the same checks as in C++: a step in place would race.
  call sublet_launch(device, diffuse, rate, u, u(2:m-1, 2:n-1), status=status)
  if (status /= sublet_error_borrow) error stop "the overlap was not refused"
  print '(2a)', "as expected: ", sublet_last_error()

  call sublet_free(before)
  call sublet_free(after)
  call sublet_free(device)
  call sublet_free(diffuse)
  call sublet_free(library)
end program
