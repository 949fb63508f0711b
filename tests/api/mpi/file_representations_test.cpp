// Data representations: external32 and users' own.

#include <cstring>

#include "tests/api/mpi/files.hpp"

namespace herald::test::file_tests {

FILE_TEST("external32 scales a view's portable types, and not those that count bytes") {
  MPI_Datatype every_other = MPI_DATATYPE_NULL, spaced = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 2, MPI_LONG, &every_other);
  MPI_Type_create_hvector(2, 1, 16, MPI_LONG, &spaced);
  MPI_Type_commit(&every_other);
  MPI_File_set_view(file, 0, MPI_LONG, every_other, "external32", MPI_INFO_NULL);
  MPI_Aint extent = 0;
  MPI_File_get_type_extent(file, spaced, &extent);
  CHECK(extent == 20);
  std::array<long, 4> values{1, -2, 3};
  if (rank == 0) MPI_File_write(file, values.data(), 3, MPI_LONG, &status);
  CHECK(raw() == std::string("\0\0\0\1\0\0\0\0\xff\xff\xff\xfe\0\0\0\3", 16));
  values.fill(9);
  MPI_File_read_at(file, 0, values.data(), 4, MPI_LONG, &status);
  CHECK((values == std::array<long, 4>{1, -2, 3, 9} && count_in(status, MPI_LONG) == 3));

  MPI_Type_free(&every_other);
  MPI_Type_free(&spaced);
  MPI_Datatype etype = MPI_DATATYPE_NULL;
  std::array<char, MPI_MAX_DATAREP_STRING> datarep{};
  MPI_File_get_view(file, &offset, &etype, &every_other, datarep.data());
  MPI_File_get_type_extent(file, every_other, &extent);
  CHECK(extent == 12);
  MPI_Type_free(&every_other);
}

FILE_TEST("records are converted whole though rounds cut through their fields") {
  struct record {
    long double value;
    int index;
    bool operator==(const record&) const = default;
  };
  constexpr int record_bytes = 20;
  hint("cb_buffer_size", "37");
  MPI_Datatype all = MPI_DATATYPE_NULL, share = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(4, MPI_LONG_DOUBLE_INT, &all);
  MPI_Type_vector(4, 1, size, MPI_LONG_DOUBLE_INT, &share);
  for (MPI_Datatype* each : {&all, &share}) MPI_Type_commit(each);
  MPI_File_set_view(file, MPI_Offset{rank} * record_bytes, MPI_LONG_DOUBLE_INT, share, "external32",
                    MPI_INFO_NULL);
  const std::array<record, 4> own{{{0.1L, rank}, {-2, 1}, {1e300L, 2}, {rank / 3.0L, 3}}};
  std::array<record, 4> seen{};
  MPI_File_write_at_all(file, 0, own.data(), 1, all, &status);
  std::string last(record_bytes, '?');
  MPI_Aint position = 0;
  MPI_Pack_external("external32", &own[3], 1, MPI_LONG_DOUBLE_INT, last.data(), record_bytes,
                    &position);
  CHECK(raw().substr(std::size_t{record_bytes} * unsigned(3 * size + rank), record_bytes) == last);
  MPI_File_read_at_all(file, 0, seen.data(), 1, all, &status);
  CHECK((seen == own));
  for (MPI_Datatype* each : {&all, &share}) MPI_Type_free(each);
}

FILE_TEST("a user's representation converts large accesses in parts, and may fail on one rank") {
  // An `int` takes three bytes, and must not be negative.
  const auto decode = [](void* user, MPI_Datatype, int count, void* in, MPI_Offset at, void*) {
    for (int i = 0; i < count; ++i)
      std::memcpy(&(static_cast<int*>(user)[at + i] = 0), static_cast<char*>(in) + 3L * i, 3);
    return int{MPI_SUCCESS};
  };
  const auto encode = [](void* user, MPI_Datatype, int count, void* out, MPI_Offset at, void*) {
    const int* first = static_cast<int*>(user) + at;
    for (int i = 0; i < count; ++i) std::memcpy(static_cast<char*>(out) + 3L * i, first + i, 3);
    return *first >= 0 ? int{MPI_SUCCESS} : int{MPI_ERR_OTHER};
  };
  const auto measure = [](MPI_Datatype, MPI_Aint* extent, void*) {
    *extent = 3;
    return int{MPI_SUCCESS};
  };
  CHECK(MPI_Register_datarep("24 bits", decode, encode, measure, nullptr) == MPI_SUCCESS);
  expect_error(MPI_Register_datarep("24 bits", decode, encode, measure, nullptr),
               MPI_ERR_DUP_DATAREP, "24 bits");
  set_view(MPI_INT, "24 bits");
  if (rank == 0) {
    constexpr int count = 400'000;
    numbers written = series(count, 0), seen = blank(count + 1);
    MPI_File_write_at(file, 0, written.data(), count, MPI_INT, &status);
    CHECK(std::filesystem::file_size(path) == 3UL * count);
    MPI_File_iread_at(file, 0, seen.data(), count + 1, MPI_INT, &request);
    MPI_Wait(&request, &status);
    written.push_back(-1);
    CHECK((seen == written && count_in(status) == count));
  }
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_vector(8, 1, size, MPI_INT, &strided);
  set_view(strided, "24 bits", 3L * rank);
  const numbers faulty = series(8, rank == size - 1 ? -1 : 0);
  expect_error(MPI_File_write_all(file, faulty.data(), 8, MPI_INT, &status), MPI_ERR_CONVERSION,
               "24 bits");
}

FILE_TEST("a user's representation may take large counts") {
  // An `int` is kept as a `short`, times the factor that was registered.
  const auto decode = [](void* user, MPI_Datatype, MPI_Count count, void* in, MPI_Offset at,
                         void* factor) {
    for (MPI_Count i = 0; i < count; ++i)
      static_cast<int*>(user)[at + i] = static_cast<short*>(in)[i] / *static_cast<int*>(factor);
    return int{MPI_SUCCESS};
  };
  const auto encode = [](void* user, MPI_Datatype, MPI_Count count, void* out, MPI_Offset at,
                         void* factor) {
    for (MPI_Count i = 0; i < count; ++i) {
      const int scaled = static_cast<int*>(user)[at + i] * *static_cast<int*>(factor);
      static_cast<short*>(out)[i] = static_cast<short>(scaled);
    }
    return int{MPI_SUCCESS};
  };
  const auto measure = [](MPI_Datatype, MPI_Aint* extent, void*) {
    *extent = sizeof(short);
    return int{MPI_SUCCESS};
  };
  static int factor = 10;
  CHECK(MPI_Register_datarep_c("scaled", decode, encode, measure, &factor) == MPI_SUCCESS);
  expect_error(MPI_Register_datarep("scaled", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL,
                                    measure, nullptr),
               MPI_ERR_DUP_DATAREP, "scaled");
  set_view(MPI_INT, "scaled");
  const numbers own = series(3, 3 * rank);
  MPI_File_write_at_all(file, 3L * rank, own.data(), 3, MPI_INT, &status);
  const std::string bytes = raw();
  REQUIRE(std::ssize(bytes) == 6L * size);
  short last = 0;
  std::memcpy(&last, &bytes[bytes.size() - sizeof last], sizeof last);
  CHECK(last == factor * (3 * size - 1));
  numbers seen = blank(3 * size);
  MPI_File_read_at(file, 0, seen.data(), 3 * size, MPI_INT, &status);
  CHECK(seen == series(3 * size, 0));
}

} // namespace herald::test::file_tests
