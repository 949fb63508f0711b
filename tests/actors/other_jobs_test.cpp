#include <malloc.h>

#include <random>
#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"

namespace herald::test {
namespace {

const config::text_map on_loopback{{"HERALD_TCP_INTERFACES", "lo"}};

void stay_on_loopback(unsigned /*rank*/, actors::core_options& options) {
  options.network = config::load(on_loopback).values.tcp;
}

TEST_CASE("a process has one id, by whomever and however often it is introduced", "[protocol]") {
  const std::array jobs{local_job(2, {}), local_job(2, {}), local_job(2, {})};
  const auto runtime = [&](unsigned process) -> actors::core& {
    return jobs.at(process / 2)[static_cast<int>(process % 2)];
  };
  std::array<std::map<unsigned, actors::peer_id>, 6> known;
  for (unsigned each = 0; each < 6; ++each) known.at(each)[each] = {each % 2, 0};

  std::mt19937 random(GENERATE(1U, 2U));
  for (int step = 0; step < 300; ++step) {
    const auto teller = static_cast<unsigned>(random() % 6);
    const auto hearer = static_cast<unsigned>(random() % 6);
    std::vector<unsigned> processes;
    std::vector<actors::peer_id> members;
    for (const auto& [process, id] : known.at(teller)) {
      if (random() % 2 == 0) continue;
      processes.push_back(process);
      members.push_back(id);
    }
    const actors::group told(members);
    const actors::group heard =
        runtime(hearer).addresses().meet(runtime(teller).addresses().introduce(told));
    REQUIRE(runtime(hearer).addresses().names_of(heard) ==
            runtime(teller).addresses().names_of(told));
    for (std::size_t i = 0; i < processes.size(); ++i) {
      const actors::peer_id id = heard.peer(static_cast<int>(i));
      REQUIRE(known.at(hearer).try_emplace(processes[i], id).first->second == id);
      REQUIRE(id.is_external() == (processes[i] / 2 != hearer / 2));
    }
  }
  for (const auto& ids : known) {
    std::set<std::uint32_t> indexes;
    for (const auto& [process, id] : ids) indexes.insert(id.index);
    CHECK(indexes.size() == 6);
  }
}

TEST_CASE("a peer of another job that calls before it has been met is answered, and keeps its id",
          "[protocol][two_jobs]") {
  const config::text_map settings{{"HERALD_PROGRESS", "auto"}};
  const local_job callers(1, settings, stay_on_loopback);
  const local_job callees(2, settings, stay_on_loopback);
  actors::core& caller = callers[0];
  actors::core& callee = callees[1];
  callee.addresses().open_to_neighbours();
  callee.flush();
  const actors::communicator outward{
      caller.addresses().meet(callee.addresses().introduce(callee.self().members)), 0,
      actors::address_book::context_across_jobs()};

  const bytes sent = noise(100, 1);
  operation send;
  send.data = memory::buffer::of(sent.data(), sent.size());
  outward.aim(send, 0, 7);
  REQUIRE(caller.perform("test", send)); // It has had to be given credit.
  CHECK(send.result == outcome::success);

  const actors::communicator inward{
      callee.addresses().meet(caller.addresses().introduce(caller.self().members)), 0,
      outward.context};
  bytes into(100);
  operation receive;
  receive.kind = action::receive;
  receive.data = memory::buffer::of(into.data(), into.size());
  inward.expect(receive, actors::any_source, 7, 0);
  REQUIRE(callee.perform("test", receive));
  CHECK(receive.peer == inward.members.peer(0));
  CHECK((into == sent));

  inward.aim(send, 0, 8);
  callee.start(send);
  outward.expect(receive, actors::any_source, 8, 0);
  REQUIRE(caller.perform("test", receive));
  REQUIRE(callee.wait_for("test", send));
  CHECK(receive.peer == outward.members.peer(0));
}

TEST_CASE("processes of other jobs that have left take no memory, unless a communicator has them",
          "[protocol][two_jobs][shm]") {
  const config::text_map settings{{"HERALD_PROGRESS", "auto"}};
  const local_job home(1, settings);
  actors::core& host = home[0];
  const auto greet = [&] {
    const local_job visitors(1, settings);
    actors::core& visitor = visitors[0];
    const std::uint64_t context = actors::address_book::context_across_jobs();
    const auto view = [&](actors::core& own, actors::core& other) {
      return own.establish(
          {own.addresses().meet(other.addresses().introduce(other.self().members)), 0, context},
          "");
    };
    const actors::communicator inward = view(host, visitor);
    operation send;
    view(visitor, host).aim(send, 0, 0);
    visitor.perform("test", send);
    operation receive;
    receive.kind = action::receive;
    inward.expect(receive, 0, 0, 0);
    host.perform("test", receive);
    visitor.stop();
    host.perform("test", receive);
    REQUIRE(receive.result == outcome::peer_closed);
    return inward;
  };
  const auto name_of = [&](actors::peer_id peer) { return host.peers().global_name_of(peer); };
  const actors::communicator kept = greet();
  const actors::peer_id forgotten = greet().members.peer(0);
  const std::array names{name_of(kept.members.peer(0)), name_of(forgotten)};
  std::array<std::size_t, 2> heap{};
  for (std::size_t& each : heap) {
    for (int i = 0; i < 128; ++i) greet();
    each = ::mallinfo2().uordblks;
  }
  CHECK(heap[1] < heap[0] + 128UL * 256); // Freed contexts take some, up to a bound.
  CHECK(name_of(kept.members.peer(0)) == names[0]);
  CHECK(name_of(forgotten) != names[1]);
  CHECK(host.peers().failure_of(forgotten)->kind == outcome::peer_closed);
}

} // namespace
} // namespace herald::test
