#pragma once

// What the tests of MPI-IO share.

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tests/api/mpi/world.hpp"

namespace herald::test::file_tests {

using numbers = std::vector<int>;

constexpr int scratch_mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;

/// A folder for all ranks, which must be empty again at the end, and a new file in it.
struct with_file : fresh_comm {
  with_file() {
    if (rank == 0) REQUIRE(::mkdtemp(folder.data()) != nullptr);
    MPI_Bcast(folder.data(), static_cast<int>(folder.size()), MPI_CHAR, 0, comm);
    path = folder + "/data";
    REQUIRE(MPI_File_open(comm, path.c_str(), scratch_mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
  }
  with_file(const with_file&) = delete;
  with_file& operator=(const with_file&) = delete;
  ~with_file() {
    if (std::uncaught_exceptions() != 0) return;
    CHECK(MPI_File_close(&file) == MPI_SUCCESS);
    if (rank == 0) CHECK(::rmdir(folder.c_str()) == 0);
  }

  /// What is really in the file, once all ranks have come.
  std::string raw() const {
    MPI_Barrier(comm);
    std::string all(std::filesystem::file_size(path), '?');
    std::ifstream(path).read(all.data(), std::ssize(all));
    MPI_Barrier(comm);
    return all;
  }

  numbers content() const {
    const std::string bytes = raw();
    numbers all(bytes.size() / sizeof(int));
    bytes.copy(reinterpret_cast<char*>(all.data()), all.size() * sizeof(int));
    return all;
  }

  /// Takes over `filetype`, unless it is MPI_INT.
  int set_view(MPI_Datatype filetype, const char* datarep = "native", MPI_Offset disp = 0) const {
    if (filetype != MPI_INT) MPI_Type_commit(&filetype);
    const int code = MPI_File_set_view(file, disp, MPI_INT, filetype, datarep, MPI_INFO_NULL);
    if (filetype != MPI_INT) MPI_Type_free(&filetype);
    return code;
  }

  void hint(const char* key, const std::string& value) const {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value.c_str());
    CHECK(MPI_File_set_info(file, info) == MPI_SUCCESS);
    MPI_Info_free(&info);
  }

  std::string folder = std::filesystem::temp_directory_path() / "herald-files-XXXXXX";
  std::string path;
  MPI_File file = MPI_FILE_NULL;
  MPI_Status status{};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Offset offset = -1;
};

#define FILE_TEST(...) TEST_CASE_METHOD(with_file, __VA_ARGS__)

inline int length_of(const numbers& list) {
  return static_cast<int>(list.size());
}

/// The given `int`s out of every `period`.
inline MPI_Datatype pattern(const numbers& slots, int period) {
  MPI_Datatype chosen = MPI_DATATYPE_NULL, tiled = MPI_DATATYPE_NULL;
  MPI_Type_create_indexed_block(length_of(slots), 1, slots.data(), MPI_INT, &chosen);
  MPI_Type_create_resized(chosen, 0, period * MPI_Aint{sizeof(int)}, &tiled);
  MPI_Type_free(&chosen);
  return tiled;
}

} // namespace herald::test::file_tests
