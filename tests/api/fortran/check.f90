! Ends the job unless `holds`.
subroutine check(holds, claim)
  implicit none
  logical :: holds
  character(*) :: claim
  if (holds) return
  print '(2a)', 'FAILED: ', claim
  error stop 1
end subroutine
