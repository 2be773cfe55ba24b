! threadstat's regions and pauses, for Fortran. Compile this file with the program; nothing needs to
! be linked. Without libthreadstat.so in the process, each call does nothing. See docs/api.md.
module threadstat
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: threadstat_active, threadstat_region_begin, threadstat_region_end
  public :: threadstat_pause, threadstat_resume

  ! What `status` can be, as in threadstat.h.
  integer, parameter, public :: THREADSTAT_OK = 0
  integer, parameter, public :: THREADSTAT_ERROR_INACTIVE = -1
  integer, parameter, public :: THREADSTAT_ERROR_ARGUMENT = -2
  integer, parameter, public :: THREADSTAT_ERROR_MISMATCH = -5
  integer, parameter, public :: THREADSTAT_ERROR_STATE = -6
  integer, parameter, public :: THREADSTAT_ERROR_LIMIT = -8
  integer, parameter, public :: THREADSTAT_ERROR_MEMORY = -9
  integer, parameter, public :: THREADSTAT_ERROR_BUSY = -10

  integer, parameter :: MAX_NAME_LENGTH = 255
  integer, parameter :: ACTIVE = 1, REGION_BEGIN = 2, REGION_END = 3, PAUSE = 4, RESUME = 5
  character(len=*), parameter :: SYMBOLS(5) = [character(len=23) :: "threadstat_active", &
    "threadstat_region_begin", "threadstat_region_end", "threadstat_pause", "threadstat_resume"]

  ! Each is 0 at first, and then the function's address, or ABSENT. It is one word, and threads that
  ! look for it at once all store the same, so it needs no lock.
  integer(c_intptr_t), parameter :: ABSENT = 1
  integer(c_intptr_t), volatile, save :: addresses(5) = 0

  abstract interface
    integer(c_int) function without_arguments() bind(c)
      import :: c_int
    end function

    integer(c_int) function with_name(name) bind(c)
      import :: c_int, c_char
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  interface
    integer(c_intptr_t) function dlsym(handle, symbol) bind(c, name="dlsym")
      import :: c_intptr_t, c_ptr, c_char
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: symbol(*)
    end function
  end interface

contains

  ! Whether the calling thread is being counted.
  recursive logical function threadstat_active()
    threadstat_active = call_plain(ACTIVE) == 1
  end function

  ! Blanks at the end of a name are ignored.
  recursive subroutine threadstat_region_begin(name, status)
    character(len=*), intent(in) :: name
    integer, intent(out), optional :: status
    call deliver(call_named(REGION_BEGIN, name), status)
  end subroutine

  recursive subroutine threadstat_region_end(name, status)
    character(len=*), intent(in) :: name
    integer, intent(out), optional :: status
    call deliver(call_named(REGION_END, name), status)
  end subroutine

  recursive subroutine threadstat_pause(status)
    integer, intent(out), optional :: status
    call deliver(call_plain(PAUSE), status)
  end subroutine

  recursive subroutine threadstat_resume(status)
    integer, intent(out), optional :: status
    call deliver(call_plain(RESUME), status)
  end subroutine

  recursive subroutine deliver(result, status)
    integer, intent(in) :: result
    integer, intent(out), optional :: status
    if (present(status)) status = result
  end subroutine

  recursive logical function is_present(which)
    integer, intent(in) :: which
    if (addresses(which) == 0) &
      addresses(which) = max(dlsym(c_null_ptr, trim(SYMBOLS(which)) // c_null_char), ABSENT)
    is_present = addresses(which) /= ABSENT
  end function

  recursive integer function call_plain(which)
    integer, intent(in) :: which
    procedure(without_arguments), pointer :: function
    call_plain = THREADSTAT_ERROR_INACTIVE
    if (.not. is_present(which)) return
    call c_f_procpointer(transfer(addresses(which), c_null_funptr), function)
    call_plain = function()
  end function

  recursive integer function call_named(which, name)
    integer, intent(in) :: which
    character(len=*), intent(in) :: name
    procedure(with_name), pointer :: function
    ! It has room for a name that is just too long, which the library then refuses.
    character(kind=c_char, len=MAX_NAME_LENGTH + 2) :: c_name
    integer :: length
    call_named = THREADSTAT_ERROR_INACTIVE
    if (.not. is_present(which)) return
    length = min(len_trim(name), MAX_NAME_LENGTH + 1)
    c_name(1:length) = name(1:length)
    c_name(length + 1:length + 1) = c_null_char
    call c_f_procpointer(transfer(addresses(which), c_null_funptr), function)
    call_named = function(c_name)
  end function

end module
