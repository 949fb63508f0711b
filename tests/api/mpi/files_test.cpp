#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace file_tests {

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

int length_of(const numbers& list) {
  return static_cast<int>(list.size());
}

/// The given `int`s out of every `period`.
MPI_Datatype pattern(const numbers& slots, int period) {
  MPI_Datatype chosen = MPI_DATATYPE_NULL, tiled = MPI_DATATYPE_NULL;
  MPI_Type_create_indexed_block(length_of(slots), 1, slots.data(), MPI_INT, &chosen);
  MPI_Type_create_resized(chosen, 0, period * MPI_Aint{sizeof(int)}, &tiled);
  MPI_Type_free(&chosen);
  return tiled;
}

/// One rank's access in the property test, and where a naive reading of the standard puts it.
struct random_access {
  numbers slots;
  int period, disp, offset, count;

  std::size_t place_of(int index) const {
    const auto [tile, slot] = std::div(offset + index, length_of(slots));
    const int place = disp + tile * period + slots[static_cast<std::size_t>(slot)];
    return static_cast<std::size_t>(place);
  }
};

FILE_TEST("any views, hints and kinds of access put each number where a naive model does") {
  std::mt19937 random(11); // The same on all ranks.
  const auto below = [&](int bound) { return static_cast<int>(random() % unsigned(bound)); };
  int scale = 1;
  const auto draw = [&](bool may_overlap) {
    const int period = size + below(20), disp = below(4);
    std::vector<random_access> all;
    all.reserve(static_cast<std::size_t>(size));
    for (int i = 0; i < size; ++i) all.push_back({{}, period, disp, below(5), below(6) * below(9)});
    for (int slot = 0, owner = 0; slot < period; ++slot) {
      if (below(3) != 0) owner = below(size + 1);
      for (int i = 0; i < size; ++i) {
        if (may_overlap ? below(2) == 0 : i == owner) all[unsigned(i)].slots.push_back(slot);
      }
    }
    for (random_access& each : all) each.count *= each.slots.empty() ? 0 : scale;
    return all;
  };
  for (int round = 0; round < 16; ++round) {
    CAPTURE(round);
    scale = round % 7 == 6 ? 200 : 1; // Past the stretch that is looked ahead.
    MPI_File_set_size(file, 0);
    hint("cb_nodes", std::to_string(1 + below(size)));
    hint("cb_buffer_size", std::to_string(below(4) == 0 ? 1 << 20 : 90 * scale + below(200)));
    const bool portable = below(3) == 0;
    const int spacing = 1 + below(2), form = round % 4;
    MPI_Datatype in_memory = pattern({0}, spacing);
    MPI_Type_commit(&in_memory);
    const auto look_through = [&](const random_access& own) {
      REQUIRE(set_view(pattern(own.slots, own.period), portable ? "external32" : "native",
                       own.disp * MPI_Offset{sizeof(int)}) == MPI_SUCCESS);
      MPI_File_seek(file, own.offset, MPI_SEEK_SET);
      return own.count;
    };
    const auto in_file = [&](int value) {
      return portable ? static_cast<int>(__builtin_bswap32(static_cast<unsigned>(value))) : value;
    };

    const std::vector<random_access> writers = draw(false);
    numbers model;
    for (int who = 0; const random_access& each : writers) {
      for (int i = 0; i < each.count; ++i) {
        model.resize(std::max(model.size(), each.place_of(i) + 1));
        model[each.place_of(i)] = in_file(1000 * who + 1 + i * spacing);
      }
      ++who;
    }
    int count = look_through(writers[unsigned(rank)]);
    numbers data = series(count * spacing, 1000 * rank + 1);
    if (form == 0) MPI_File_write(file, data.data(), count, in_memory, &status);
    if (form == 1) MPI_File_write_all(file, data.data(), count, in_memory, &status);
    if (form == 2) MPI_File_iwrite_all(file, data.data(), count, in_memory, &request);
    if (form == 2) MPI_Wait(&request, &status);
    if (form == 3) MPI_File_write_all_begin(file, data.data(), count, in_memory);
    if (form == 3) MPI_File_write_all_end(file, data.data(), &status);
    CHECK(count_in(status) == count);
    REQUIRE(content() == model);

    const random_access reader = draw(true)[unsigned(rank)];
    count = look_through(reader);
    numbers expected = data = blank(count * spacing);
    int found = 0;
    for (; found < count && reader.place_of(found) < model.size(); ++found)
      expected[unsigned(found * spacing)] = in_file(model[reader.place_of(found)]);
    if (form == 0) MPI_File_read(file, data.data(), count, in_memory, &status);
    if (form == 1) MPI_File_read_all(file, data.data(), count, in_memory, &status);
    if (form == 2) MPI_File_iread_all(file, data.data(), count, in_memory, &request);
    if (form == 3) MPI_File_read_all_begin(file, data.data(), count, in_memory);
    MPI_Type_free(&in_memory);
    if (form == 2) MPI_Wait(&request, &status);
    if (form == 3) MPI_File_read_all_end(file, data.data(), &status);
    CHECK(count_in(status) == found);
    REQUIRE(data == expected);

    if (reader.slots.empty()) continue;
    MPI_File_get_byte_offset(file, reader.offset + count, &offset);
    CHECK(offset == static_cast<MPI_Offset>(reader.place_of(count) * sizeof(int)));
    int end = -reader.offset;
    while (reader.place_of(end) < model.size()) ++end;
    MPI_File_seek(file, 0, MPI_SEEK_END);
    MPI_File_get_position(file, &offset);
    CHECK(offset == reader.offset + end);
  }
}

