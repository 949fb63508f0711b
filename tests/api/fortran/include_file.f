! mpif.h, as an old program in fixed form uses it. This runs on every ABI.
      program old
      implicit none
      include 'mpif.h'
      integer e, rank, ranks, n, i, key, copy, op, type, value
      integer status(MPI_STATUS_SIZE), lengths(3), places(3), types(3)
      integer deleted
      common /counts/ deleted
      double precision pair(2), grid(2,3), start
      complex z
      logical flag
      character*8 word
      character*(MPI_MAX_LIBRARY_VERSION_STRING) version
      external add_state, count_deletion, join_digits

      call MPI_INIT(e)
      start = MPI_WTIME()
      call MPI_COMM_RANK(MPI_COMM_WORLD, rank, e)
      call MPI_COMM_SIZE(MPI_COMM_WORLD, ranks, e)
      call MPI_GET_LIBRARY_VERSION(version, n, e)
      call check(version(1:6) .eq. 'Herald' .and.
     &  version(n+1:) .eq. ' ', 'a text is padded with blanks')

      word = merge('from 0', 'others', rank .eq. 0)
      grid = rank
      flag = rank .eq. 0
      z = cmplx(1, rank)
      call MPI_BCAST(word, 8, MPI_CHARACTER, 0, MPI_COMM_WORLD, e)
      call MPI_BCAST(grid(1,2), 2, MPI_DOUBLE_PRECISION, 0,
     &  MPI_COMM_WORLD, e)
      call check(word .eq. 'from 0' .and.
     &  nint(sum(grid)) .eq. 4 * rank, 'a buffer has any type and rank')
      call MPI_ALLREDUCE(MPI_IN_PLACE, flag, 1, MPI_LOGICAL, MPI_LOR,
     &  MPI_COMM_WORLD, e)
      call MPI_ALLREDUCE(MPI_IN_PLACE, z, 1, MPI_COMPLEX, MPI_SUM,
     &  MPI_COMM_WORLD, e)
      pair = (/ dble(-rank), dble(rank + 7) /)
      call MPI_ALLREDUCE(MPI_IN_PLACE, pair, 1, MPI_2DOUBLE_PRECISION,
     &  MPI_MAXLOC, MPI_COMM_WORLD, e)
      call check(flag .and. nint(real(z)) .eq. ranks .and.
     &  nint(pair(2)) .eq. 7, 'Fortran''s types are reduced in place')

      call MPI_SENDRECV(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), 5,
     &  value, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG,
     &  MPI_COMM_WORLD, status, e)
      call MPI_GET_COUNT(status, MPI_BYTE, n, e)
      call check(status(MPI_SOURCE) .eq. value .and. n .eq. 4 .and.
     &  status(MPI_TAG) .eq. 5, 'a status is an array')
      call MPI_RECV(value, 1, MPI_INTEGER, MPI_PROC_NULL, 0,
     &  MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
      call check(all(MPI_STATUS_IGNORE .eq. 0),
     &  'a status that is ignored is not written')

      call MPI_OP_CREATE(join_digits, .false., op, e)
      call MPI_ALLREDUCE(rank + 1, value, 1, MPI_INTEGER, op,
     &  MPI_COMM_WORLD, e)
      call MPI_OP_FREE(op, e)
      n = 0
      do i = 1, ranks
        n = 10 * n + i
      end do
      call check(value .eq. n .and. op .eq. MPI_OP_NULL,
     &  'an operator that does not commute keeps the order')

      deleted = 0
      call MPI_KEYVAL_CREATE(add_state, count_deletion, key, 3, e)
      call MPI_ATTR_PUT(MPI_COMM_WORLD, key, -10, e)
      call MPI_COMM_DUP(MPI_COMM_WORLD, copy, e)
      call MPI_ATTR_GET(copy, key, value, flag, e)
      call MPI_COMM_FREE(copy, e)
      call check(flag .and. value .eq. -7 .and. deleted .eq. -7,
     &  'MPI-1''s attributes are default integers')
      call MPI_ATTR_GET(MPI_COMM_WORLD, MPI_IO, value, flag, e)
      call check(flag .and. value .eq. MPI_ANY_SOURCE,
     &  'a predefined attribute is its value')

      lengths = 1
      call MPI_ADDRESS(grid(1,1), n, e)
      call MPI_ADDRESS(grid(2,2), places(2), e)
      places = (/ -8, places(2) - n, 48 /)
      types = (/ MPI_LB, MPI_DOUBLE_PRECISION, MPI_UB /)
      call MPI_TYPE_STRUCT(3, lengths, places, types, type, e)
      call MPI_TYPE_EXTENT(type, n, e)
      call MPI_TYPE_UB(type, i, e)
      call check(places(2) .eq. 24 .and. n .eq. 56 .and. i .eq. 48,
     &  'what MPI 3.0 removed still works')

      call check(MPI_WTIME() .ge. start .and. MPI_WTICK() .gt. 0,
     &  'the clock runs')
      call MPI_FINALIZE(e)
      if (rank .eq. 0) print '(a)', 'passed'
      end

      subroutine join_digits(in, inout, n, type)
      implicit none
      include 'mpif.h'
      integer n, type, in(n), inout(n)
      call check(type .eq. MPI_INTEGER, 'an operator gets the type')
      inout = in * 10 ** (1 + int(log10(real(inout)))) + inout
      end

      subroutine add_state(comm, key, state, in, out, flag, e)
      implicit none
      include 'mpif.h'
      integer comm, key, state, in, out, e
      logical flag
      flag = comm .eq. MPI_COMM_WORLD .and. key .ne. MPI_KEYVAL_INVALID
      out = in + state
      e = MPI_SUCCESS
      end

      subroutine count_deletion(comm, key, value, state, e)
      implicit none
      integer comm, key, value, state, e, deleted
      common /counts/ deleted
      if (state .eq. 3 .and. comm .ne. key) deleted = value
      e = 0
      end
