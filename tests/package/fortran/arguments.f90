! Passes each kind of Fortran's variables to the kernels of tests/library/kernels.cpp.
program arguments
  use, intrinsic :: iso_c_binding
  use sublet
  implicit none

  type, bind(c) :: particle
    real(c_float) :: position, speed
  end type

  character(4096) :: path
  type(sublet_library) :: library
  type(sublet_kernel) :: saxpy, window, drift
  type(sublet_device) :: device
  type(sublet_buffer) :: buffer, never_made
  type(particle) :: particles(3)
  real :: x(3), y(6)
  integer :: wide(2, 4), narrow(2, 3), status, one

  call get_command_argument(1, path)
  call sublet_library_open(path, library)
  call sublet_library_kernel(library, "saxpy", saxpy)
  call sublet_library_kernel(library, "window", window)
  call sublet_library_kernel(library, "drift", drift)
  call sublet_free(library)
  call sublet_device_open("cpu", device)
  call expect(sublet_device_name(device) == "cpu", "the device's name")

  x = [1, 2, 3]
  y = 0
  call sublet_launch(device, saxpy, 2.0, x, y(6:1:-2))
  call expect(all(y == [0, 6, 0, 4, 0, 2]), "a reversed section")
  call sublet_launch(device, saxpy, -1_c_int8_t, 2*x, y(6:1:-2))
  call expect(all(y == 0), "an expression, and a small integer")
  one = 1
  call sublet_launch(device, saxpy, 2d0, x(3:one), y(4:one))
  call expect(all(y == 0), "empty sections")

  wide = reshape([1, 10, 2, 20, 3, 30, 4, 40], shape(wide))
  call sublet_launch(device, window, 2_c_int64_t, wide, narrow)
  call expect(all(narrow(1, :) == [3, 5, 7]) .and. all(narrow(2, :) == [30, 50, 70]), "the order of the axes")

  particles = particle(0, 0)
  call sublet_launch(device, saxpy, 1, x, particles%speed)
  call sublet_launch(device, drift, particle(0, 0.5), particles)
  call expect(all(particles%speed == x) .and. all(particles%position == 0.5), "structs, and one of their fields")

  call sublet_buffer_create(particles%speed, buffer)
  call sublet_launch(device, saxpy, 1, x, buffer)
  call sublet_buffer_read(buffer, y(::2))
  call expect(all(y == [2, 0, 4, 0, 6, 0]), "a buffer")
  call sublet_buffer_write(buffer, [7.0, 8.0, 9.0])
  call sublet_buffer_read(buffer, particles%position)
  call expect(all(particles%position == [7, 8, 9]), "writing a buffer")

  call sublet_launch(device, saxpy, .true., x, y(:3), status=status)
  call expect_error(sublet_error_argument, "bool")
  call sublet_launch(device, saxpy, 1, wide(1, :), y, status=status)
  call expect_error(sublet_error_argument, "array of int32")
  call sublet_launch(device, saxpy, (1.0, 2.0), x, y(:3), status=status)
  call expect_error(sublet_error_argument, "struct of 8 bytes")
  call sublet_launch(device, saxpy, 1, x, status=status)
  call expect_error(sublet_error_argument, "takes 3 arguments")
  call sublet_launch(device, saxpy, 1, x, never_made, status=status)
  call expect_error(sublet_error_argument, "is null")
  call sublet_launch(device, saxpy, 1, x, y, status=status)
  call expect_error(sublet_error_bounds, "saxpy")
  call sublet_buffer_read(buffer, y, status)
  call expect_error(sublet_error_argument, "float[3]")
  call sublet_library_open("missing.sublet", library, status)
  call expect_error(sublet_error_library, "missing.sublet")

  call sublet_free(buffer)
  call sublet_free(buffer)
  call sublet_free(saxpy)
  call sublet_free(window)
  call sublet_free(drift)
  call sublet_free(device)

contains

  subroutine expect(holds, subject)
    logical, intent(in) :: holds
    character(*), intent(in) :: subject
    if (.not. holds) error stop "wrong: "//subject
  end subroutine

  subroutine expect_error(code, words)
    integer, intent(in) :: code
    character(*), intent(in) :: words
    character(:), allocatable :: message
    message = sublet_last_error()
    call expect(status == code .and. index(message, words) > 0, "not the error with '"//words//"': "//message)
  end subroutine

end program
