#include <unistd.h>

#include <filesystem>

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

MPI_TEST("a vector is sent and received in another shape, and its gaps are left alone") {
  const int blocks = GENERATE(4, 3000, 60'000);
  MPI_Datatype pairs = MPI_DATATYPE_NULL;
  MPI_Datatype backwards = MPI_DATATYPE_NULL;
  MPI_Type_vector(blocks, 2, 3, MPI_INT, &pairs);
  MPI_Type_create_hvector(2 * blocks, 1, -8, MPI_INT, &backwards);
  MPI_Type_commit(&pairs);
  MPI_Type_commit(&backwards);
  std::vector<int> into = blank(4 * blocks);
  MPI_Status status;
  MPI_Sendrecv(series(3 * blocks, rank).data(), 1, pairs, next, 0, &into.back(), 1, backwards,
               previous, 0, comm, &status);
  std::vector<int> expected = blank(4 * blocks);
  for (int i = 0; i < 2 * blocks; ++i) expected.rbegin()[2L * i] = previous + i / 2 * 3 + i % 2;
  CHECK((into == expected));
  CHECK(count_in(status, pairs) == 1);
  int elements = 0;
  MPI_Get_elements(&status, pairs, &elements);
  CHECK(elements == 2 * blocks);
  MPI_Type_free(&pairs);
  MPI_Type_free(&backwards);
}

TEST_CASE("sizes and extents follow the standard, and say so when they exceed an int") {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(3, 2, -4, MPI_DOUBLE_INT, &type);
  int bytes = 0;
  MPI_Aint lb = 0;
  MPI_Aint extent = 0;
  MPI_Type_size(type, &bytes);
  MPI_Type_get_extent(type, &lb, &extent);
  CHECK((bytes == 72 && lb == -128 && extent == 160));
  MPI_Type_get_true_extent(type, &lb, &extent);
  CHECK((lb == -128 && extent == 156));
  MPI_Type_free(&type);

  MPI_Type_contiguous_c(MPI_Count{1} << 33, MPI_SHORT, &type);
  MPI_Count large = 0;
  MPI_Type_size(type, &bytes);
  MPI_Type_size_c(type, &large);
  CHECK((bytes == MPI_UNDEFINED && large == MPI_Count{1} << 34));
  MPI_Type_free(&type);
}

MPI_TEST("packed data unpacks in another rank, and a partial element has no count") {
  std::array<char, 64> packed{};
  const double ratio = 0.5;
  int end = 0;
  MPI_Pack(&rank, 1, MPI_INT, packed.data(), 64, &end, comm);
  MPI_Pack(&ratio, 1, MPI_DOUBLE, packed.data(), 64, &end, comm);
  MPI_Status status;
  MPI_Sendrecv_replace(packed.data(), end, MPI_PACKED, next, 0, previous, 0, comm, &status);
  int position = 0;
  int who = -1;
  double what = 0;
  MPI_Unpack(packed.data(), end, &position, &who, 1, MPI_INT, comm);
  MPI_Unpack(packed.data(), end, &position, &what, 1, MPI_DOUBLE, comm);
  CHECK((who == previous && what == ratio));
  CHECK(count_in(status, MPI_DOUBLE) == MPI_UNDEFINED);
}

MPI_TEST("addresses travel from MPI_BOTTOM, whether they make one block or several") {
  const int count = GENERATE(3, 100'000);
  const std::vector<int> first = series(count, rank);
  const std::vector<int> second = series(count, -rank);
  std::vector<int> into = blank(2 * count);
  std::array<MPI_Aint, 3> at{};
  MPI_Get_address(first.data(), &at[0]);
  MPI_Get_address(second.data(), &at[1]);
  MPI_Get_address(into.data(), &at[2]);
  MPI_Datatype apart = MPI_DATATYPE_NULL;
  MPI_Datatype together = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(2, count, at.data(), MPI_INT, &apart);
  MPI_Type_create_hindexed_block(1, count, &at[2], MPI_INT, &together);
  MPI_Type_commit(&apart);
  MPI_Type_commit(&together);
  MPI_Sendrecv(MPI_BOTTOM, 1, apart, next, 0, MPI_BOTTOM, 2, together, previous, 0, comm,
               MPI_STATUS_IGNORE);
  CHECK((std::vector(into.begin(), into.begin() + count) == series(count, previous)));
  CHECK((std::vector(into.begin() + count, into.end()) == series(count, -previous)));
  MPI_Type_free(&apart);
  MPI_Type_free(&together);
}

TEST_CASE("a synonym has the name of the type that it stands for, and the null type has one") {
  const auto name_of = [](MPI_Datatype type) {
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    int length = 0;
    MPI_Type_get_name(type, name.data(), &length);
    return std::string(name.data());
  };
  CHECK(name_of(MPI_C_FLOAT_COMPLEX) == "MPI_C_COMPLEX");
  CHECK(name_of(MPI_LONG_LONG) == "MPI_LONG_LONG_INT");
  CHECK(name_of(MPI_DATATYPE_NULL) == "MPI_DATATYPE_NULL");
}

struct type_contents {
  explicit type_contents(MPI_Datatype type) {
    std::array<MPI_Count, 4> n{};
    MPI_Type_get_envelope_c(type, &n[0], &n[1], &n[2], &n[3], &combiner);
    integers.resize(static_cast<std::size_t>(n[0]));
    addresses.resize(static_cast<std::size_t>(n[1]));
    large.resize(static_cast<std::size_t>(n[2]));
    types.resize(static_cast<std::size_t>(n[3]));
    MPI_Type_get_contents_c(type, n[0], n[1], n[2], n[3], integers.data(), addresses.data(),
                            large.data(), types.data());
  }

  int combiner = 0;
  std::vector<int> integers;
  std::vector<MPI_Aint> addresses;
  std::vector<MPI_Count> large;
  std::vector<MPI_Datatype> types;
};

TEST_CASE("contents give back each call, large or not, even after the inner type is freed") {
  MPI_Datatype inner = MPI_DATATYPE_NULL;
  MPI_Datatype outer = MPI_DATATYPE_NULL;
  MPI_Type_create_hvector(2, 3, 40, MPI_INT, &inner);
  const std::vector<MPI_Count> all{4'000'000'000, 9, 2'000'000'000, 5, 7, 1};
  MPI_Type_create_subarray_c(2, &all[0], &all[2], &all[4], MPI_ORDER_C, inner, &outer);
  MPI_Type_free(&inner);
  type_contents array(outer);
  MPI_Type_free(&outer);
  CHECK(array.combiner == MPI_COMBINER_SUBARRAY);
  CHECK(array.integers == std::vector<int>{2, MPI_ORDER_C});
  CHECK((array.large == all && array.addresses.empty()));

  const type_contents vector(array.types.at(0));
  CHECK(vector.combiner == MPI_COMBINER_HVECTOR);
  CHECK(vector.integers == std::vector{2, 3});
  CHECK((vector.addresses == std::vector<MPI_Aint>{40} && vector.large.empty()));
  CHECK(vector.types == std::vector{MPI_INT});
  MPI_Type_free(&array.types.at(0));
}

TEST_CASE("a type's attributes follow it into a duplicate, and are deleted with each") {
  int deleted = 0;
  int key = MPI_KEYVAL_INVALID;
  const auto count_deletion = [](MPI_Datatype, int, void* value, void*) {
    ++*static_cast<int*>(value);
    return +MPI_SUCCESS;
  };
  MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &key, nullptr);
  MPI_Type_set_attr(MPI_INT, key, &deleted);
  MPI_Datatype copy = MPI_DATATYPE_NULL;
  MPI_Type_dup(MPI_INT, &copy);
  MPI_Type_delete_attr(MPI_INT, key);
  int* found = nullptr;
  int flag = 0;
  MPI_Type_get_attr(copy, key, static_cast<void*>(&found), &flag);
  CHECK((flag == 1 && found == &deleted && deleted == 1));
  MPI_Type_free_keyval(&key);
  MPI_Type_free(&copy);
  CHECK(deleted == 2);
}

template <class T>
void check_external32(T value, MPI_Datatype type, const std::vector<int>& expected) {
  std::array<unsigned char, 16> packed{};
  MPI_Aint end = 0;
  MPI_Pack_external("external32", &value, 1, type, packed.data(), 16, &end);
  CHECK(std::vector<int>(packed.begin(), packed.begin() + end) == expected);
  T back{};
  MPI_Unpack_external("external32", packed.data(), 16, &(end = 0), &back, 1, type);
  CHECK((back == value));
}

TEST_CASE("external32 has the standard's sizes, where those are not this machine's") {
  check_external32(-2L, MPI_LONG, {255, 255, 255, 254});
  check_external32(0xf0000001UL, MPI_UNSIGNED_LONG, {0xf0, 0, 0, 1});
  check_external32(L'\xfb01', MPI_WCHAR, {0xfb, 1});
  check_external32(-1.5L, MPI_LONG_DOUBLE,
                   {0xbf, 0xff, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
  check_external32(std::array{1.0F, -2.0F}, MPI_COMPLEX, {0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0});
  check_external32(std::pair<short, int>{1, 2}, MPI_SHORT_INT, {0, 1, 0, 0, 0, 2});
  check_external32(1, MPI_LOGICAL, {0, 0, 0, 1});
}

MPI_TEST("types found by their properties are predefined, and can be reduced") {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Datatype again = MPI_DATATYPE_NULL;
  MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type);
  MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again);
  CHECK(type == again);
  CHECK(type_contents(type).integers == std::vector<int>{7, MPI_UNDEFINED});
  double sum = 0.5;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, type, MPI_SUM, comm);
  CHECK(sum == 0.5 * size);

  MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
  CHECK(type == MPI_COMPLEX16);
  MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type);
  CHECK(type == MPI_DOUBLE_INT);
  MPI_Type_get_value_index(MPI_COMPLEX, MPI_INT, &type);
  CHECK(type == MPI_DATATYPE_NULL);
  MPI_Type_get_value_index(MPI_FLOAT, MPI_INT64_T, &type);
  CHECK(type_contents(type).types == std::vector{MPI_FLOAT, MPI_INT64_T});
  std::pair<float, std::int64_t> best{static_cast<float>(rank), std::int64_t{rank} << 40};
  MPI_Allreduce(MPI_IN_PLACE, &best, 1, type, MPI_MAXLOC, comm);
  CHECK(best.second == std::int64_t{size - 1} << 40);
}

