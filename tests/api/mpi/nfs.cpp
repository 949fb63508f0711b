// MPI-IO on NFS, where each of three ranks has a cache of its own, as on three hosts. It needs the
// mounts that tests/guest/set-up-nfs makes.

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/api/mpi/files.hpp"

namespace herald::test::file_tests {
namespace {

namespace fs = std::filesystem;

constexpr int new_file = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR;

/// An NFSv3 client cannot tell two changes to a folder apart that fall within one.
constexpr std::chrono::milliseconds server_tick{10};

void ok(int code) {
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  INFO(text.c_str());
  REQUIRE(code == MPI_SUCCESS);
}

/// Takes each rank to one new folder, through a mount of its own or on the server's file system.
struct on_nfs {
  on_nfs() {
    using mounts = std::array<const char*, 3>;
    const mounts all =
        GENERATE(mounts{"v4.2-a", "v4.2-b", "server"}, mounts{"v3-a", "v3-b", "v4.1-a"});
    const char* mount = all.at(static_cast<std::size_t>(rank));
    static int count = 0;
    const std::string folder = std::to_string(++count);
    // Each makes it, so that none depends on what its client has cached.
    fs::create_directory(fs::path("/run/nfs") / mount / folder);
    fs::current_path(fs::path("/run/nfs") / mount / folder);
    server = fs::path("/run/nfs/server") / folder;
  }

  void open(const char* name, int amode) {
    ok(MPI_File_open(world, name, amode, MPI_INFO_NULL, &file));
  }
  void close() { ok(MPI_File_close(&file)); }

  void publish() const {
    ok(MPI_File_sync(file));
    MPI_Barrier(world);
    ok(MPI_File_sync(file));
  }

  void write(MPI_Offset at, const std::string& text) {
    ok(MPI_File_write_at(file, at, text.data(), length(text), MPI_CHAR, &status));
  }

  std::string read(MPI_Offset at, int most_bytes) {
    std::string text(static_cast<std::size_t>(most_bytes), '?');
    ok(MPI_File_read_at(file, at, text.data(), most_bytes, MPI_CHAR, &status));
    return text.substr(0, static_cast<std::size_t>(count_in(status, MPI_CHAR)));
  }

  MPI_Offset file_size() const {
    MPI_Offset bytes = -1;
    ok(MPI_File_get_size(file, &bytes));
    return bytes;
  }

  /// What the server has, once all ranks have come.
  std::string stored(const char* name) const {
    MPI_Barrier(world);
    std::string all(fs::file_size(server / name), '?');
    std::ifstream(server / name).read(all.data(), std::ssize(all));
    MPI_Barrier(world);
    return all;
  }

  /// Has one rank change the server's files behind the back of every client.
  template <class Change>
  static void meanwhile(Change change) {
    MPI_Barrier(world);
    if (rank == 0) change();
    MPI_Barrier(world);
  }

  static int length(const std::string& text) { return static_cast<int>(text.size()); }

