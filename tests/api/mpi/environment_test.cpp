// What a program adds to MPI, and asks of it: errors, requests, conversions and info.

#include <thread>

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

struct self_returns_errors : fresh_comm {
  self_returns_errors() { MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN); }
  self_returns_errors(const self_returns_errors&) = delete;
  self_returns_errors& operator=(const self_returns_errors&) = delete;
  ~self_returns_errors() { MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL); }

  static int class_of(int code) {
    MPI_Error_class(code, &code);
    return code;
  }

  static std::string words_for(int code) {
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    MPI_Error_string(code, text.data(), &code);
    return text.data();
  }

  static int last_class() {
    int* value = nullptr;
    int found = 0;
    MPI_Comm_get_attr(world, MPI_LASTUSEDCODE, static_cast<void*>(&value), &found);
    return *value;
  }
};

TEST_CASE_METHOD(self_returns_errors,
                 "a program's errors go in the reverse order of their making") {
  const int before = last_class();
  int added = 0, code = 0, standard = 0;
  MPI_Add_error_class(&added);
  MPI_Add_error_code(added, &code);
  MPI_Add_error_code(MPI_ERR_IO, &standard);
  CHECK((added > before && last_class() == added));
  CHECK((class_of(added) == added && class_of(code) == added && class_of(standard) == MPI_ERR_IO));
  CHECK(words_for(code).empty());
  MPI_Add_error_string(code, "first");
  MPI_Add_error_string(code, "second");
  CHECK(words_for(code) == "second");

  CHECK(MPI_Add_error_string(MPI_ERR_IO, "mine") == MPI_ERR_ARG);
  CHECK(MPI_Add_error_code(code, &standard) == MPI_ERR_ARG);
  CHECK(MPI_Remove_error_class(added) == MPI_ERR_ARG);
  CHECK(MPI_Remove_error_code(code) == MPI_ERR_ARG);
  CHECK(MPI_Remove_error_string(code) == MPI_SUCCESS);
  CHECK(MPI_Remove_error_string(code) == MPI_ERR_ARG);
  CHECK(MPI_Remove_error_code(code) == MPI_SUCCESS);
  CHECK(MPI_Remove_error_code(added) == MPI_ERR_ARG);
  CHECK(MPI_Remove_error_class(added) == MPI_SUCCESS);
  CHECK(MPI_Remove_error_code(standard) == MPI_SUCCESS);
  CHECK(MPI_Error_class(code, &code) == MPI_ERR_ARG);
  CHECK(last_class() == before);
}

/// A generalised request that notes its callbacks: q, f, and c or C for one that is complete.
struct own_request {
  own_request() {
    const auto query = [](void* state, MPI_Status* status) {
      status->MPI_TAG = 9;
      return of(state).note('q', of(state).query_result);
    };
    const auto free = [](void* state) { return of(state).note('f', of(state).free_result); };
    const auto cancel = [](void* state, int complete) {
      return of(state).note(complete != 0 ? 'C' : 'c', MPI_SUCCESS);
    };
    MPI_Grequest_start(query, free, cancel, this, &handle);
    copy = handle;
  }

  static own_request& of(void* state) { return *static_cast<own_request*>(state); }
  int note(char call, int result) {
    calls += call;
    return result;
  }

  MPI_Request handle = MPI_REQUEST_NULL;
  MPI_Request copy = MPI_REQUEST_NULL;
  std::string calls;
  int query_result = MPI_SUCCESS;
  int free_result = MPI_SUCCESS;
};

TEST_CASE_METHOD(self_returns_errors, "a generalised request is over as soon as the program says") {
  own_request work;
  int over = 1;
  MPI_Status status{};
  MPI_Test(&work.handle, &over, &status);
  CHECK(over == 0);
  MPI_Cancel(&work.handle);
  MPI_Grequest_complete(work.handle);
  MPI_Request_get_status(work.handle, &over, MPI_STATUS_IGNORE);
  CHECK(over == 1);
  CHECK(MPI_Grequest_complete(work.handle) == MPI_ERR_REQUEST);
  MPI_Cancel(&work.handle);
  MPI_Wait(&work.handle, &status);
  CHECK((work.calls == "cqCqf" && status.MPI_TAG == 9 && work.handle == MPI_REQUEST_NULL));

  own_request awaited;
  const std::jthread other([&] { MPI_Grequest_complete(awaited.copy); });
  MPI_Wait(&awaited.handle, MPI_STATUS_IGNORE);
  CHECK(awaited.calls == "qf");
}

