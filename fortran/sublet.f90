! Sublet for Fortran 2018, over <sublet/sublet.h>. Compile it and descriptors.c with your program.
!
! Arrays and their sections are passed as they are: a kernel's a(i, j) is Fortran's a(i + 1, j + 1).
! A routine that fails stops the program with its message, unless it is given a `status`.
module sublet
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private

  public :: sublet_last_error, sublet_free
  public :: sublet_library_open, sublet_library_kernel
  public :: sublet_device_best, sublet_device_open, sublet_device_wrap_cuda, sublet_device_wrap_hip
  public :: sublet_device_name, sublet_device_sync
  public :: sublet_buffer_create, sublet_buffer_wrap_device, sublet_buffer_read, sublet_buffer_write
  public :: sublet_launch

  integer, parameter, public :: sublet_ok = 0, sublet_error_argument = 1, sublet_error_borrow = 2, &
    sublet_error_bounds = 3, sublet_error_device = 4, sublet_error_library = 5, sublet_error_compile = 6, &
    sublet_error_memory = 7, sublet_error_other = 8

  type, public :: sublet_library
    type(c_ptr), private :: handle = c_null_ptr
  end type
  type, public :: sublet_kernel
    type(c_ptr), private :: handle = c_null_ptr
  end type
  type, public :: sublet_device
    type(c_ptr), private :: handle = c_null_ptr
  end type
  type, public, bind(c) :: sublet_buffer
    ! descriptors.c tells a buffer from a struct by this.
    character(kind=c_char), private :: tag(16) = transfer("a sublet_buffer.", "a", 16)
    type(c_ptr), private :: handle = c_null_ptr
  end type

  type, bind(c) :: c_layout
    integer(c_int) :: element_type = 0, rank = 0
    integer(c_size_t) :: extents(8) = 0
    integer(c_ptrdiff_t) :: strides(8) = 0
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_argument
    integer(c_int) :: argument_kind
    integer(c_int64_t) :: integer_value
    real(c_double) :: real_value
    type(c_ptr) :: buffer, structure
  end type

  interface sublet_free
    module procedure free_library, free_kernel, free_device, free_buffer
  end interface

  ! Each is written out, since gfortran 12 forgets VALUE in a procedure that borrows an abstract interface.
  interface
    integer(c_int) function c_library_open(name, library) bind(c, name="sublet_library_open")
      import
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: library
    end function
    integer(c_int) function c_device_open(name, device) bind(c, name="sublet_device_open")
      import
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: device
    end function
    integer(c_int) function c_device_wrap_cuda(stream, device) bind(c, name="sublet_device_wrap_cuda")
      import
      type(c_ptr), value :: stream
      type(c_ptr), intent(out) :: device
    end function
    integer(c_int) function c_device_wrap_hip(stream, device) bind(c, name="sublet_device_wrap_hip")
      import
      type(c_ptr), value :: stream
      type(c_ptr), intent(out) :: device
    end function
    integer(c_int) function c_device_name(device, name) bind(c, name="sublet_device_name")
      import
      type(c_ptr), value :: device
      type(c_ptr), intent(out) :: name
    end function
    integer(c_int) function c_buffer_read(buffer, first, layout) bind(c, name="sublet_buffer_read")
      import
      type(c_ptr), value :: buffer, first
      type(c_layout), intent(in) :: layout
    end function
    integer(c_int) function c_buffer_write(buffer, first, layout) bind(c, name="sublet_buffer_write")
      import
      type(c_ptr), value :: buffer, first
      type(c_layout), intent(in) :: layout
    end function
    subroutine c_library_free(library) bind(c, name="sublet_library_free")
      import
      type(c_ptr), value :: library
    end subroutine
    subroutine c_kernel_free(kernel) bind(c, name="sublet_kernel_free")
      import
      type(c_ptr), value :: kernel
    end subroutine
    subroutine c_device_free(device) bind(c, name="sublet_device_free")
      import
      type(c_ptr), value :: device
    end subroutine
    subroutine c_buffer_free(buffer) bind(c, name="sublet_buffer_free")
      import
      type(c_ptr), value :: buffer
    end subroutine
    type(c_ptr) function c_last_error() bind(c, name="sublet_last_error")
      import
    end function
    integer(c_int) function c_library_kernel(library, name, kernel) bind(c, name="sublet_library_kernel")
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: kernel
    end function
    integer(c_int) function c_device_best(device) bind(c, name="sublet_device_best")
      import
      type(c_ptr), intent(out) :: device
    end function
    integer(c_int) function c_device_sync(device) bind(c, name="sublet_device_sync")
      import
      type(c_ptr), value :: device
    end function
    integer(c_int) function c_buffer_create(layout, buffer) bind(c, name="sublet_buffer_create")
      import
      type(c_layout), intent(in) :: layout
      type(c_ptr), intent(out) :: buffer
    end function
    integer(c_int) function c_wrap_device(device, first, layout, buffer) bind(c, name="sublet_buffer_wrap_device")
      import
      type(c_ptr), value :: device, first
      type(c_layout), intent(in) :: layout
      type(c_ptr), intent(out) :: buffer
    end function
    integer(c_int) function c_launch(device, kernel, arguments, count) bind(c, name="sublet_launch")
      import
      type(c_ptr), value :: device, kernel
      type(c_argument), intent(in) :: arguments(*)
      integer(c_size_t), value :: count
    end function
    type(c_ptr) function describe(array, packed, layout) bind(c, name="sublet_fortran_describe")
      import
      type(*), target :: array(..)
      logical(c_bool), value :: packed
      type(c_layout), intent(out) :: layout
    end function
    integer(c_int) function make_argument(given, argument, wrapped) bind(c, name="sublet_fortran_argument")
      import
      type(*), target :: given(..)
      type(c_argument), intent(out) :: argument
      type(c_ptr), intent(inout) :: wrapped
    end function
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

  logical(c_bool), parameter :: as_it_lies = .false., without_gaps = .true.

