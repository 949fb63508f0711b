// How file operations fail, and who hears of it.

#include <sys/resource.h>

#include <csignal>

#include "tests/api/mpi/files.hpp"

namespace herald::test::file_tests {

FILE_TEST("a bad path or mode fails on every rank, with its class and its cause") {
  MPI_File other = file;
  const auto open = [&](const std::string& name, int amode) {
    return MPI_File_open(comm, name.c_str(), amode, MPI_INFO_NULL, &other);
  };
  constexpr int create = MPI_MODE_CREATE | MPI_MODE_WRONLY;
  expect_error(open(folder + "/no/such", create), MPI_ERR_NO_SUCH_FILE,
               folder + "/no/such': No such file or directory");
  CHECK(other == MPI_FILE_NULL);
  expect_error(open(rank == size - 1 ? path + "2" : path, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE,
               path + "2");
  expect_error(open(path, create | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS, path);
  expect_error(open(folder, MPI_MODE_RDONLY), MPI_ERR_BAD_FILE, "Is a directory");
  expect_error(open(path + "/below", create), MPI_ERR_BAD_FILE, "Not a directory");
  expect_error(open(std::string(5000, 'x'), create), MPI_ERR_BAD_FILE, "too long");
  expect_error(open(path, MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE, "amode");
  if (size > 1)
    expect_error(open(path, rank == 0 ? create : MPI_MODE_RDONLY), MPI_ERR_NOT_SAME, "amode");
  expect_error(MPI_File_delete((path + "2").c_str(), MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, path);
  expect_error(MPI_File_sync(other), MPI_ERR_FILE, "fh is MPI_FILE_NULL");

  REQUIRE(open(path, MPI_MODE_RDONLY) == MPI_SUCCESS);
  expect_error(MPI_File_write(other, &rank, 1, MPI_INT, &status), MPI_ERR_READ_ONLY, path);
  MPI_File_close(&other);
}

FILE_TEST("a name may start with one of ROMIO's kinds of file system") {
  MPI_File again = MPI_FILE_NULL;
  REQUIRE(MPI_File_open(comm, ("ufs:" + path).c_str(), MPI_MODE_RDONLY, MPI_INFO_NULL, &again) ==
          MPI_SUCCESS);
  MPI_File_close(&again);
  expect_error(MPI_File_delete("lustre:", MPI_INFO_NULL), MPI_ERR_BAD_FILE, "filename is empty");
}

FILE_TEST("a full disk fails every kind of write, also on the ranks that do not aggregate") {
  set_view(pattern({rank}, size));
  const numbers data = series(100, 0);
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  // This is also a limit on the runtime's own segments, so it is far out.
  const rlimit small{1 << 30, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  offset = (1 << 28) / size - 50;
  const int collective = MPI_File_write_at_all(file, offset, data.data(), 100, MPI_INT, &status);
  expect_error(collective, MPI_ERR_NO_SPACE, path + "': File too large");
  expect_error(MPI_File_set_size(file, MPI_Offset{2} << 30), MPI_ERR_NO_SPACE, path);
  ::setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);

  MPI_File full = MPI_FILE_NULL;
  REQUIRE(MPI_File_open(comm, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &full) == MPI_SUCCESS);
  const char* const cause = "'/dev/full': No space left on device";
  expect_error(MPI_File_write_ordered(full, &rank, 1, MPI_INT, &status), MPI_ERR_NO_SPACE, cause);
  CHECK(MPI_File_iwrite(full, &rank, 1, MPI_INT, &request) == MPI_SUCCESS);
  expect_error(MPI_Wait(&request, &status), MPI_ERR_NO_SPACE, cause);
  CHECK(MPI_File_close(&full) == MPI_SUCCESS);
}

FILE_TEST("a bad argument on one rank leaves no other waiting") {
  const bool faulty = rank == size - 1;
  const auto indexed = [](const numbers& lengths, const numbers& places) {
    MPI_Datatype made = MPI_DATATYPE_NULL;
    MPI_Type_indexed(2, lengths.data(), places.data(), MPI_INT, &made);
    return made;
  };
  expect_error(set_view(faulty ? indexed({1, 1}, {3, 0}) : MPI_INT), MPI_ERR_IO, "decrease");
  expect_error(set_view(faulty ? indexed({1, 1}, {-1, 1}) : MPI_INT), MPI_ERR_IO, "negative");
  expect_error(set_view(faulty ? indexed({3, 1}, {0, 1}) : MPI_INT), MPI_ERR_IO, "overlap");
  expect_error(set_view(MPI_INT, faulty ? "roman" : "native"), MPI_ERR_UNSUPPORTED_DATAREP,
               "roman");
  expect_error(MPI_File_seek_shared(file, -1, MPI_SEEK_SET), MPI_ERR_ARG, "offset is -1");

  set_view(pattern({rank}, size));
  const numbers own(2, 7);
  const int count = faulty ? -1 : 2, expected = faulty ? MPI_ERR_COUNT : MPI_SUCCESS;
  CHECK(MPI_File_write_all(file, own.data(), count, MPI_INT, &status) == expected);
  CHECK(MPI_File_iwrite_all(file, own.data(), count, MPI_INT, &request) == expected);
  CHECK(MPI_Wait(&request, &status) == MPI_SUCCESS);
  CHECK(std::ranges::count(content(), 7) == 4L * (size - 1));
  CHECK(MPI_File_write_ordered(file, own.data(), count, MPI_INT, &status) == expected);

  expect_error(MPI_File_write_at(file, INT64_MAX, &rank, 1, MPI_INT, &status), MPI_ERR_ARG,
               "offset");
  expect_error(MPI_File_write(file, "abc", 3, MPI_CHAR, &status), MPI_ERR_TYPE, "etypes");
  expect_error(MPI_File_read_all_end(file, nullptr, &status), MPI_ERR_IO, "no split collective");
}

std::vector<MPI_File> heard;

void hear(MPI_File* where, int* code, ...) {
  heard.push_back(*where);
  *code = MPI_ERR_OTHER;
}

FILE_TEST("a file takes the handler of MPI_FILE_NULL, and none of its communicator's attributes") {
  int key = MPI_KEYVAL_INVALID;
  const auto refuse = [](MPI_Comm, int, void*, void*, void*, int*) { return int{MPI_ERR_OTHER}; };
  MPI_Comm_create_keyval(refuse, MPI_COMM_NULL_DELETE_FN, &key, nullptr);
  MPI_Comm_set_attr(comm, key, nullptr);
  MPI_Comm_free_keyval(&key);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_File_create_errhandler(hear, &handler);
  MPI_File_set_errhandler(MPI_FILE_NULL, handler);
  MPI_Errhandler_free(&handler);
  MPI_File other = MPI_FILE_NULL;
  MPI_File_open(comm, "", MPI_MODE_RDONLY, MPI_INFO_NULL, &other);
  MPI_File_open(comm, path.c_str(), MPI_MODE_RDONLY, MPI_INFO_NULL, &other);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
  CHECK(MPI_File_seek(other, 0, -5) == MPI_ERR_OTHER);
  CHECK(MPI_File_seek(file, 0, -5) == MPI_ERR_ARG);
  MPI_File_call_errhandler(other, MPI_ERR_IO);
  CHECK(heard == std::vector<MPI_File>{MPI_FILE_NULL, other, other});
  MPI_File_close(&other);
}

} // namespace herald::test::file_tests
