// Where accesses put their data, and what they cost.

#include <random>

#include "tests/api/mpi/files.hpp"

namespace herald::test::file_tests {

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

} // namespace herald::test::file_tests