/// How many system calls of a kind this thread has made.
long calls_made(const std::string& kind) {
  std::ifstream lines("/proc/thread-self/io");
  long number = 0;
  for (std::string key; lines >> key >> number && key != kind;) {
  }
  return number;
}

FILE_TEST("small interleaved pieces take few system calls") {
  if (size == 1 || !std::filesystem::exists("/proc/thread-self/io")) return;
  constexpr int count = 4000;
  numbers data = series(count, 0);
  const auto calls_for = [&](const char* kind, auto access) {
    const long before = calls_made(kind);
    CHECK(access(file, 0, data.data(), count, MPI_INT, &status) == MPI_SUCCESS);
    return calls_made(kind) - before;
  };
  set_view(pattern({rank}, size));
  CHECK(calls_for("syscw:", MPI_File_write_at_all) < count / 10); // Doorbells count too.
  CHECK(calls_for("syscr:", MPI_File_read_at_all) < count / 10);
  CHECK(calls_for("syscr:", MPI_File_read_at) < count / 10);
  hint("collective_buffering", "false");
  CHECK(calls_for("syscw:", MPI_File_write_at_all) >= count);
}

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

FILE_TEST("sizes, modes and hints are as they were set") {
  MPI_File_set_size(file, 100);
  MPI_File_preallocate(file, 50);
  CHECK(raw().size() == 100);
  MPI_File_preallocate(file, 120);
  MPI_File_get_size(file, &offset);
  CHECK(offset == 120);

  hint("cb_buffer_size", "4096");
  hint("cb_buffer_size", "12 apples");
  MPI_Info used = MPI_INFO_NULL;
  MPI_File_get_info(file, &used);
  std::array<char, 32> text{};
  int length = text.size(), flag = 0;
  MPI_Info_get_string(used, "cb_buffer_size", &length, text.data(), &flag);
  CHECK(text.data() == std::string("4096"));
  MPI_Info_free(&used);

  MPI_File log = MPI_FILE_NULL;
  MPI_File_open(comm, path.c_str(), MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL,
                MPI_INFO_NULL, &log);
  MPI_File_write_ordered(log, "x", 1, MPI_CHAR, &status);
  MPI_File_set_view(log, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "internal", MPI_INFO_NULL);
  MPI_Datatype etype = MPI_DATATYPE_NULL, filetype = MPI_DATATYPE_NULL;
  std::array<char, MPI_MAX_DATAREP_STRING> datarep{};
  MPI_File_get_view(log, &offset, &etype, &filetype, datarep.data());
  CHECK((offset == 120 + size && etype == MPI_INT && datarep.data() == std::string("internal")));
  expect_error(MPI_File_write(log, &rank, 1, MPI_INT, &status), MPI_ERR_UNSUPPORTED_OPERATION,
               "MPI_MODE_SEQUENTIAL");
  expect_error(MPI_File_read_shared(log, &flag, 1, MPI_INT, &status), MPI_ERR_ACCESS, path);
  CHECK(MPI_File_close(&log) == MPI_SUCCESS);
  CHECK(log == MPI_FILE_NULL);
}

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

FILE_TEST("one call moves over 2 GiB", "[.huge]") {
  if (rank != 0) return;
  constexpr MPI_Count last = (MPI_Count{2} << 30) + 100;
  MPI_File_write_at(file, last, "x", 1, MPI_CHAR, &status);
  const auto data = std::make_unique_for_overwrite<char[]>(last + 9);
  MPI_File_read_c(file, data.get(), last + 9, MPI_CHAR, &status);
  MPI_Count count = 0;
  MPI_Get_count_c(&status, MPI_CHAR, &count);
  CHECK((count == last + 1 && data[last] == 'x'));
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

TEST_CASE_METHOD(with_file, "a user's operator runs on the thread that waits for a file") {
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

} // namespace file_tests
} // namespace herald::test
