! `use mpi_f08`, and what passes between it and languages.c. This runs on every ABI.
module procedures
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none

  interface
    integer(c_int) function make_key() bind(c)
      import
    end function
    subroutine set_pointer(comm, key, value) bind(c)
      import
      integer(c_int), value :: comm, key
      type(c_ptr), value :: value
    end subroutine
    integer(c_intptr_t) function integer_behind(comm, key) bind(c)
      import
      integer(c_int), value :: comm, key
    end function
    integer(c_int) function tag_or_ignored(status) bind(c)
      import
      type(MPI_Status) :: status
    end function
  end interface

contains

  subroutine add(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer :: len
    type(MPI_Datatype) :: datatype
    real, pointer :: from(:), to(:)
    call c_f_pointer(invec, from, [len])
    call c_f_pointer(inoutvec, to, [len])
    if (datatype == MPI_REAL) to = to + from
  end subroutine

  subroutine double(oldtype, type_keyval, extra_state, attribute_val_in, attribute_val_out, flag, ierror)
    type(MPI_Datatype) :: oldtype
    integer :: type_keyval, ierror
    integer(MPI_ADDRESS_KIND) :: extra_state, attribute_val_in, attribute_val_out
    logical :: flag
    attribute_val_out = extra_state * attribute_val_in
    flag = oldtype /= MPI_DATATYPE_NULL .and. type_keyval /= MPI_KEYVAL_INVALID
    ierror = MPI_SUCCESS
  end subroutine

  integer function bytes_of(anything)
    class(*) :: anything
    bytes_of = storage_size(anything) / 8
  end function
end module

program with_f08
  use procedures
  implicit none
  integer(MPI_ADDRESS_KIND), parameter :: large = 2_MPI_ADDRESS_KIND**40 + 5
  integer :: rank, ranks, provided

  call MPI_Init_thread(MPI_THREAD_SERIALIZED, provided)
  call check(provided >= MPI_THREAD_SERIALIZED, 'the level is granted')
  call MPI_Comm_rank(rank=rank, comm=MPI_COMM_WORLD)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call handles_and_statuses
  call memory
  call callbacks
  call across_languages
  call MPI_Finalize()
  if (rank == 0) print '(a)', 'passed'

contains

  subroutine handles_and_statuses
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: statuses(2)
    type(MPI_Datatype) :: types(ranks)
    integer, asynchronous :: got
    integer :: i, e, all_ranks(ranks)
    call MPI_Irecv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, requests(1))
    call MPI_Isend(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), 8, MPI_COMM_WORLD, requests(2), e)
    call MPI_Waitall(2, array_of_statuses=statuses, array_of_requests=requests)
    call check(e == MPI_SUCCESS .and. all(requests == MPI_REQUEST_NULL) .and. &
               statuses(1)%MPI_SOURCE == got, 'handles compare, and a status has fields')
    call check(tag_or_ignored(statuses(1)) == 8 .and. tag_or_ignored(MPI_STATUS_IGNORE) == -1, &
               'C reads a status, and knows the one that is ignored')
    call check(bytes_of(MPI_COMM_WORLD) == 4, 'a handle can be passed as any type')
    types = MPI_INTEGER
    all_ranks = rank
    call MPI_Alltoallw(MPI_IN_PLACE, [0], [0], [MPI_DATATYPE_NULL], all_ranks, [(1, i = 1, ranks)], &
                       [(4 * i, i = 0, ranks - 1)], types, MPI_COMM_WORLD)
    call check(all(all_ranks == [(i, i = 0, ranks - 1)]), 'arrays of handles are converted')
  end subroutine

  subroutine memory
    type(c_ptr) :: address, detached
    character, pointer :: room(:)
    integer :: bytes
    call MPI_Alloc_mem(1000_MPI_ADDRESS_KIND, MPI_INFO_NULL, address)
    call c_f_pointer(address, room, [1000])
    call MPI_Buffer_attach(room, 1000)
    call MPI_Buffer_detach(detached, bytes)
    call check(c_associated(address, detached) .and. bytes == 1000, 'a buffer''s address comes back')
    call MPI_Free_mem(room)
    call MPI_Sizeof((1d0, 1d0), bytes)
    call check(bytes == 16, 'a size follows the type')
  end subroutine

  subroutine callbacks
    type(MPI_Op) :: op
    type(MPI_Datatype) :: first, second
    integer(MPI_ADDRESS_KIND) :: value
    integer :: doubled, kept, dropped
    real :: x(2)
    logical :: flag
    call MPI_Op_create(add, .true., op)
    call MPI_Allreduce([1., 2.], x, 2, MPI_REAL, op, MPI_COMM_WORLD)
    call check(all(nint(x) == [1, 2] * ranks), 'an operator gets pointers')
    call MPI_Type_create_keyval(double, MPI_TYPE_NULL_DELETE_FN, doubled, 2_MPI_ADDRESS_KIND)
    call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, kept, large)
    call MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, dropped, large)
    call MPI_Type_contiguous(2, MPI_REAL, first)
    call MPI_Type_set_attr(first, doubled, large)
    call MPI_Type_set_attr(first, kept, -large)
    call MPI_Type_set_attr(first, dropped, large)
    call MPI_Type_dup(first, second)
    call MPI_Type_get_attr(second, doubled, value, flag)
    call check(flag .and. value == 2 * large, 'an attribute is as wide as an address')
    call MPI_Type_get_attr(second, kept, value, flag)
    call check(flag .and. value == -large, 'the predefined procedure copies')
    call MPI_Type_get_attr(second, dropped, value, flag)
    call check(.not. flag, 'the null procedure does not')
  end subroutine

  subroutine across_languages
    type(MPI_Comm) :: first, second
    integer(MPI_ADDRESS_KIND), target :: in_c
    integer(MPI_ADDRESS_KIND) :: value
    integer :: c_key, fortran_key
    logical :: flag
    in_c = 77
    c_key = make_key()
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, fortran_key, large)
    call MPI_Comm_dup(MPI_COMM_SELF, first)
    call MPI_Comm_set_attr(first, c_key, large)
    call set_pointer(first%MPI_VAL, fortran_key, c_loc(in_c))
    call MPI_Comm_dup(first, second)
    call MPI_Comm_free(first)
    call MPI_Comm_get_attr(second, c_key, value, flag)
    call check(value == large .and. integer_behind(second%MPI_VAL, c_key) == large, &
               'C gets the address of what Fortran has set, and copies it whole')
    call MPI_Comm_get_attr(second, fortran_key, value, flag)
    call check(value == transfer(c_loc(in_c), value) .and. &
               integer_behind(second%MPI_VAL, fortran_key) == 77, &
               'Fortran gets the address that C has set, and copies it whole')
  end subroutine
end program