  fs::path server;
  MPI_File file = MPI_FILE_NULL;
  MPI_Status status{};
  MPI_Request request = MPI_REQUEST_NULL;
};

#define NFS_TEST(...) TEST_CASE_METHOD(on_nfs, __VA_ARGS__)

std::string letters(int of_rank, int count) {
  return std::string(static_cast<std::size_t>(count), static_cast<char>('a' + of_rank));
}

std::string in_rank_order(int bytes_each, int times = 1) {
  std::string all;
  for (int i = 0; i < times * size; ++i) all += letters(i % size, bytes_each);
  return all;
}

NFS_TEST("ranks that write to one page keep each other's bytes") {
  for (const int direction : {MPI_MODE_RDWR, MPI_MODE_WRONLY}) {
    const char* name = direction == MPI_MODE_RDWR ? "both" : "write-only";
    open(name, MPI_MODE_CREATE | direction);
    const std::string own = letters(rank, 1000);
    const MPI_Offset at = 1000L * rank;
    write(at, own);
    ok(MPI_File_write_at_all(file, 3000 + at, own.data(), 1000, MPI_CHAR, &status));
    ok(MPI_File_iwrite_at(file, 6000 + at, own.data(), 1000, MPI_CHAR, &request));
    ok(MPI_Wait(&request, &status));
    ok(MPI_File_seek_shared(file, 9000, MPI_SEEK_SET));
    ok(MPI_File_write_ordered(file, own.data(), 1000, MPI_CHAR, &status));
    ok(MPI_File_write_shared(file, own.data(), 1000, MPI_CHAR, &status));
    close();
    std::string all = stored(name);
    REQUIRE(all.size() == 15'000);
    std::sort(all.begin() + 12'000, all.end());
    CHECK((all == in_rank_order(1000, 5)));
  }
}

NFS_TEST("interleaved pieces arrive, and a rank reads back what an aggregator wrote for it") {
  open("data", new_file);
  write(100L * rank, std::string(100, '.'));
  publish();
  CHECK(read(0, 300) == std::string(300, '.'));
  MPI_Datatype share = MPI_DATATYPE_NULL;
  MPI_Type_vector(10, 10, 10 * size, MPI_CHAR, &share);
  MPI_Type_commit(&share);
  MPI_Info two_aggregators = MPI_INFO_NULL;
  MPI_Info_create(&two_aggregators);
  MPI_Info_set(two_aggregators, "cb_nodes", "2");
  MPI_Info_set(two_aggregators, "cb_buffer_size", "70");
  ok(MPI_File_set_view(file, 10L * rank, MPI_CHAR, share, "native", two_aggregators));
  MPI_Info_free(&two_aggregators);
  MPI_Type_free(&share);

  const std::string first = letters(rank + size, 100);
  ok(MPI_File_write_at_all(file, 0, first.data(), 100, MPI_CHAR, &status));
  CHECK(read(0, 100) == first);
  write(0, letters(rank, 100));
  std::string seen(100, '?');
  ok(MPI_File_read_at_all(file, 0, seen.data(), 100, MPI_CHAR, &status));
  CHECK(seen == letters(rank, 100));
  close();
  CHECK(stored("data") == in_rank_order(10, 10));
}

NFS_TEST("after sync, barrier and sync, all see the new data and size, also when only reading") {
  open("data", new_file);
  MPI_File writable = std::exchange(file, MPI_FILE_NULL);
  open("data", MPI_MODE_RDONLY);
  MPI_File read_only = file;
  for (int writer = 0; writer < size; ++writer) {
    const std::string text = letters(writer, 10 + writer);
    file = writable;
    if (rank == writer) write(0, text);
    publish();
    for (MPI_File each : {writable, read_only}) {
      file = each;
      ok(MPI_File_sync(file));
      CHECK(read(0, 100) == text);
      CHECK(file_size() == length(text));
    }
    MPI_Barrier(world);
  }
  close();
  ok(MPI_File_close(&writable));
}

NFS_TEST("a file that is opened again has what others wrote, and appending starts at its end") {
  std::string all;
  for (int writer = 0; writer < size; ++writer) {
    open("data", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_APPEND);
    const std::string text = letters(writer, 5);
    if (rank == writer) ok(MPI_File_write(file, text.data(), 5, MPI_CHAR, &status));
    all += text;
    close();
    open("data", MPI_MODE_RDONLY);
    CHECK(read(0, 100) == all);
    close();
  }
}

NFS_TEST("sizes are the server's, and changing them keeps other ranks' data") {
  open("data", MPI_MODE_CREATE | MPI_MODE_WRONLY);
  const auto write_elsewhere = [&] {
    CHECK(file_size() == 0);
    MPI_Barrier(world);
    if (rank == 1) write(0, letters(1, 5000));
    publish();
  };
  write_elsewhere();
  ok(MPI_File_set_size(file, 0));
  write_elsewhere();
  ok(MPI_File_preallocate(file, 9000));
  CHECK(file_size() == 9000);
  CHECK((stored("data") == letters(1, 5000) + std::string(4000, '\0')));
  ok(MPI_File_set_size(file, 7));
  MPI_Offset end = 0;
  ok(MPI_File_seek(file, 0, MPI_SEEK_END));
  MPI_File_get_position(file, &end);
  CHECK(end == 7);
  MPI_Barrier(world);
  if (rank == 2) write(7, "more");
  publish();
  ok(MPI_File_seek_shared(file, 0, MPI_SEEK_END));
  ok(MPI_File_get_position_shared(file, &end));
  CHECK(end == 11);
  close();
}

NFS_TEST("in atomic mode a write is whole, and is seen with no sync") {
  open("data", new_file);
  ok(MPI_File_set_atomicity(file, 1));
  for (int writer = 0; writer < size; ++writer) {
    if (rank == writer) write(0, letters(rank, 9000));
    MPI_Barrier(world);
    CHECK((read(0, 10'000) == letters(writer, 9000)));
    MPI_Barrier(world);
  }
  write(0, letters(rank, 9000));
  const std::string seen = read(0, 9000);
  CHECK((seen == std::string(9000, seen.at(0))));
  close();
}

NFS_TEST("a name that was absent is found once it has been made, even through a new folder") {
  const auto miss = [](const char* name) {
    CHECK(::access(name, F_OK) != 0);
    MPI_Barrier(world);
    std::this_thread::sleep_for(server_tick);
  };
  miss("created");
  open("created", new_file);
  close();

  fs::create_symlink("folder/file", "link" + std::to_string(rank));
  miss("folder/file");
  meanwhile([&] {
    fs::create_directory(server / "folder");
    std::ofstream(server / "folder/file") << "text";
  });
  open(("link" + std::to_string(rank)).c_str(), MPI_MODE_RDONLY);
  CHECK(read(0, 10) == "text");
  close();

  const std::string own = "doomed" + std::to_string(rank);
  miss(own.c_str());
  std::ofstream(server / own) << "text";
  ok(MPI_File_delete(own.c_str(), MPI_INFO_NULL));
  CHECK(!fs::exists(server / own));
}

NFS_TEST("a name that was moved or deleted does not lead to the old file") {
  meanwhile([&] { fs::create_directory(server / "out"); });
  for (const char* moved : {"out/data", "out"}) {
    open("out/data", MPI_MODE_CREATE | MPI_MODE_RDWR);
    close();
    meanwhile([&] {
      fs::rename(server / moved, server / (moved + std::string(".old")));
      fs::create_directory(server / "out");
    });
    open("out/data", new_file);
    write(rank, letters(rank, 1));
    close();
    CHECK(stored("out/data") == in_rank_order(1));
  }
  expect_error(MPI_File_open(world, "out/data", new_file, MPI_INFO_NULL, &file),
               MPI_ERR_FILE_EXISTS, "out/data");
  expect_error(MPI_File_open(MPI_COMM_SELF, "out", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
               MPI_ERR_BAD_FILE, "out");
  MPI_Barrier(world);
  open("out/data", MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE);
  close();
  expect_error(MPI_File_open(MPI_COMM_SELF, "out/data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
               MPI_ERR_NO_SUCH_FILE, "out/data");
}

} // namespace
} // namespace herald::test::file_tests