TEST_CASE("a chain of constructors may be of any length") {
  if (rank != 0) return;
  const int one = 1;
  const MPI_Aint zero = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 2, MPI_INT, &type);
  for (int depth = 0; depth < 60'000; ++depth) {
    MPI_Datatype old = type;
    if (depth % 4 == 0) MPI_Type_dup(old, &type);
    if (depth % 4 == 1) MPI_Type_contiguous(1, old, &type);
    if (depth % 4 == 2) MPI_Type_create_resized(old, 0, 12, &type);
    if (depth % 4 == 3) MPI_Type_create_struct(1, &one, &zero, &old, &type);
    MPI_Type_free(&old);
  }
  MPI_Type_commit(&type);
  std::vector<int> into = blank(2);
  MPI_Sendrecv(series(3, 5).data(), 1, type, 0, 0, into.data(), 2, MPI_INT, 0, 0, MPI_COMM_SELF,
               MPI_STATUS_IGNORE);
  CHECK(into == std::vector{5, 7});

  // A representation other than the native one compiles the whole chain again.
  MPI_File file = MPI_FILE_NULL;
  const std::string path =
      std::filesystem::temp_directory_path() / ("herald-chain-" + std::to_string(::getpid()));
  MPI_File_open(MPI_COMM_SELF, path.c_str(),
                MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
  MPI_Aint extent = 0;
  CHECK(MPI_File_get_type_extent(file, type, &extent) == MPI_SUCCESS);
  CHECK(extent == 12);
  MPI_File_close(&file);
  MPI_Type_free(&type);
}

