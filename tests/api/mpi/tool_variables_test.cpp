#include <atomic>
#include <random>
#include <set>

#include "tests/api/mpi/tools.hpp"
#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

struct reader : fresh_comm, tools_in_use {};

constexpr int counter = MPI_T_PVAR_CLASS_COUNTER;
constexpr int aggregate = MPI_T_PVAR_CLASS_AGGREGATE;

TEST_CASE_METHOD(reader, "a string is cut to its buffer, and its length is that of all of it") {
  const std::string whole = "HERALD_EAGER_LIMIT";
  const int index = cvar(whole).index;
  for (const int room : {0, 1, 7, 18, 19, 30}) {
    std::string buffer(32, '#');
    int length = room;
    SUCCEEDS(MPI_T_cvar_get_info(index, buffer.data(), &length, nullptr, nullptr, nullptr,
                                 buffer.data(), nullptr, nullptr, nullptr));
    std::string expected;
    if (room > 0) expected = whole.substr(0, static_cast<std::size_t>(room - 1)) + '\0';
    expected.resize(buffer.size(), '#');
    CHECK(buffer == expected);
    CHECK(length == 19);
  }
}

TEST_CASE_METHOD(reader, "a setting that is first asked about after MPI_Init is read-only") {
  int scope = 0;
  SUCCEEDS(MPI_T_cvar_get_info(cvar("HERALD_SPIN").index, nullptr, nullptr, nullptr, nullptr,
                               nullptr, nullptr, nullptr, nullptr, &scope));
  CHECK(scope == MPI_T_SCOPE_READONLY);
}

TEST_CASE_METHOD(reader, "a tool's mistake is returned, though the error handler is fatal") {
  int value = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  CHECK(MPI_T_cvar_get_index("HERALD_NOTHING", &value) == MPI_T_ERR_INVALID_NAME);
  CHECK(MPI_T_cvar_get_num(nullptr) == MPI_T_ERR_INVALID);
  CHECK(MPI_T_cvar_handle_alloc(-1, nullptr, &handle, &value) == MPI_T_ERR_INVALID_INDEX);
  CHECK(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &value, nullptr, nullptr) == MPI_T_ERR_INVALID_HANDLE);
  CHECK(MPI_T_category_get_cvars(1 << 20, 1, &value) == MPI_T_ERR_INVALID_INDEX);
  CHECK(MPI_T_pvar_get_index("herald_unexpected_arrivals", aggregate, &value) ==
        MPI_T_ERR_INVALID_NAME);
  CHECK(MPI_T_init_thread(-5, &value) == MPI_T_ERR_INVALID);
  CHECK_THAT(error_text(MPI_T_ERR_INVALID), Catch::Contains("MPI_T_init_thread: required is -5"));

  pvar first("herald_peer_sent_eager_messages", counter, comm);
  const pvar second("herald_unexpected_arrivals", counter);
  MPI_Comm none = MPI_COMM_NULL;
  MPI_T_pvar_handle made = MPI_T_PVAR_HANDLE_NULL;
  CHECK(MPI_T_pvar_handle_alloc(first.session, first.index, &none, &made, &value) ==
        MPI_T_ERR_INVALID_HANDLE);
  CHECK(MPI_T_pvar_start(first.session, second.handle) == MPI_T_ERR_INVALID_HANDLE);
  CHECK(MPI_T_pvar_read(first.session, MPI_T_PVAR_ALL_HANDLES, &value) == MPI_T_ERR_INVALID_HANDLE);
  CHECK(MPI_T_pvar_read(first.session, first.handle, nullptr) == MPI_T_ERR_INVALID);
  const pvar stale = first;
  SUCCEEDS(MPI_T_pvar_handle_free(first.session, &first.handle));
  CHECK(first.handle == MPI_T_PVAR_HANDLE_NULL);
  CHECK(MPI_T_pvar_stop(stale.session, stale.handle) == MPI_T_ERR_INVALID_HANDLE);
  SUCCEEDS(MPI_T_pvar_session_free(&first.session));
  CHECK(first.session == MPI_T_PVAR_SESSION_NULL);
  CHECK(MPI_T_pvar_stop(stale.session, MPI_T_PVAR_ALL_HANDLES) == MPI_T_ERR_INVALID_SESSION);
}

