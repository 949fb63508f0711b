! `use mpi`. This runs on every ABI.
module callbacks
  use mpi
  implicit none
  integer :: handled_comm = 0, handled_class = 0
contains
  subroutine note_error(comm, code)
    integer :: comm, code, e
    handled_comm = comm
    call MPI_Error_class(code, handled_class, e)
  end subroutine

  subroutine query(state, status, e)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: status(MPI_STATUS_SIZE), e
    status(MPI_SOURCE) = MPI_PROC_NULL
    status(MPI_TAG) = int(state)
    call MPI_Status_set_elements(status, MPI_REAL, 3, e)
    call MPI_Status_set_cancelled(status, .false., e)
  end subroutine

  subroutine release(state, e)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: e
    state = -state
    e = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, complete, e)
    integer(MPI_ADDRESS_KIND) :: state
    logical :: complete
    integer :: e
    if (.not. complete) state = state + 1
    e = MPI_SUCCESS
  end subroutine

  subroutine native_extent(datatype, extent, state, e)
    integer :: datatype, e
    integer(MPI_ADDRESS_KIND) :: extent, state
    extent = merge(state, 1_MPI_ADDRESS_KIND, datatype == MPI_INTEGER)
    e = MPI_SUCCESS
  end subroutine

  subroutine read_negated(user, datatype, n, file, position, state, e)
    integer :: user(*), datatype, n, file(*), e
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: state
    user(position + 1:position + n) = -file(1:n)
    e = merge(MPI_SUCCESS, MPI_ERR_CONVERSION, datatype == MPI_INTEGER .and. state == 4)
  end subroutine
end module

! MPICH 4.0's module lacks MPI_CONVERSION_FN_NULL.
subroutine register_negated(read, extent)
  implicit none
  include 'mpif.h'
  external :: read, extent
  integer :: e
  call MPI_Register_datarep('negated', read, MPI_CONVERSION_FN_NULL, extent, 4_MPI_ADDRESS_KIND, e)
end subroutine

program with_module
  use mpi
  use callbacks
  implicit none
  integer :: e, rank, ranks, parent

  call MPI_Init(e)
  call MPI_Comm_get_parent(parent, e)
  if (parent /= MPI_COMM_NULL) then
    call report_arguments
  else
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
    call requests_and_indices
    call texts
    call topologies
    call absolute_addresses
    call windows
    call errors
    call generalised_request
    call representation
    call spawning
    if (rank == 0) print '(a)', 'passed'
  end if
  call MPI_Finalize(e)

