#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

struct errors_returned : fresh_comm {
  errors_returned() {
    for (MPI_Comm each : {comm, MPI_COMM_SELF}) MPI_Comm_set_errhandler(each, MPI_ERRORS_RETURN);
  }
  errors_returned(const errors_returned&) = delete;
  errors_returned& operator=(const errors_returned&) = delete;
  ~errors_returned() { MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL); }

  int value = 0;
  MPI_Request request = MPI_REQUEST_NULL;
};

TEST_CASE_METHOD(errors_returned, "a bad argument gets its class, and a message that names it") {
  expect_error(MPI_Send(&value, 1, MPI_INT, size, 0, comm), MPI_ERR_RANK,
               "MPI_Send: dest is " + std::to_string(size));
  expect_error(MPI_Isend(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request), MPI_ERR_RANK,
               "MPI_Isend: dest is -1");
  expect_error(MPI_Irecv(&value, 1, MPI_INT, -7, 0, comm, &request), MPI_ERR_RANK,
               "MPI_Irecv: source is -7");
  expect_error(MPI_Ssend(&value, 1, MPI_INT, 0, MPI_ANY_TAG, comm), MPI_ERR_TAG,
               "MPI_Ssend: tag is -2");
  expect_error(MPI_Probe(0, -9, comm, MPI_STATUS_IGNORE), MPI_ERR_TAG, "MPI_Probe: tag is -9");
  expect_error(MPI_Send(&value, -1, MPI_INT, 0, 0, comm), MPI_ERR_COUNT, "MPI_Send: count is -1");
  expect_error(MPI_Send_c(&value, INT64_MAX, MPI_INT, 0, 0, comm), MPI_ERR_COUNT,
               "MPI_Send_c: count is");
  expect_error(MPI_Send(nullptr, 1, MPI_INT, 0, 0, comm), MPI_ERR_BUFFER, "buf is a null pointer");
  expect_error(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, comm), MPI_ERR_TYPE,
               "datatype is MPI_DATATYPE_NULL");
  CHECK(MPI_Bcast(nullptr, 0, MPI_DATATYPE_NULL, 0, comm) == MPI_SUCCESS);
  expect_error(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM, "MPI_Barrier: comm is MPI_COMM_NULL");
  expect_error(MPI_Barrier(MPI_Comm{}), MPI_ERR_COMM, "never a valid handle");
  expect_error(MPI_Isend(&value, 1, MPI_INT, 0, 0, comm, nullptr), MPI_ERR_ARG,
               "request is a null pointer");
  expect_error(MPI_Bcast(&value, 1, MPI_INT, size, comm), MPI_ERR_ROOT, "MPI_Bcast: root is");
  expect_error(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_FLOAT, MPI_BOR, comm), MPI_ERR_OP,
               "not defined on MPI_FLOAT");
  expect_error(MPI_Allreduce(&value, &value, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER,
               "MPI_IN_PLACE");
  expect_error(MPI_Bsend(&value, 1, MPI_INT, 0, 0, comm), MPI_ERR_BUFFER, "no buffer is attached");
  MPI_Comm_attach_buffer(comm, &value, 3);
  expect_error(MPI_Bsend(&rank, 1, MPI_INT, 0, 0, comm), MPI_ERR_BUFFER, "has no room");
  CHECK(request == MPI_REQUEST_NULL);
}

TEST_CASE_METHOD(errors_returned, "an info object refuses what it could not give back") {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  std::string key(255, 'k'); // The limit in both ABIs.
  const std::string longest(MPI_MAX_INFO_VAL, 'v');
  CHECK(MPI_Info_set(info, key.c_str(), longest.c_str()) == MPI_SUCCESS);
  expect_error(MPI_Info_set(info, (key + "k").c_str(), ""), MPI_ERR_INFO_KEY,
               "key has 256 characters");
  expect_error(MPI_Info_set(info, "", ""), MPI_ERR_INFO_KEY, "key is empty");
  expect_error(MPI_Info_set(info, "k", (longest + "v").c_str()), MPI_ERR_INFO_VALUE,
               "value has 1025");
  expect_error(MPI_Info_delete(info, "k"), MPI_ERR_INFO_NOKEY, "key is \"k\"");
  expect_error(MPI_Info_get_nthkey(info, 1, key.data()), MPI_ERR_ARG, "n is 1");
  expect_error(MPI_Info_set(MPI_INFO_ENV, "k", "v"), MPI_ERR_INFO, "cannot be changed");
  expect_error(MPI_Info_get_nkeys(MPI_INFO_NULL, &value), MPI_ERR_INFO, "info is MPI_INFO_NULL");
  MPI_Info stale = info;
  MPI_Info_free(&info);
  expect_error(MPI_Info_free(&stale), MPI_ERR_INFO, "info has been freed");
}

