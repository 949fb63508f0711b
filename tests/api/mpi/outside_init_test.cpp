// What works before MPI_Init and after MPI_Finalize. It is a job of two ranks, and only its last
// test starts MPI.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <random>

#include "api/settings/settings.hpp"
#include "tests/api/mpi/tools.hpp"

namespace herald::test {
namespace {

using entries = std::vector<std::pair<std::string, std::string>>;

std::string value_in(MPI_Info info, const std::string& key) {
  int length = 0, found = 0;
  MPI_Info_get_string(info, key.c_str(), &length, nullptr, &found);
  if (found == 0) return "none";
  std::vector<char> value(static_cast<std::size_t>(length));
  MPI_Info_get_string(info, key.c_str(), &length, value.data(), &found);
  return value.data();
}

entries entries_in(MPI_Info info) {
  entries all;
  int count = 0;
  MPI_Info_get_nkeys(info, &count);
  for (int n = 0; n < count; ++n) {
    std::array<char, MPI_MAX_INFO_KEY> key{};
    MPI_Info_get_nthkey(info, n, key.data());
    all.emplace_back(key.data(), value_in(info, key.data()));
  }
  return all;
}

TEST_CASE("an info object keeps its keys in order through any changes and copies") {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  entries model;
  std::mt19937 random(7);
  for (int step = 0; step < 500; ++step) {
    const std::string key(1, "abcABC"[random() % 6]), value(random() % 5, "xyz"[random() % 3]);
    const auto known = std::ranges::find(model, key, &entries::value_type::first);
    if (random() % 8 == 0) {
      MPI_Info original = info;
      MPI_Info_dup(MPI_Info_fromint(MPI_Info_toint(original)), &info);
      MPI_Info_set(original, key.c_str(), "only in the original");
      MPI_Info_free(&original);
      CHECK(original == MPI_INFO_NULL);
    } else if (known != model.end() && random() % 2 == 0) {
      MPI_Info_delete(info, key.c_str());
      model.erase(known);
      CHECK(value_in(info, key) == "none");
    } else {
      MPI_Info_set(info, key.c_str(), value.c_str());
      (known != model.end() ? *known : model.emplace_back()) = {key, value};
    }
    REQUIRE(entries_in(info) == model);
  }
  MPI_Info_free(&info);
}

TEST_CASE("the older calls for a value leave the terminator out of its length") {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "key", "value");
  std::array<char, 8> text{};
  int length = 3, found = 0;
  MPI_Info_get_string(info, "key", &length, text.data(), &found);
  CHECK((std::string(text.data()) == "va" && length == 6));
  MPI_Info_get(info, "key", 3, text.data(), &found);
  MPI_Info_get_valuelen(info, "key", &length, &found);
  CHECK((std::string(text.data()) == "val" && length == 5));
  MPI_Info_free(&info);
}

TEST_CASE("the environment's info describes how the program was started") {
  CHECK_THAT(value_in(MPI_INFO_ENV, "command"), Catch::EndsWith("outside_init_tests"));
  CHECK(value_in(MPI_INFO_ENV, "wdir") == std::filesystem::current_path());
  std::string command = "ocean", first = "-x", second = "3";
  std::array argv{command.data(), first.data(), second.data()};
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create_env(3, argv.data(), &info);
  CHECK(value_in(info, "command") == "ocean");
  CHECK(value_in(info, "argv") == "-x 3");
  MPI_Info_free(&info);
}

void check_file_conversions_stay_on_this_thread() {
  const auto negate = [](void* user, MPI_Datatype, int, void* stored, MPI_Offset, void* reads) {
    int is_main = 0;
    MPI_Is_thread_main(&is_main);
    if (reads != nullptr) std::swap(user, stored);
    *static_cast<int*>(stored) = -*static_cast<int*>(user);
    return is_main != 0 ? int{MPI_SUCCESS} : int{MPI_ERR_OTHER};
  };
  const auto measure = [](MPI_Datatype, MPI_Aint* extent, void*) {
    *extent = sizeof(int);
    return int{MPI_SUCCESS};
  };
  int value = 5;
  MPI_Register_datarep("on writing", MPI_CONVERSION_FN_NULL, negate, measure, nullptr);
  MPI_Register_datarep("on reading", negate, MPI_CONVERSION_FN_NULL, measure, &value);
  const std::string path =
      std::filesystem::temp_directory_path() / ("herald-file-" + std::to_string(::getpid()));
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_SELF, path.c_str(),
                MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  for (const char* datarep : {"on writing", "on reading"}) {
    const int before = value;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, datarep, MPI_INFO_NULL);
    SUCCEEDS(MPI_File_iwrite_at(file, 0, &value, 1, MPI_INT, &request));
    SUCCEEDS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    SUCCEEDS(MPI_File_read_all_begin(file, &value, 1, MPI_INT));
    SUCCEEDS(MPI_File_read_all_end(file, &value, MPI_STATUS_IGNORE));
    CHECK(value == -before);
  }
  MPI_File_close(&file);
}