contains

  subroutine requests_and_indices
    integer :: requests(100), statuses(MPI_STATUS_SIZE, 100), indices(100), index, n, i
    logical :: flag
    requests = MPI_REQUEST_NULL
    do i = 3, 100, 97
      call MPI_Irecv(n, 0, MPI_INTEGER, 0, i, MPI_COMM_SELF, requests(i), e)
    end do
    call MPI_Testany(100, requests, index, flag, MPI_STATUS_IGNORE, e)
    call check(.not. flag .and. index == MPI_UNDEFINED, 'no index is MPI_UNDEFINED')
    call MPI_Send(n, 0, MPI_INTEGER, 0, 100, MPI_COMM_SELF, e)
    call MPI_Waitany(100, requests, index, MPI_STATUS_IGNORE, e)
    call check(index == 100 .and. requests(100) == MPI_REQUEST_NULL, 'an index counts from 1')
    call MPI_Send(n, 0, MPI_INTEGER, 0, 3, MPI_COMM_SELF, e)
    call MPI_Waitsome(100, requests, n, indices, statuses, e)
    call check(n == 1 .and. indices(1) == 3 .and. statuses(MPI_TAG, 1) == 3, 'indices count from 1')
    call MPI_Waitsome(100, requests, n, indices, MPI_STATUSES_IGNORE, e)
    call check(n == MPI_UNDEFINED .and. indices(1) == 3, 'indices that are not given stay')
  end subroutine

  subroutine texts
    character(MPI_MAX_OBJECT_NAME) :: name
    character(MPI_MAX_INFO_KEY) :: key
    character(6) :: value
    integer :: info, n
    logical :: flag
    call MPI_Info_create(info, e)
    call MPI_Info_set(info, '  colour ', ' a b   ', e)
    call MPI_Info_get_nthkey(info, 0, key, e)
    call MPI_Info_get_valuelen(info, 'colour', n, flag, e)
    call MPI_Info_get(info, 'colour', len(value), value, flag, e)
    call check(key == 'colour' .and. n == 3 .and. value == 'a b', 'an info drops outer blanks')
    call MPI_Info_get(info, 'size', len(value), value, flag, e)
    call check(.not. flag .and. value == 'a b', 'a text that is not given stays')
    call MPI_Info_free(info, e)
    call MPI_Comm_set_name(MPI_COMM_SELF, ' me  ', e)
    call MPI_Comm_get_name(MPI_COMM_SELF, name, n, e)
    call check(name == ' me' .and. n == 3, 'a name keeps its leading blanks')
    call MPI_Comm_set_name(MPI_COMM_SELF, repeat('x', 300), e)
    call MPI_Comm_get_name(MPI_COMM_SELF, name, n, e)
    call check(n == len(name) .and. name == repeat('x', n), 'a long name is cut to the limit')
  end subroutine

  subroutine topologies
    integer :: grid, dims(2), coords(2), source, destination, in, out
    logical :: periods(2), weighted
    call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.true., .false.], .false., grid, e)
    call MPI_Cart_get(grid, 2, dims, periods, coords, e)
    call MPI_Cart_shift(grid, 1, 1, source, destination, e)
    call check(periods(1) .and. .not. periods(2) .and. source == MPI_PROC_NULL, 'periods are logical')
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [rank], MPI_UNWEIGHTED, 1, [rank], &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., grid, e)
    call MPI_Dist_graph_neighbors_count(grid, in, out, weighted, e)
    call check(in == 1 .and. .not. weighted, 'a graph can be unweighted')
  end subroutine

  subroutine absolute_addresses
    real(8), volatile :: x
    integer(MPI_ADDRESS_KIND) :: address(1)
    integer :: type, n
    x = rank + 1
    call MPI_Get_address(x, address(1), e)
    call MPI_Type_create_struct(1, [1], address, [MPI_REAL8], type, e)
    call MPI_Type_commit(type, e)
    call MPI_Bcast(MPI_BOTTOM, 1, type, 0, MPI_COMM_WORLD, e)
    call MPI_Sizeof(x, n, e)
    call check(nint(x) == 1 .and. n == 8, 'MPI_BOTTOM is address 0')
    call MPI_Type_create_f90_real(15, 300, type, e)
    call MPI_Allreduce(MPI_IN_PLACE, x, 1, type, MPI_SUM, MPI_COMM_WORLD, e)
    call check(nint(x) == ranks, 'a type for a kind can be reduced')
  end subroutine

  subroutine windows
    integer(MPI_ADDRESS_KIND) :: base, value
    integer :: win, got
    logical :: flag
    call MPI_Win_allocate(40_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, e)
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, flag, e)
    call check(flag .and. value == base, 'a window''s base is its address')
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, flag, e)
    call check(value == 40, 'a window''s size is a number')
    call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, flag, e)
    call check(value == MPI_WIN_FLAVOR_ALLOCATE, 'a window''s flavour is a constant')
    call MPI_Win_fence(MPI_MODE_NOPRECEDE, win, e)
    call MPI_Put(rank, 1, MPI_INTEGER, rank, 2_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win, e)
    call MPI_Win_fence(0, win, e)
    call MPI_Get(got, 1, MPI_INTEGER, ranks - 1, 2_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win, e)
    call MPI_Win_fence(MPI_MODE_NOSUCCEED, win, e)
    call MPI_F_sync_reg(got)
    call check(got == ranks - 1, 'a get reads what was put')
    call MPI_Win_free(win, e)
  end subroutine

  subroutine errors
    character(MPI_MAX_ERROR_STRING) :: text
    integer :: comm, handler, code, class, n
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, e)
    call MPI_Comm_create_errhandler(note_error, handler, e)
    call MPI_Comm_set_errhandler(comm, handler, e)
    call MPI_Bcast(n, 1, MPI_INTEGER, ranks, comm, code)
    call check(code == MPI_ERR_ROOT .and. handled_class == code .and. handled_comm == comm, &
               'a handler gets the object and the code')
    call MPI_Add_error_class(class, e)
    call MPI_Add_error_string(class, 'mine ', e)
    call MPI_Error_string(class, text, n, e)
    call check(class > MPI_ERR_LASTCODE .and. text(1:n) == 'mine' .and. n == 4, 'classes can be added')
  end subroutine

  subroutine generalised_request
    integer(MPI_ADDRESS_KIND), volatile :: state
    integer :: request, status(MPI_STATUS_SIZE), n
    state = 40
    call MPI_Grequest_start(query, release, cancel, state, request, e)
    call MPI_Cancel(request, e)
    call MPI_Grequest_complete(request, e)
    call MPI_Wait(request, status, e)
    call MPI_Get_count(status, MPI_REAL, n, e)
    call check(n == 3 .and. status(MPI_TAG) == 41 .and. status(MPI_SOURCE) == MPI_PROC_NULL .and. &
               state == -41, 'a generalised request calls its three procedures')
  end subroutine

  subroutine representation
    integer :: file, got(2)
    call register_negated(read_negated, native_extent)
    call MPI_File_open(MPI_COMM_SELF, ' numbers' // achar(48 + rank) // '  ', MPI_MODE_RDWR + &
                       MPI_MODE_CREATE + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file, e)
    call MPI_File_set_view(file, 0_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, 'negated ', &
                           MPI_INFO_NULL, e)
    call MPI_File_write(file, [5, 6], 2, MPI_INTEGER, MPI_STATUS_IGNORE, e)
    call MPI_File_read_at(file, 0_MPI_OFFSET_KIND, got, 2, MPI_INTEGER, MPI_STATUS_IGNORE, e)
    call MPI_File_close(file, e)
    call check(all(got == [-5, -6]) .and. file == MPI_FILE_NULL, 'a representation converts')
  end subroutine

  subroutine spawning
    character(200) :: commands(2)
    character(8) :: arguments(2, 3), got(2)
    integer :: children, i
    call get_command_argument(0, commands(1))
    commands(2) = ' ' // trim(commands(1))
    arguments = reshape([character(8) :: 'a', ' c', 'b b', '', '', 'unseen'], [2, 3])
    call MPI_Comm_spawn_multiple(2, commands, arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], &
                                 0, MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE, e)
    do i = 1, 2
      call MPI_Bcast(got(i), 8, MPI_CHARACTER, i - 1, children, e)
    end do
    call check(got(1) == 'a/b b/' .and. got(2) == 'c/', 'each command gets its row of arguments')
    call MPI_Comm_disconnect(children, e)
    call MPI_Comm_spawn(commands(1), MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, &
                        MPI_ERRCODES_IGNORE, e)
    do i = 1, 2
      call MPI_Bcast(got(i), 8, MPI_CHARACTER, i - 1, children, e)
    end do
    call check(all(got == '') .and. all(MPI_ERRCODES_IGNORE == 0), 'a command may have no arguments')
    call MPI_Comm_disconnect(children, e)
  end subroutine

  subroutine report_arguments
    character(8) :: all, one
    integer :: i
    all = ''
    do i = 1, command_argument_count()
      call get_command_argument(i, one)
      all = trim(all) // trim(one) // '/'
    end do
    call MPI_Comm_rank(parent, rank, e)
    do i = 0, 1
      call MPI_Bcast(all, 8, MPI_CHARACTER, merge(MPI_ROOT, MPI_PROC_NULL, i == rank), parent, e)
    end do
    call MPI_Comm_disconnect(parent, e)
  end subroutine
end program
