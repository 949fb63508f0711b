! Array sections with gaps, in `mpi_f08`. Fortran's own assignments say what is right.
program sections
  use mpi_f08
  implicit none
  type(MPI_Comm) :: comm
  integer :: rank, ranks, seed = 2026

  call MPI_Init()
  call MPI_Comm_dup(MPI_COMM_WORLD, comm)
  call MPI_Comm_rank(comm, rank)
  call MPI_Comm_size(comm, ranks)
  call any_section_and_type
  call no_copy
  call collectives
  call unallocated
  call windows_and_files
  call refusals
  call MPI_Finalize()
  if (rank == 0) print '(a)', 'passed'

contains

  integer function below(limit)
    integer, intent(in) :: limit
    seed = int(mod(seed * 48271_8, 2147483647_8))
    below = mod(seed, limit)
  end function

  ! A first index, a last one and a step, which may be negative.
  function triplet(extent)
    integer, intent(in) :: extent
    integer :: triplet(3)
    triplet(1) = 1 + below(extent)
    triplet(2) = 1 + below(extent)
    triplet(3) = sign(1 + below(3), triplet(2) - triplet(1))
  end function

  subroutine any_section_and_type
    integer, target, asynchronous :: a(7, 6, 5), b(7, 6, 5), expected(7, 6, 5)
    integer, allocatable :: flat(:), packed(:), wanted(:)
    integer :: i(3), j(3), k(3), round, n, block, stride, count, each
    type(MPI_Datatype) :: type
    type(MPI_Request) :: request
    a = reshape([(n, n = 1, size(a))], shape(a))
    do round = 1, 2000
      i = triplet(7)
      j = triplet(6)
      k = triplet(5)
      flat = pack(a(i(1):i(2):i(3), j(1):j(2):j(3), k(1):k(2):k(3)), .true.)
      n = size(flat)
      ! Blocks with gaps of their own, which may end before the section does.
      block = 1 + below(min(n, 9))
      stride = block + below(3)
      count = 1 + below((n - block) / stride + 1)
      wanted = pack([(each, each = 1, n)], [(mod(each, stride) < block .and. each / stride < count, each = 0, n - 1)])
      call MPI_Type_vector(count, block, stride, MPI_INTEGER, type)
      call MPI_Type_commit(type)

      packed = 0 * wanted
      call MPI_Isend(a(i(1):i(2):i(3), j(1):j(2):j(3), k(1):k(2):k(3)), 1, type, 0, 0, MPI_COMM_SELF, request)
      call MPI_Recv(packed, size(packed), MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(packed == flat(wanted)), 'a send takes the section''s elements in order')

      b = -1
      call MPI_Irecv(b(i(1):i(2):i(3), j(1):j(2):j(3), k(1):k(2):k(3)), 1, type, 0, 0, MPI_COMM_SELF, request)
      call MPI_Type_free(type)
      call MPI_Send(packed, size(packed), MPI_INTEGER, 0, 0, MPI_COMM_SELF)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      expected = reshape([(merge(each, -1, any(packed == each)), each = 1, size(a))], shape(a))
      call check(all(b == expected), 'a receive fills those elements, and no others')
    end do
  end subroutine

  subroutine no_copy
    complex, asynchronous :: from(8), to(8)
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: statuses(2)
    integer :: round, n
    to = 0
    call MPI_Recv_init(to(8:1:-2), 8, MPI_REAL, 0, 0, MPI_COMM_SELF, requests(1))
    call MPI_Send_init(from(1:8:3), 5_MPI_COUNT_KIND, MPI_REAL, 0, 0, MPI_COMM_SELF, requests(2))
    do round = 1, 2
      from = cmplx(round, 10 * round)
      call MPI_Startall(2, requests)
      call MPI_Waitall(2, requests, statuses)
      call MPI_Get_count(statuses(1), MPI_REAL, n)
      call check(n == 5 .and. all(nint(real(to)) == [0, 0, 0, 1, 0, 1, 0, 1] * round) .and. &
                 all(nint(aimag(to)) == [0, 0, 0, 0, 0, 10, 0, 10] * round), &
                 'a persistent request uses the array itself, and may end within an element')
    end do
  end subroutine

  subroutine collectives
    integer, asynchronous :: mine(6), table(3, 2 * ranks)
    integer :: i, round, ones(ranks), even(ranks), odd(ranks)
    type(MPI_Request) :: requests(2)
    mine = [(10 * i + rank, i = 1, 6)]
    table = -1
    call MPI_Allgather(mine(2:6:4), 2, MPI_INTEGER, table(2, :), 2, MPI_INTEGER, comm)
    call check(all(table(2, :) == [(20 + i, 60 + i, i = 0, ranks - 1)]) .and. all(table(1:3:2, :) == -1), &
               'a gather fills a row')

    ones = 1
    even = [(2 * i, i = 0, ranks - 1)]
    odd = even + 1
    table = -1
    call MPI_Iallgatherv(mine(1), 1, MPI_INTEGER, table(3, :), ones, even, MPI_INTEGER, comm, requests(1))
    call MPI_Iallgatherv(mine(2), 1, MPI_INTEGER, table(3, :), ones, odd, MPI_INTEGER, comm, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(table(3, :) == [(10 + i, 20 + i, i = 0, ranks - 1)]), &
               'two collectives fill different parts of one section')

    call MPI_Allreduce_init(mine(1:6:5), table(1, 2:1:-1), 2, MPI_INTEGER, MPI_SUM, comm, MPI_INFO_NULL, &
                            requests(1))
    do round = 1, 2
      mine = [(round * i, i = 1, 6)]
      call MPI_Start(requests(1))
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
      call check(all(table(1, 1:2) == [6, 1] * round * ranks), 'a persistent reduction reads at each start')
    end do
    table = 0
    call MPI_Request_free(requests(1))
    call check(all(table == 0), 'freeing it writes nothing')
    call MPI_Allreduce(MPI_IN_PLACE, mine(1:6:2), 3, MPI_INTEGER, MPI_SUM, comm)
    call check(all(mine == [2 * ranks, 4, 6 * ranks, 8, 10 * ranks, 12]), 'a reduction works in place')
  end subroutine

  subroutine unallocated
    integer, allocatable :: sums(:, :)
    integer :: sum(1)
    if (rank == 0) allocate(sums(1, 1))
    call MPI_Reduce(1, sums, 1, MPI_INTEGER, MPI_SUM, 0, comm)
    if (rank == 0) sum = sums(1, 1)
    call MPI_Bcast(sum, 1, MPI_INTEGER, 0, comm)
    call check(sum(1) == ranks, 'a buffer that is ignored need not be allocated')
  end subroutine

  subroutine windows_and_files
    integer, asynchronous :: shared(3), local(2, 3)
    type(MPI_Win) :: win
    type(MPI_File) :: file
    type(MPI_Request) :: request
    shared = 0
    local = reshape([1, -1, 2, -1, 3, -1], [2, 3])
    call MPI_Win_create(shared, 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, comm, win)
    call MPI_Win_fence(0, win)
    call MPI_Accumulate(local(1, :), 3, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, 3, MPI_INTEGER, MPI_SUM, win)
    call MPI_Win_fence(0, win)
    call MPI_Get(local(2, :), 3, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, 3, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    call MPI_Win_free(win)
    call check(all(local(2, :) == [1, 2, 3] * ranks), 'one-sided calls take sections')

    call MPI_File_open(comm, 'rows', MPI_MODE_RDWR + MPI_MODE_CREATE + MPI_MODE_DELETE_ON_CLOSE, &
                       MPI_INFO_NULL, file)
    call MPI_File_set_view(file, 12_MPI_OFFSET_KIND * rank, MPI_INTEGER, MPI_INTEGER, 'external32', MPI_INFO_NULL)
    call MPI_File_write_all(file, local(1, :), 3, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_iread_at(file, 0_MPI_OFFSET_KIND, local(2, 3:1:-1), 3, MPI_INTEGER, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_File_close(file)
    call check(all(local(2, :) == [3, 2, 1]), 'files take sections')
  end subroutine

  subroutine refusals
    character(MPI_MAX_ERROR_STRING) :: text
    integer :: a(6), code, e, n
    type(MPI_Win) :: win
    a = 0
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN)
    call MPI_Recv(a(1:6:2), 4, MPI_INTEGER, rank, 0, comm, MPI_STATUS_IGNORE, code)
    call MPI_Error_string(code, text, n)
    call check(code == MPI_ERR_COUNT .and. index(text, 'outside the array section buf') /= 0, &
               'a count beyond the section is an error of the communicator')
    call MPI_Send(a(1:6:2), 1, MPI_DATATYPE_NULL, rank, 0, comm, code)
    call check(code == MPI_ERR_TYPE, 'a bad type is still an error of the call')
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    call MPI_Win_create(a(1:6:2), 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, comm, win, e)
    call check(e == MPI_ERR_BUFFER, 'a window needs contiguous memory')
  end subroutine
end program