TEST_CASE_METHOD(reader, "each handle counts for itself, however the others are used") {
  struct modelled {
    pvar real{"herald_peer_sent_eager_bytes", aggregate, MPI_COMM_SELF};
    number value = 0;
    bool running = false;
  };
  std::array<modelled, 3> all;
  std::mt19937 random(static_cast<unsigned>(rank) + 5);
  for (int step = 0; step < 120; ++step) {
    auto& [real, value, running] = all[random() % all.size()];
    MPI_T_pvar_handle handle = random() % 2 == 0 ? real.handle : MPI_T_PVAR_ALL_HANDLES;
    number amount = random() % 100;
    switch (random() % 9) {
      case 0:
      case 1: real.start(), running = true; break;
      case 2:
        SUCCEEDS(MPI_T_pvar_stop(real.session, handle));
        running = false;
        break;
      case 3:
        SUCCEEDS(MPI_T_pvar_reset(real.session, handle));
        value = 0;
        break;
      case 4:
        SUCCEEDS(MPI_T_pvar_write(real.session, real.handle, &amount));
        value = amount;
        break;
      case 5:
        SUCCEEDS(MPI_T_pvar_readreset(real.session, real.handle, &amount));
        CHECK(amount == std::exchange(value, 0));
        break;
      case 6: CHECK(real.one() == value); break;
      default:
        talk_to_self(static_cast<int>(amount));
        for (modelled& each : all) each.value += each.running ? amount : 0;
    }
  }
  for (const modelled& each : all) CHECK(each.real.one() == each.value);
}

TEST_CASE_METHOD(reader, "a variable for each peer follows the ranks of its communicator") {
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(comm, 0, -rank, &reversed);
  const pvar sent("herald_peer_sent_eager_bytes", aggregate, reversed);
  const pvar sizes("herald_message_size_bytes", counter);
  const pvar total("herald_message_size_bytes_sum", aggregate, MPI_COMM_NULL, sizes.session);
  sent.start();
  SUCCEEDS(MPI_T_pvar_start(sizes.session, MPI_T_PVAR_ALL_HANDLES));
  std::vector<int> data = series(25, 0);
  MPI_Sendrecv_replace(data.data(), 25, MPI_INT, next, 0, previous, 0, comm, MPI_STATUS_IGNORE);

  std::vector<number> expected(static_cast<std::size_t>(size));
  expected[static_cast<std::size_t>(size - 1 - next)] = 100;
  CHECK(sent.all() == expected);
  expected.assign(32, 0);
  expected[7] = 1; // From 65 to 128 bytes.
  CHECK(sizes.all() == expected);
  CHECK(total.one() == 100);
  MPI_Comm_free(&reversed);
}

TEST_CASE_METHOD(reader, "a communicator's variables are its own, and outlast it") {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(comm, &copy);
  MPI_Comm_set_name(copy, "halo");
  const pvar collectives("herald_communicator_collectives", counter, copy);
  const pvar name("herald_communicator_name", MPI_T_PVAR_CLASS_GENERIC, copy);
  collectives.start();
  for (MPI_Comm each : {copy, comm, copy}) MPI_Barrier(each);
  MPI_Comm_free(&copy);
  CHECK(collectives.one() == 2);
  CHECK(std::string(name.all<char>().data()) == "halo");
}