contains

  function from_c(text) result(string)
    type(c_ptr), intent(in) :: text
    character(:), allocatable :: string
    character(kind=c_char), pointer :: characters(:)
    call c_f_pointer(text, characters, [strlen(text)])
    allocate (character(size(characters)) :: string)
    if (size(characters) > 0) string = transfer(characters, string)
  end function

  ! The message of this thread's latest error.
  function sublet_last_error() result(message)
    character(:), allocatable :: message
    message = from_c(c_last_error())
  end function

  subroutine report(code, status)
    integer(c_int), intent(in) :: code
    integer, intent(out), optional :: status
    if (present(status)) then
      status = code
    else if (code /= sublet_ok) then
      write (error_unit, '(a)') sublet_last_error()
      error stop 1
    end if
  end subroutine

  subroutine sublet_library_open(path, library, status)
    character(*), intent(in) :: path
    type(sublet_library), intent(out) :: library
    integer, intent(out), optional :: status
    call report(c_library_open(trim(path)//c_null_char, library%handle), status)
  end subroutine

  subroutine sublet_library_kernel(library, name, kernel, status)
    type(sublet_library), intent(in) :: library
    character(*), intent(in) :: name
    type(sublet_kernel), intent(out) :: kernel
    integer, intent(out), optional :: status
    call report(c_library_kernel(library%handle, trim(name)//c_null_char, kernel%handle), status)
  end subroutine

  subroutine sublet_device_best(device, status)
    type(sublet_device), intent(out) :: device
    integer, intent(out), optional :: status
    call report(c_device_best(device%handle), status)
  end subroutine

  subroutine sublet_device_open(name, device, status)
    character(*), intent(in) :: name
    type(sublet_device), intent(out) :: device
    integer, intent(out), optional :: status
    call report(c_device_open(trim(name)//c_null_char, device%handle), status)
  end subroutine

  subroutine sublet_device_wrap_cuda(stream, device, status)
    type(c_ptr), intent(in) :: stream
    type(sublet_device), intent(out) :: device
    integer, intent(out), optional :: status
    call report(c_device_wrap_cuda(stream, device%handle), status)
  end subroutine

  subroutine sublet_device_wrap_hip(stream, device, status)
    type(c_ptr), intent(in) :: stream
    type(sublet_device), intent(out) :: device
    integer, intent(out), optional :: status
    call report(c_device_wrap_hip(stream, device%handle), status)
  end subroutine

  function sublet_device_name(device) result(name)
    type(sublet_device), intent(in) :: device
    character(:), allocatable :: name
    type(c_ptr) :: text
    call report(c_device_name(device%handle, text))
    name = from_c(text)
  end function

  subroutine sublet_device_sync(device, status)
    type(sublet_device), intent(in) :: device
    integer, intent(out), optional :: status
    call report(c_device_sync(device%handle), status)
  end subroutine

  ! A copy of the array, which Sublet owns. It stays on a device between launches.
  subroutine sublet_buffer_create(array, buffer, status)
    type(*), intent(in), target :: array(..)
    type(sublet_buffer), intent(out) :: buffer
    integer, intent(out), optional :: status
    type(c_layout) :: layout
    type(c_ptr) :: first
    integer(c_int) :: code
    first = describe(array, without_gaps, layout)
    code = c_buffer_create(layout, buffer%handle)
    first = describe(array, as_it_lies, layout)
    if (code == sublet_ok) code = c_buffer_write(buffer%handle, first, layout)
    if (code /= sublet_ok) call free_buffer(buffer)
    call report(code, status)
  end subroutine

  ! The array's address is one on the device, as from c_f_pointer or inside OpenMP's use_device_addr.
  subroutine sublet_buffer_wrap_device(device, array, buffer, status)
    type(sublet_device), intent(in) :: device
    type(*), target :: array(..)
    type(sublet_buffer), intent(out) :: buffer
    integer, intent(out), optional :: status
    type(c_layout) :: layout
    type(c_ptr) :: first
    first = describe(array, as_it_lies, layout)
    call report(c_wrap_device(device%handle, first, layout, buffer%handle), status)
  end subroutine

  subroutine sublet_buffer_read(buffer, array, status)
    type(sublet_buffer), intent(in) :: buffer
    type(*), intent(inout), target :: array(..)
    integer, intent(out), optional :: status
    type(c_layout) :: layout
    type(c_ptr) :: first
    first = describe(array, as_it_lies, layout)
    call report(c_buffer_read(buffer%handle, first, layout), status)
  end subroutine

  subroutine sublet_buffer_write(buffer, array, status)
    type(sublet_buffer), intent(in) :: buffer
    type(*), intent(in), target :: array(..)
    integer, intent(out), optional :: status
    type(c_layout) :: layout
    type(c_ptr) :: first
    first = describe(array, as_it_lies, layout)
    call report(c_buffer_write(buffer%handle, first, layout), status)
  end subroutine

  ! Each argument is a number, a logical, a struct, a buffer, or an array, which is copied in and out as the device
  ! needs. They are not a list, since a compiler's temporary copy of a section lives only as long as one call.
  subroutine sublet_launch(device, kernel, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
                           a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, status)
    type(sublet_device), intent(in) :: device
    type(sublet_kernel), intent(in) :: kernel
    type(*), dimension(..), optional, target :: a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, &
      a16, a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32
    integer, intent(out), optional :: status
    type(c_argument) :: arguments(32)
    type(c_ptr) :: wrapped(32)
    integer(c_size_t) :: count, k
    integer(c_int) :: code

    count = 0
    code = sublet_ok
    wrapped = c_null_ptr
    call add(a1); call add(a2); call add(a3); call add(a4); call add(a5); call add(a6); call add(a7); call add(a8)
    call add(a9); call add(a10); call add(a11); call add(a12); call add(a13); call add(a14); call add(a15)
    call add(a16); call add(a17); call add(a18); call add(a19); call add(a20); call add(a21); call add(a22)
    call add(a23); call add(a24); call add(a25); call add(a26); call add(a27); call add(a28); call add(a29)
    call add(a30); call add(a31); call add(a32)
    if (code == sublet_ok) code = c_launch(device%handle, kernel%handle, arguments, count)
    do k = 1, count
      call c_buffer_free(wrapped(k))
    end do
    call report(code, status)

  contains

    subroutine add(given)
      type(*), optional, target :: given(..)
      if (.not. present(given) .or. code /= sublet_ok) return
      count = count + 1
      code = make_argument(given, arguments(count), wrapped(count))
    end subroutine
  end subroutine

  subroutine free_library(library)
    type(sublet_library), intent(inout) :: library
    call c_library_free(library%handle)
    library%handle = c_null_ptr
  end subroutine

  subroutine free_kernel(kernel)
    type(sublet_kernel), intent(inout) :: kernel
    call c_kernel_free(kernel%handle)
    kernel%handle = c_null_ptr
  end subroutine

  subroutine free_device(device)
    type(sublet_device), intent(inout) :: device
    call c_device_free(device%handle)
    device%handle = c_null_ptr
  end subroutine

  subroutine free_buffer(buffer)
    type(sublet_buffer), intent(inout) :: buffer
    call c_buffer_free(buffer%handle)
    buffer%handle = c_null_ptr
  end subroutine

end module
