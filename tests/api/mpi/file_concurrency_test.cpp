// Accesses that run beside each other, or beside the program.

#include <atomic>
#include <thread>

#include "tests/api/mpi/files.hpp"

namespace herald::test::file_tests {

FILE_TEST("the shared pointer gives each place to one access, and ordered ones go by rank") {
  set_view(MPI_INT);
  const numbers own = series(4, 4 * rank);
  std::thread other(
      [&] { MPI_File_write_shared(file, own.data(), 1, MPI_INT, MPI_STATUS_IGNORE); });
  MPI_File_iwrite_shared(file, &own[1], 2, MPI_INT, &request);
  MPI_File_write_shared(file, &own[3], 1, MPI_INT, &status);
  other.join();
  MPI_Wait(&request, &status);
  MPI_File_write_ordered(file, &rank, 1, MPI_INT, &status);
  numbers all = content();
  REQUIRE(length_of(all) == 5 * size);
  CHECK(numbers(all.end() - size, all.end()) == series(size, 0));
  all.resize(all.size() - unsigned(size));
  std::ranges::sort(all);
  CHECK(all == series(4 * size, 0));

  MPI_File_seek_shared(file, -size, MPI_SEEK_CUR);
  int found = -1;
  MPI_File_read_ordered_begin(file, &found, 1, MPI_INT);
  MPI_File_read_ordered_end(file, &found, &status);
  CHECK(found == rank);
  MPI_File_get_position_shared(file, &offset);
  CHECK(offset == 5L * size);
  CHECK(std::distance(std::filesystem::directory_iterator(folder), {}) == 1);
}

FILE_TEST("accesses go on while ranks are outside MPI") {
  const auto await_numbers = [&](int count) {
    while (std::filesystem::file_size(path) < unsigned(count) * sizeof(int)) ::usleep(200);
  };
  set_view(pattern({rank}, size));
  const numbers own{rank, size + rank};
  MPI_File_iwrite_all(file, own.data(), 2, MPI_INT, &request);
  await_numbers(2 * size);
  MPI_Wait(&request, &status);
  CHECK(content() == series(2 * size, 0));

  const char* mode = std::getenv("HERALD_PROGRESS");
  if (mode != nullptr && std::string_view(mode) == "manual") return;
  set_view(MPI_INT, "native", 2L * size * MPI_Offset{sizeof(int)});
  if (rank != 0) MPI_File_write_shared(file, &rank, 1, MPI_INT, &status);
  await_numbers(3 * size - 1);
}

FILE_TEST("a pending collective holds up neither another file nor an independent access") {
  const with_file second;
  std::array files{file, second.file};
  if (rank % 2 == 1) std::ranges::reverse(files);
  std::array<MPI_Request, 2> requests{};
  if (rank != 0) MPI_Barrier(comm);
  for (std::size_t i = 0; i < 2; ++i)
    MPI_File_iwrite_at_all(files[i], 4L * rank, &rank, 1, MPI_INT, &requests[i]);
  MPI_File_iwrite_at(file, 4L * rank, &rank, 1, MPI_INT, &request);
  MPI_Wait(&request, &status);
  if (rank == 0) MPI_Barrier(comm);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  CHECK(second.content() == series(size, 0));
}

FILE_TEST("in atomic mode nobody sees a part of a write") {
  constexpr int count = 200;
  set_view(pattern({0}, 2));
  MPI_File_set_atomicity(file, 1);
  for (int round = 0; round < 5; ++round) {
    const numbers own(count, rank + round * size);
    numbers seen = blank(count);
    MPI_File_iwrite_at(file, 0, own.data(), count, MPI_INT, &request);
    MPI_File_read_at(file, 0, seen.data(), count, MPI_INT, &status);
    MPI_Wait(&request, &status);
    CHECK(seen == numbers(count, seen.front()));
  }
}

FILE_TEST("a user's operator runs on the thread that waits for a file") {
  static const std::thread::id own = std::this_thread::get_id();
  static std::atomic<int> strays = 0;
  MPI_Op add = MPI_OP_NULL;
  MPI_Op_create(
      [](void* in, void* inout, int* /*count*/, MPI_Datatype* /*type*/) {
        strays += std::this_thread::get_id() != own ? 1 : 0;
        *static_cast<int*>(inout) += *static_cast<int*>(in);
      },
      1, &add);
  int sum = 1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, add, comm, &request);
  if (rank != 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_write_at_all_begin(file, MPI_Offset{4} * rank, &rank, 1, MPI_INT);
  if (rank == 0) ::usleep(2000); // The file's thread is then the only one inside.
  MPI_File_write_at_all_end(file, &rank, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Op_free(&add);
  CHECK((sum == size && strays == 0));
}

} // namespace herald::test::file_tests
