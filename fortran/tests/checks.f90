! What the test programs check with. Each stops at the first thing that is wrong.
module checks
  use stepwell, only: sw_message
  implicit none (type, external)
  private
  public :: expect, expect_failure

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    if (.not. holds) error stop "wrong: " // what
  end subroutine expect

  subroutine expect_failure(status, wanted, words)
    integer, intent(in) :: status, wanted
    character(len=*), intent(in) :: words
    character(len=:), allocatable :: message
    message = sw_message()
    if (status == wanted .and. index(message, words) > 0) return
    print "(2(a, i0), 2a)", "status ", status, " for ", wanted, ": ", message
    error stop "wanted: " // words
  end subroutine expect_failure

end module checks