TEST_CASE_METHOD(self_returns_errors, "a generalised request is freed by the later of two calls") {
  own_request early, late;
  early.free_result = late.free_result = MPI_ERR_IO;
  CHECK(MPI_Request_free(&early.handle) == MPI_SUCCESS);
  MPI_Grequest_complete(late.handle);
  CHECK((early.calls + late.calls).empty());
  CHECK(MPI_Grequest_complete(early.copy) == MPI_ERR_IO);
  CHECK(MPI_Request_free(&late.handle) == MPI_ERR_IO);
  CHECK((early.calls == "f" && late.calls == "f" && late.handle == MPI_REQUEST_NULL));
}

TEST_CASE_METHOD(self_returns_errors, "a callback may fail with any code") {
  own_request one, two;
  one.query_result = -77;
  two.free_result = MPI_ERR_IO;
  std::array handles{one.handle, two.handle};
  for (MPI_Request each : handles) MPI_Grequest_complete(each);
  std::array<MPI_Status, 2> statuses{};
  CHECK(MPI_Waitall(2, handles.data(), statuses.data()) == MPI_ERR_IN_STATUS);
  CHECK((statuses[0].MPI_ERROR == -77 && statuses[1].MPI_ERROR == MPI_ERR_IO));
  CHECK(class_of(-77) == MPI_ERR_UNKNOWN);
  CHECK_THAT(words_for(-77), Catch::Contains("query_fn returned -77"));
  CHECK(one.calls == "qf");
}

MPI_TEST("handles and statuses come back from their Fortran forms") {
  CHECK(MPI_Comm_f2c(MPI_Comm_c2f(comm)) == comm);
  CHECK(PMPI_Type_f2c(PMPI_Type_c2f(MPI_INT)) == MPI_INT);
  std::vector<int> data = blank(3);
  MPI_Status status{}, back{};
  MPI_Sendrecv_replace(data.data(), 3, MPI_INT, next, 4, previous, 4, comm, &status);
  std::array<MPI_Fint, MPI_F_STATUS_SIZE> numbers{};
  MPI_Status_c2f(&status, numbers.data());
  CHECK((numbers[MPI_F_SOURCE] == previous && numbers[MPI_F_TAG] == 4));
  MPI_Status_f2c(numbers.data(), &back);
  CHECK(count_in(back) == 3);
  CHECK(MPI_Status_c2f(MPI_STATUS_IGNORE, numbers.data()) == MPI_ERR_ARG);
}

TEST_CASE_METHOD(self_returns_errors, "info describes the job, the hardware and the ABI") {
  const auto answer = [](MPI_Info info, const char* key) {
    std::array<char, 32> text{};
    int found = 0;
    MPI_Info_get(info, key, text.size() - 1, text.data(), &found);
    if (info != MPI_INFO_ENV) MPI_Info_free(&info);
    return std::string(text.data());
  };
  CHECK(answer(MPI_INFO_ENV, "maxprocs") == std::to_string(size));
  MPI_Info info = MPI_INFO_NULL;
  MPI_Get_hw_resource_info(&info);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Info_set(info, "mpi_hw_resource_type", "hwloc://PU");
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_HW_GUIDED, 0, info, &part);
  CHECK(answer(info, "hwloc://PU") == (part != MPI_COMM_NULL ? "true" : "false"));
  if (part != MPI_COMM_NULL) MPI_Comm_free(&part);
  MPI_Abi_get_info(&info);
  CHECK(answer(info, "mpi_count_size") == "8");
  MPI_Abi_get_fortran_info(&info);
  CHECK(MPI_Abi_set_fortran_info(info) == MPI_ERR_ABI);
  int bytes = 0, yes = -1, no = -1, is_set = 0;
  MPI_Type_size(MPI_LOGICAL, &bytes);
  CHECK(answer(info, "mpi_logical_size") == std::to_string(bytes));
  MPI_Abi_get_fortran_booleans(bytes, &yes, &no, &is_set);
  CHECK((yes == 1 && no == 0 && is_set == 1));
  CHECK(MPI_Abi_get_fortran_booleans(3, &yes, &no, &is_set) == MPI_ERR_ARG);
}

MPI_TEST("the functions that MPI 3.0 removed still work", "[environment]") {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Errhandler_set(comm, MPI_ERRORS_RETURN);
  MPI_Errhandler_get(comm, &handler);
  CHECK(handler == MPI_ERRORS_RETURN);
  MPI_Datatype backwards = MPI_DATATYPE_NULL;
  MPI_Type_hvector(3, 1, -16, MPI_INT, &backwards);
  std::array<MPI_Aint, 3> bounds{};
  MPI_Type_lb(backwards, &bounds[0]);
  MPI_Type_ub(backwards, &bounds[1]);
  MPI_Type_extent(backwards, &bounds[2]);
  CHECK(bounds == std::array<MPI_Aint, 3>{-32, 4, 36});
  MPI_Type_free(&backwards);
}

} // namespace
} // namespace herald::test
