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

TEST_CASE("packing a value that external32 has no room for fails, and keeps the position") {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  const auto check = [](auto value, MPI_Datatype type, bool fits) {
    std::array<char, 16> packed{};
    MPI_Aint position = 1;
    const int code = MPI_Pack_external("EXTERNAL32", &value, 1, type, packed.data(), 16, &position);
    if (!fits) {
      expect_error(code, MPI_ERR_CONVERSION, "does not fit");
      CHECK(position == 1);
      return;
    }
    decltype(value) back{};
    MPI_Unpack_external("External32", packed.data(), 16, &(position = 1), &back, 1, type);
    CHECK((code == MPI_SUCCESS && back == value));
  };
  for (const long value : {long{INT32_MIN}, -1L, long{INT32_MAX}}) check(value, MPI_LONG, true);
  for (const long value : {INT32_MIN - 1L, INT32_MAX + 1L, 1L << 32, INT64_MIN})
    check(value, MPI_LONG, false);
  check(0xffff'ffffUL, MPI_UNSIGNED_LONG, true);
  for (const unsigned long value : {1UL << 32, ~0UL}) check(value, MPI_UNSIGNED_LONG, false);
  check(L'\xffff', MPI_WCHAR, true);
  check(L'\x10000', MPI_WCHAR, false);
  check(std::pair{1L << 40, 7}, MPI_LONG_INT, false);
  check(1LL << 40, MPI_LONG_LONG, true);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

FILE_TEST("every kind of write refuses a value that does not fit, and the other ranks go on") {
  const bool interleaved = GENERATE(false, true);
  MPI_Datatype share = MPI_DATATYPE_NULL;
  MPI_Type_vector(4, 1, interleaved ? size : 1, MPI_LONG, &share);
  MPI_Type_commit(&share);
  const auto view = [&](MPI_Offset disp, MPI_Datatype filetype) {
    REQUIRE(MPI_File_set_view(file, disp, MPI_LONG, filetype, "external32", MPI_INFO_NULL) == 0);
  };
  view(rank * (interleaved ? 4L : 16L), share);
  MPI_Type_free(&share);
  const bool faulty = rank == size - 1;
  const std::array<long, 4> values{1, 2, faulty ? 5'000'000'000 : 3, 4};
  const auto expect = [](int code, bool fails) {
    if (fails) expect_error(code, MPI_ERR_CONVERSION, "5000000000");
    if (!fails) CHECK(code == MPI_SUCCESS);
  };
  expect(MPI_File_write_at(file, 0, values.data(), 4, MPI_LONG, &status), faulty);
  MPI_File_iwrite_at(file, 0, values.data(), 4, MPI_LONG, &request);
  expect(MPI_Wait(&request, &status), faulty);
  expect(MPI_File_write_at_all(file, 0, values.data(), 4, MPI_LONG, &status),
         faulty || interleaved);
  MPI_File_iwrite_at_all(file, 0, values.data(), 4, MPI_LONG, &request);
  expect(MPI_Wait(&request, &status), faulty || interleaved);
  MPI_File_write_at_all_begin(file, 0, values.data(), 4, MPI_LONG);
  expect(MPI_File_write_at_all_end(file, values.data(), &status), faulty || interleaved);
  view(0, MPI_LONG);
  expect(MPI_File_write_ordered(file, values.data(), 4, MPI_LONG, &status), faulty);
  expect(MPI_File_write_shared(file, values.data(), 4, MPI_LONG, &status), faulty);
  CHECK(raw().find("\x2a\x05\xf2") == std::string::npos); // The value's low bytes.
}

FILE_TEST("the built-in representations are known in any case, and may differ in it by rank") {
  for (const auto& [given, known] :
       {std::pair{"NATIVE", "native"}, {"Internal", "internal"}, {"EXTERNAL32", "external32"}}) {
    REQUIRE(set_view(MPI_INT, rank == 0 ? given : known) == MPI_SUCCESS);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    std::array<char, MPI_MAX_DATAREP_STRING> datarep{};
    MPI_File_get_view(file, &offset, &type, &type, datarep.data());
    CHECK(std::string(datarep.data()) == known);
  }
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
