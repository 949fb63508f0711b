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

} // namespace
} // namespace herald::test
