#include <cstring>

#include "tests/api/mpi/tools.hpp"
#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

struct tool : fresh_comm, tools_in_use {};

constexpr const char* sent = "herald_comm_message_sent";

MPI_Count now() {
  MPI_Count ticks = 0;
  SUCCEEDS(MPI_T_source_get_timestamp(0, &ticks));
  return ticks;
}

TEST_CASE_METHOD(tool, "events tell a communicator's messages apart, and name its ranks") {
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(comm, 0, -rank, &reversed);
  const int to = size - 1 - next, from = size - 1 - previous;
  const listener out(sent, reversed), everywhere("herald_message_sent");
  const listener expected("herald_comm_message_expected", reversed);
  const listener unexpected("herald_comm_message_unexpected", reversed);
  const MPI_Count start = now();
  std::array<int, 3> data{};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(data.data(), 2, MPI_INT, from, 11, reversed, &request);
  MPI_Barrier(comm);
  MPI_Send(series(2, 0).data(), 2, MPI_INT, to, 11, reversed);
  MPI_Send(series(3, 0).data(), 3, MPI_INT, to, 12, reversed);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Probe(from, 12, reversed, MPI_STATUS_IGNORE);
  MPI_Recv(data.data(), 3, MPI_INT, from, 12, reversed, MPI_STATUS_IGNORE);

  const auto is = [&](const listener::heard& event, int peer, number tag, number bytes) {
    return event.peer == peer && event.collective == 0 && event.tag == tag &&
           event.bytes == bytes && event.at >= start && event.at <= now();
  };
  REQUIRE(out.events.size() == 2);
  CHECK(is(out.events[0], to, 11, 8));
  CHECK(is(out.events[1], to, 12, 12));
  REQUIRE(expected.events.size() == 1);
  CHECK(is(expected.events[0], from, 11, 8));
  REQUIRE(unexpected.events.size() == 1);
  CHECK(is(unexpected.events[0], from, 12, 12));
  CHECK(is(everywhere.events.back(), next, 12, 12));
  CHECK(everywhere.events.front().collective == (size > 1));
  MPI_Comm_free(&reversed);
}

TEST_CASE_METHOD(tool, "a copy of an event is laid out as its type says, and the event then ends") {
  static std::array<char, 64> copy;
  static MPI_T_event_instance kept;
  static int source, past_the_end;
  copy.fill('#');
  const listener copier(sent, MPI_COMM_SELF, [](MPI_T_event_instance event, auto...) {
    MPI_T_event_copy(kept = event, copy.data());
    source = -1;
    MPI_T_event_get_source(event, &source);
    past_the_end = MPI_T_event_read(event, 4, copy.data());
  });
  talk_to_self(5, 77);

  std::array<MPI_Datatype, 5> types{};
  std::array<MPI_Aint, 5> offsets{};
  int count = 5;
  MPI_T_enum names = MPI_T_ENUM_NULL;
  MPI_Info hints = MPI_INFO_NULL;
  SUCCEEDS(MPI_T_event_get_info(copier.index, nullptr, nullptr, nullptr, types.data(),
                                offsets.data(), &count, &names, &hints, nullptr, nullptr, nullptr));
  REQUIRE(count == 4);
  SUCCEEDS(MPI_T_event_handle_set_info(copier.handle, hints));
  MPI_Info stale = hints;
  MPI_Info_free(&hints);
  CHECK(MPI_T_event_handle_set_info(copier.handle, stale) == MPI_T_ERR_INVALID_HANDLE);
  std::array<char, 8> name{};
  int length = name.size(), value = 0;
  SUCCEEDS(MPI_T_enum_get_item(names, 2, &value, name.data(), &length));
  CHECK(std::string(name.data()) == "tag");
  CHECK(types[2] == MPI_UINT64_T);
  std::uint64_t tag = 0;
  std::memcpy(&tag, copy.data() + offsets[2], sizeof tag);
  CHECK(tag == 77);
  CHECK(copy.at(static_cast<std::size_t>(offsets[3]) + 8) == '#');
  CHECK(source == 0);
  CHECK(past_the_end == MPI_T_ERR_INVALID_INDEX);
  CHECK(MPI_T_event_copy(kept, copy.data()) == MPI_T_ERR_INVALID_HANDLE);
}