TEST_CASE_METHOD(reader, "a level follows the runtime, and cannot be stopped or set") {
  const pvar posted("herald_posted_receives", MPI_T_PVAR_CLASS_LEVEL);
  const number before = posted.one();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_SELF, &request);
  talk_to_self(); // The receive has been posted by the end of this, in any progress mode.
  CHECK(posted.one() == before + 1);

  number value = 0;
  CHECK(MPI_T_pvar_start(posted.session, posted.handle) == MPI_T_ERR_PVAR_NO_STARTSTOP);
  CHECK(MPI_T_pvar_stop(posted.session, posted.handle) == MPI_T_ERR_PVAR_NO_STARTSTOP);
  CHECK(MPI_T_pvar_reset(posted.session, posted.handle) == MPI_T_ERR_PVAR_NO_WRITE);
  CHECK(MPI_T_pvar_write(posted.session, posted.handle, &value) == MPI_T_ERR_PVAR_NO_WRITE);
  CHECK(MPI_T_pvar_readreset(posted.session, posted.handle, &value) == MPI_T_ERR_PVAR_NO_ATOMIC);
  SUCCEEDS(MPI_T_pvar_reset(posted.session, MPI_T_PVAR_ALL_HANDLES));
  CHECK(posted.one() == before + 1);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_CASE_METHOD(reader, "a timer is in seconds") {
  const pvar waited("herald_wait_seconds_sum", MPI_T_PVAR_CLASS_TIMER);
  const double bad = -1, head_start = 100;
  CHECK(MPI_T_pvar_write(waited.session, waited.handle, &bad) == MPI_T_ERR_INVALID);
  SUCCEEDS(MPI_T_pvar_write(waited.session, waited.handle, &head_start));
  waited.start();
  const double start = MPI_Wtime();
  double seconds = 0;
  // On a crowded host the message may come before this thread has begun to wait.
  for (int attempt = 0; attempt < 100 && seconds < 0.005; ++attempt) {
    const std::jthread late([] {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    });
    MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    seconds = waited.all<double>().at(0) - head_start;
  }
  CHECK(seconds >= 0.005);
  CHECK(seconds < 10 * (MPI_Wtime() - start)); // The sender waits too, and brief waits are sampled.
}

TEST_CASE_METHOD(reader,
                 "threads that read and reset one handle lose nothing and count nothing twice") {
  const pvar sent("herald_peer_sent_eager_messages", counter, MPI_COMM_SELF);
  sent.start();
  std::atomic<number> sum = 0;
  const auto work = [&] {
    const tools_in_use again;
    for (int i = 0; i < 30; ++i) {
      MPI_Sendrecv_replace(nullptr, 0, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
      number part = 0;
      MPI_T_pvar_readreset(sent.session, sent.handle, &part);
      sum += part;
    }
  };
  {
    const std::array threads{std::jthread(work), std::jthread(work), std::jthread(work)};
  }
  CHECK(sum + sent.one() == 90);
}

using members_call = int(int, int, int*);

std::vector<int> members(members_call* call, int category, int count) {
  std::vector<int> indices = blank(count + 1);
  SUCCEEDS(call(category, count + 1, indices.data()));
  CHECK(indices.back() == -1);
  indices.pop_back();
  return indices;
}

TEST_CASE_METHOD(reader, "the tree of categories holds every variable and event once") {
  std::multiset<int> cvars, pvars, events, categories;
  std::vector<int> pending(1);
  SUCCEEDS(MPI_T_category_get_index("herald", pending.data()));
  while (!pending.empty()) {
    const int index = pending.back();
    pending.pop_back();
    categories.insert(index);
    std::array<int, 4> counts{};
    SUCCEEDS(MPI_T_category_get_info(index, nullptr, nullptr, nullptr, nullptr, &counts[0],
                                     &counts[1], &counts[2]));
    SUCCEEDS(MPI_T_category_get_num_events(index, &counts[3]));
    for (const int each : members(MPI_T_category_get_cvars, index, counts[0])) cvars.insert(each);
    for (const int each : members(MPI_T_category_get_pvars, index, counts[1])) pvars.insert(each);
    for (const int each : members(MPI_T_category_get_events, index, counts[3])) events.insert(each);
    for (const int each : members(MPI_T_category_get_categories, index, counts[2]))
      pending.push_back(each);
  }
  const auto is_all = [](const std::multiset<int>& found, int (*get_num)(int*)) {
    int count = 0;
    return get_num(&count) == MPI_SUCCESS && std::ranges::equal(found, series(count, 0));
  };
  CHECK(is_all(cvars, MPI_T_cvar_get_num));
  CHECK(is_all(pvars, MPI_T_pvar_get_num));
  CHECK(is_all(events, MPI_T_event_get_num));
  CHECK(is_all(categories, MPI_T_category_get_num));

  int protocol = 0, first = 0;
  SUCCEEDS(MPI_T_category_get_index("herald_settings_protocol", &protocol));
  SUCCEEDS(MPI_T_category_get_cvars(protocol, 1, &first));
  CHECK(first == cvar("HERALD_EAGER_LIMIT").index);
}

} // namespace
} // namespace herald::test