TEST_CASE_METHOD(errors_returned, "a datatype that makes no sense is refused with its cause") {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const std::array mixed{1, -1};
  const std::array two{2, 2};
  const std::array blocks{+MPI_DISTRIBUTE_BLOCK, +MPI_DISTRIBUTE_BLOCK};
  const std::array five{5, 5};
  expect_error(MPI_Type_indexed(2, mixed.data(), two.data(), MPI_INT, &type), MPI_ERR_ARG,
               "blocklengths[1] is -1");
  expect_error(MPI_Type_indexed(2, two.data(), nullptr, MPI_INT, &type), MPI_ERR_ARG,
               "displacements is a null pointer");
  expect_error(MPI_Type_vector_c(3, 1, INT64_MAX / 4, MPI_INT, &type), MPI_ERR_VALUE_TOO_LARGE,
               "2^63");
  expect_error(MPI_Type_create_subarray(1, two.data(), two.data(), mixed.data(), MPI_ORDER_C,
                                        MPI_INT, &type),
               MPI_ERR_ARG, "sizes[0] is only 2");
  const auto darray = [&](int processes) {
    return MPI_Type_create_darray(processes, 0, 2, five.data(), blocks.data(), two.data(),
                                  two.data(), MPI_ORDER_C, MPI_INT, &type);
  };
  expect_error(darray(3), MPI_ERR_ARG, "not the product of psizes");
  expect_error(darray(4), MPI_ERR_ARG, "dargs[1] is 2, but must be at least 3");
  expect_error(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG, "p is 34");
  MPI_Aint bytes = 0;
  expect_error(MPI_Pack_external_size("native", 1, MPI_INT, &bytes), MPI_ERR_UNSUPPORTED_DATAREP,
               "native");
  CHECK(type == MPI_DATATYPE_NULL);

  MPI_Type_create_f90_integer(3, &type);
  expect_error(MPI_Type_free(&type), MPI_ERR_TYPE, "predefined");
  MPI_Type_contiguous_c(1, MPI_INT, &type);
  expect_error(MPI_Type_get_envelope(type, &value, &value, &value, &value), MPI_ERR_TYPE,
               "large counts");
  MPI_Type_free(&type);
}

TEST_CASE_METHOD(errors_returned, "a freed handle is caught, even once its slot is in use again") {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(1, MPI_INT, &type);
  expect_error(MPI_Send(&value, 1, type, 0, 0, comm), MPI_ERR_TYPE, "has not been committed");
  MPI_Datatype stale_type = type;
  MPI_Type_free(&type);
  MPI_Type_contiguous(1, MPI_INT, &type);
  expect_error(MPI_Type_commit(&stale_type), MPI_ERR_TYPE,
               "MPI_Type_commit: datatype has been freed");
  MPI_Type_free(&type);

  MPI_Comm stale_comm = fresh_comm().comm;
  const fresh_comm successor;
  expect_error(MPI_Comm_rank(stale_comm, &value), MPI_ERR_COMM, "comm has been freed");

  MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &request);
  expect_error(MPI_Start(&request), MPI_ERR_REQUEST, "not persistent");
  std::array<MPI_Request, 2> stale{MPI_REQUEST_NULL, request};
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect_error(MPI_Waitall(2, stale.data(), MPI_STATUSES_IGNORE), MPI_ERR_REQUEST,
               "array_of_requests[1] has been freed");
}

TEST_CASE_METHOD(errors_returned, "a truncated receive is an error, and stays within its buffer") {
  const int count = GENERATE(4, 10'000, 200'000);
  const std::vector<int> data = series(count, 0);
  std::vector<int> expected = series(count / 2, 0);
  expected.resize(data.size(), -1);
  std::vector<int> into = blank(count);
  std::array<MPI_Request, 2> requests{};
  std::array<MPI_Status, 2> statuses{};
  MPI_Isend(data.data(), count, MPI_INT, next, 0, comm, requests.data());
  MPI_Irecv(into.data(), count / 2, MPI_INT, previous, 0, comm, &requests[1]);
  expect_error(MPI_Waitall(2, requests.data(), statuses.data()), MPI_ERR_IN_STATUS,
               "does not fit a buffer");
  CHECK((statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR == MPI_ERR_TRUNCATE));
  CHECK((into == expected));

  MPI_Isend(data.data(), count, MPI_INT, next, 0, comm, &request);
  MPI_Barrier(comm);
  expect_error(MPI_Recv(into.data(), count / 2, MPI_INT, previous, 0, comm, MPI_STATUS_IGNORE),
               MPI_ERR_TRUNCATE, "MPI_Recv: a message of");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK((into == expected));
}

std::vector<std::pair<MPI_Comm, int>> calls;

void record_call(MPI_Comm* where, int* code, ...) {
  calls.emplace_back(*where, *code);
}

MPI_TEST("a user's handler is inherited, and outlives its handle") {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(record_call, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler original = handler;
  MPI_Errhandler_free(&handler);
  MPI_Comm child = MPI_COMM_NULL;
  MPI_Comm_dup(comm, &child);
  CHECK(MPI_Send(nullptr, 0, MPI_INT, -9, 0, child) == MPI_ERR_RANK);
  MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER);
  CHECK(calls == decltype(calls){{child, MPI_ERR_RANK}, {comm, MPI_ERR_OTHER}});
  MPI_Comm_get_errhandler(child, &handler);
  CHECK(handler == original);
  MPI_Errhandler_free(&handler);
  MPI_Comm_free(&child);
}

void throw_code(MPI_Comm* /*comm*/, int* code, ...) {
  throw std::runtime_error(std::to_string(*code));
}

MPI_TEST("an exception that a handler throws leaves through the call that failed") {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(throw_code, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
  CHECK_THROWS_WITH(MPI_Send(&rank, 1, MPI_INT, size, 0, comm), std::to_string(MPI_ERR_RANK));
  CHECK_THROWS_WITH(MPI_Comm_call_errhandler(comm, MPI_ERR_IO), std::to_string(MPI_ERR_IO));
  CHECK(MPI_Barrier(comm) == MPI_SUCCESS);
}

} // namespace
} // namespace herald::test