TEST_CASE_METHOD(tool, "of several callbacks, only the one that asks for least is called") {
  listener strict(sent, MPI_COMM_SELF);
  int calls = 0;
  const auto set = [&](MPI_T_event_cb_function* callback) {
    SUCCEEDS(MPI_T_event_register_callback(strict.handle, MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL,
                                           &calls, callback));
  };
  set([](auto, auto, auto, void* count) { ++*static_cast<int*>(count); });
  talk_to_self();
  CHECK(strict.events.empty());
  set(nullptr);
  talk_to_self();
  CHECK(calls == 1);
  CHECK(strict.events.size() == 1);
}

TEST_CASE_METHOD(tool, "a callback may communicate and free its registration") {
  static std::string story;
  story.clear();
  const listener once(sent, MPI_COMM_SELF, [](auto, MPI_T_event_registration handle, auto, auto) {
    story += "(";
    talk_to_self(1, 9);
    MPI_T_event_handle_free(handle, nullptr, [](auto...) { story += "freed"; });
    story += ")";
  });
  const listener other(sent, MPI_COMM_SELF);
  talk_to_self();
  talk_to_self();
  CHECK(story == "()freed");
  CHECK(other.events.size() == 3);
  CHECK(MPI_T_event_set_dropped_handler(once.handle, nullptr) == MPI_T_ERR_INVALID_HANDLE);
}

TEST_CASE_METHOD(tool, "events that overflow are reported as dropped, before any later one") {
  constexpr std::size_t flood = 8500;
  listener early(sent, MPI_COMM_SELF);
  static std::size_t heard_by_then;
  SUCCEEDS(MPI_T_event_set_dropped_handler(early.handle,
                                           [](MPI_Count count, auto, auto, auto, void* data) {
                                             auto& self = *static_cast<listener*>(data);
                                             self.dropped += count;
                                             heard_by_then = self.events.size();
                                           }));
  std::vector<MPI_Request> requests(2 * flood);
  for (std::size_t i = 0; i < flood; ++i) {
    MPI_Irecv(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_SELF, &requests[2 * i]);
    MPI_Isend(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_SELF, &requests[2 * i + 1]);
  }
  CHECK(early.events.empty()); // Calls that return a request raise nothing.
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  CHECK(early.events.size() == 8192);
  CHECK(early.dropped == flood - 8192);
  talk_to_self(1, 2);
  CHECK(early.events.back().tag == 2);
  CHECK(heard_by_then <= 8192);
}

TEST_CASE_METHOD(tool, "a registration hears nothing from before its callback") {
  const listener early(sent, MPI_COMM_SELF);
  const pvar left("herald_peer_sent_eager_messages", MPI_T_PVAR_CLASS_COUNTER, MPI_COMM_SELF);
  left.start();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
  MPI_Request second = MPI_REQUEST_NULL;
  MPI_Isend(nullptr, 0, MPI_INT, 0, 1, MPI_COMM_SELF, &second);
  while (left.one() != 2) std::this_thread::yield(); // Then the first one's event is queued.
  const listener late(sent, MPI_COMM_SELF);
  for (int tag : {0, 1}) MPI_Recv(nullptr, 0, MPI_INT, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  for (MPI_Request* each : {&request, &second}) MPI_Wait(each, MPI_STATUS_IGNORE);
  CHECK(early.events.size() == 2);
  CHECK(std::ranges::count(late.events, 0U, &listener::heard::tag) == 0);
}

} // namespace
} // namespace herald::test
