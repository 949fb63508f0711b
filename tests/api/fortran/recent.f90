! What the other libraries' modules lack or get wrong, and Herald's extensions.
! Rank 1 dies, so this needs --keep-going.
module notices
  use mpi_f08
  implicit none
  integer :: completed_with = 0
contains
  subroutine note(status, data)
    type(MPI_Status) :: status
    integer(MPI_ADDRESS_KIND) :: data
    completed_with = status%MPI_TAG + int(data)
  end subroutine
end module

program recent
  use, intrinsic :: iso_c_binding
  use notices
  implicit none
  type(MPI_Session) :: session
  type(MPI_Group) :: group
  type(MPI_Comm) :: comm, survivors
  type(MPI_Datatype) :: type
  type(MPI_Request) :: request
  type(MPI_Status) :: status
  type(MPI_Info) :: info
  type(c_ptr) :: address
  integer(MPI_COUNT_KIND) :: bytes
  character(MPI_MAX_PSET_NAME_LEN) :: name
  character(3) :: value
  integer :: n, rank, code, old_status(MPI_STATUS_SIZE)
  logical :: flag
  type particle
    real(8) :: mass
    integer :: id
  end type
  type(particle), asynchronous :: particles(3)

  call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session)
  n = 0
  call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, n, name)
  call check(n == len('mpi://WORLD'), 'a length leaves out the null character')
  call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, n, name)
  call MPI_Group_from_session_pset(session, name, group)
  call MPI_Comm_create_from_group(group, 'recent', MPI_INFO_NULL, MPI_ERRORS_RETURN, comm)
  call MPI_Comm_rank(comm, rank)

  call MPI_Info_create_env(info)
  call MPI_Info_set(info, 'word', 'abcde')
  n = len(value)
  call MPI_Info_get_string(info, 'word', n, value, flag)
  call check(flag .and. n == 5 .and. value == 'abc', 'a value is cut to the length that is given')

  call MPI_Type_contiguous(2_MPI_COUNT_KIND**33, MPI_REAL, type)
  call MPI_Type_size(type, bytes)
  call MPI_Type_size(type, n)
  call check(bytes == 2_MPI_COUNT_KIND**35 .and. n == MPI_UNDEFINED, 'the kind chooses the large count')

  call MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0)
  call MPI_Irecv(n, 1, MPI_INTEGER, rank, 4, comm, request)
  call MPIX_Request_on_complete(request, note, 30_MPI_ADDRESS_KIND)
  call MPI_Bsend(rank, 1, MPI_INTEGER, rank, 4, comm)
  do while (completed_with == 0)
    call MPIX_Progress_poll(code)
  end do
  call MPI_Comm_detach_buffer(comm, address, code)
  call check(completed_with == 34, 'a completion calls its procedure')
  call check(c_associated(address, c_loc(MPI_BUFFER_AUTOMATIC)), 'the automatic buffer comes back')

  particles = particle(2, 0)
  call MPI_Irecv(particles%id, 3, MPI_INTEGER, rank, 5, comm, request)
  call MPI_Send([7, 8, 9], 3, MPI_INTEGER, rank, 5, comm)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call check(all(particles%id == [7, 8, 9] .and. nint(particles%mass) == 2), &
             'a nonblocking call takes one component of an array')

  call MPI_Status_set_tag(status, 9)
  call MPI_Status_f082f(status, old_status)
  call check(old_status(MPI_TAG) == 9, 'a status converts to an array')

  call MPI_Barrier(comm, code)
  if (rank == 1) stop
  call MPI_Recv(n, 1, MPI_INTEGER, 1, 0, comm, MPI_STATUS_IGNORE, code)
  call check(code == MPIX_ERR_PROC_FAILED .or. code == MPIX_ERR_REVOKED, 'a death is an error')
  call MPIX_Comm_revoke(comm)
  call MPIX_Comm_is_revoked(comm, flag)
  call MPIX_Comm_shrink(comm, survivors)
  n = 6 + rank
  call MPIX_Comm_agree(survivors, n)
  call check(flag .and. n == iand(6, 8), 'the survivors agree')
  call MPI_Session_finalize(session)
  if (rank == 0) print '(a)', 'passed'
end program