TEST_CASE("structs may be nested 5,000 deep, and no deeper") {
  if (rank != 0) return;
  // With so many members that do not touch, every level stays one in the layout too.
  constexpr int members = 10, max_depth = 5000;
  const std::vector lengths(members, 1);
  std::vector<MPI_Datatype> types(members, MPI_CHAR);
  types[1] = MPI_BYTE;
  std::vector<MPI_Aint> places(members);
  MPI_Datatype type = MPI_CHAR;
  const auto wrap = [&](MPI_Aint start) {
    types[0] = type;
    for (MPI_Aint i = 1; i < members; ++i) places[static_cast<std::size_t>(i)] = start + i * i * i;
    return MPI_Type_create_struct(members, lengths.data(), places.data(), types.data(), &type);
  };
  for (MPI_Aint depth = 0; depth < max_depth; ++depth) {
    wrap(1000 * depth);
    if (depth != 0) MPI_Type_free(types.data());
  }
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  expect_error(wrap(0), MPI_ERR_TYPE, "nested more than 5000 deep");
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
  MPI_Type_commit(&type);
  std::vector<char> spread(1000UL * max_depth), packed(1 + (members - 1) * max_depth);
  spread[0] = 'a';
  spread[1000 * (max_depth - 1) + 729] = 'z';
  MPI_Aint position = 0;
  MPI_Pack_external("external32", spread.data(), 1, type, packed.data(), std::ssize(packed),
                    &position);
  CHECK((position == std::ssize(packed) && packed.front() == 'a' && packed.back() == 'z'));
  MPI_Type_free(&type);
}

} // namespace
} // namespace herald::test