TEST_CASE("the tools interface lasts until its last user ends, and its handles no longer") {
  int count = 0;
  CHECK(MPI_T_cvar_get_num(&count) == MPI_T_ERR_NOT_INITIALIZED);
  std::optional<tools_in_use> outer(std::in_place);
  const cvar spin("HERALD_SPIN");
  {
    const tools_in_use inner;
  }
  CHECK(spin.read<number>() == 200'000);
  outer.reset();
  CHECK(MPI_T_finalize() == MPI_T_ERR_NOT_INITIALIZED);
  outer.emplace();
  CHECK(cvar("HERALD_SPIN").index == spin.index);
  CHECK(spin.write(number{0}) == MPI_T_ERR_INVALID_HANDLE);
}

TEST_CASE_METHOD(tools_in_use,
                 "every setting is a control variable that takes its own value back") {
  for (const config::setting& row : config::all_settings()) {
    const cvar variable{std::string(row.name)};
    std::vector<number> first(static_cast<std::size_t>(variable.count)), second = first;
    SUCCEEDS(MPI_T_cvar_read(variable.handle, first.data()));
    SUCCEEDS(MPI_T_cvar_write(variable.handle, first.data()));
    SUCCEEDS(MPI_T_cvar_read(variable.handle, second.data()));
    CHECK(first == second);
  }
  CHECK(cvar("HERALD_EAGER_LIMIT").read<number>() == 65536);
  CHECK(cvar("HERALD_SHM_CROSS_MEMORY").read<int>() == 1);
  CHECK(cvar("HERALD_TRANSPORTS").text() == "all");
}

TEST_CASE_METHOD(tools_in_use, "a control variable refuses what its setting would") {
  const cvar path("HERALD_LARGE_PATH"), transports("HERALD_TRANSPORTS");
  MPI_T_enum choices = MPI_T_ENUM_NULL;
  SUCCEEDS(MPI_T_cvar_get_info(path.index, nullptr, nullptr, nullptr, nullptr, &choices, nullptr,
                               nullptr, nullptr, nullptr));
  std::array<char, 16> name{};
  int length = name.size(), count = 0, last = 0;
  SUCCEEDS(MPI_T_enum_get_info(choices, &count, nullptr, nullptr));
  SUCCEEDS(MPI_T_enum_get_item(choices, count - 1, &last, name.data(), &length));
  CHECK(std::string(name.data()) == "push");
  CHECK(MPI_T_enum_get_item(choices, count, &last, nullptr, nullptr) == MPI_T_ERR_INVALID_INDEX);
  CHECK(path.write(count) == MPI_T_ERR_INVALID);
  CHECK(cvar("HERALD_EAGER_LIMIT").write(~number{0}) == MPI_T_ERR_INVALID);
  CHECK(MPI_T_cvar_write(transports.handle, "pigeon") == MPI_T_ERR_INVALID);
  CHECK_THAT(error_text(MPI_T_ERR_INVALID), Catch::Contains("HERALD_TRANSPORTS is \"pigeon\""));
  CHECK(transports.text() == "all");
}

std::vector<std::string> pvar_names() {
  int count = 0;
  SUCCEEDS(MPI_T_pvar_get_num(&count));
  std::vector<std::string> names(static_cast<std::size_t>(count));
  for (int index = 0; std::string& each : names) each = pvar_name(index++);
  return names;
}

/// Sends this rank more than a small budget holds, in messages of no bytes.
void check_stalls_for_credit(int rank) {
  const listener stalls("herald_credit_stall");
  const pvar counted("herald_peer_credit_stalls", MPI_T_PVAR_CLASS_COUNTER, MPI_COMM_SELF);
  counted.start();
  std::vector<MPI_Request> requests(2000);
  for (MPI_Request& each : requests) MPI_Isend(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &each);
  for (MPI_Request& each : requests) {
    MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Wait(&each, MPI_STATUS_IGNORE);
  }
  REQUIRE_FALSE(stalls.events.empty());
  CHECK(stalls.events.size() == counted.one());
  CHECK(stalls.events.front().peer == rank);
}

TEST_CASE_METHOD(tools_in_use, "a tool that starts before MPI and ends after it sees all of it") {
  const cvar limit("HERALD_EAGER_LIMIT");
  ::setenv("HERALD_EAGER_LIMIT", "1KiB", 1);
  SUCCEEDS(limit.write(number{16}));
  SUCCEEDS(cvar("HERALD_UNEXPECTED_BUDGET").write(number{65536}));
  const std::vector<std::string> listed = pvar_names();
  const pvar bytes("herald_message_size_bytes_sum", MPI_T_PVAR_CLASS_AGGREGATE);
  bytes.start();
  CHECK(bytes.one() == 0);
  const listener arrivals("herald_message_unexpected");
  int changes_before = 0, changes_after = 0;
  SUCCEEDS(MPI_T_category_changed(&changes_before));

  int provided = 0, rank = 0, size = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  REQUIRE(size == 2); // Listing the variables has left the launcher alone.
  CHECK(pvar_names() == listed);
  CHECK(limit.write(number{32}) == MPI_T_ERR_CVAR_SET_NEVER);
  CHECK(limit.read<number>() == 16);
  const pvar waited_for("herald_peer_sent_rendezvous_bytes", MPI_T_PVAR_CLASS_AGGREGATE,
                        MPI_COMM_SELF);
  waited_for.start();
  talk_to_self(16);
  talk_to_self(17);
  check_stalls_for_credit(rank);
  check_file_conversions_stay_on_this_thread();

  // The runtime's thread takes this message in, but neither it nor a stranger raises the event.
  const pvar came("herald_peer_received_rendezvous_messages", MPI_T_PVAR_CLASS_COUNTER,
                  MPI_COMM_WORLD);
  came.start();
  MPI_Barrier(MPI_COMM_WORLD);
  std::array<char, 20> data{};
  if (rank == 1) {
    MPI_Send(data.data(), 20, MPI_CHAR, 0, 42, MPI_COMM_WORLD);
  } else {
    while (came.all().at(1) == 0) ::usleep(1000);
    std::thread([&] { MPI_Is_thread_main(&provided); }).join();
    MPI_Recv(data.data(), 20, MPI_CHAR, 1, 42, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(std::ranges::count(arrivals.events, 42U, &listener::heard::tag) == 1);
  }
  MPI_Finalize();

  for (const listener::heard& each : arrivals.events)
    CHECK(each.thread == std::this_thread::get_id());
  CHECK(waited_for.one() == 17);
  CHECK(bytes.one() == 35 + (rank == 1 ? 20 : 0));       // Two of them are MPI_Finalize's.
  const std::vector<std::string> at_last = pvar_names(); // Calls that waited have come since.
  CHECK(std::ranges::mismatch(listed, at_last).in1 == listed.end());
  SUCCEEDS(MPI_T_category_changed(&changes_after));
  CHECK((changes_after > changes_before) == (at_last.size() > listed.size()));
}

} // namespace
} // namespace herald::test
