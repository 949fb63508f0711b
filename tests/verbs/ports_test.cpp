// The choices among ports, for hardware that the guest does not have.

#include <arpa/inet.h>

#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"
#include "transport/verbs/port_choice.hpp"
#include "transport/verbs/registration_costs.hpp"
#include "transport/verbs/setup_messages.hpp"

namespace herald::transport::verbs {
namespace {

using Catch::Contains;

gid gid_of(const char* text) {
  gid value{};
  REQUIRE(::inet_pton(AF_INET6, text, value.data()) == 1);
  return value;
}

port infiniband_port(const char* device, unsigned gigabits, unsigned near_cpus = 0) {
  port made;
  made.device = device;
  made.is_infiniband = true;
  made.lid = 17;
  made.gids = {{0, gid_of("fe80::1"), false}};
  made.megabits = gigabits * 1000;
  made.near_cpus = near_cpus;
  return made;
}

/// Each address has an entry for RoCE v1 and then one for v2, as on ConnectX adapters.
port ethernet_port(const char* device, std::initializer_list<const char*> addresses) {
  port made = infiniband_port(device, 100);
  made.is_infiniband = false;
  made.gids.clear();
  for (const char* address : addresses) {
    for (const bool is_v2 : {false, true})
      made.gids.push_back({static_cast<unsigned>(made.gids.size()), gid_of(address), is_v2});
  }
  return made;
}

options with_rails(unsigned rails) {
  options settings;
  settings.rails = rails;
  return settings;
}

std::string rails_of(std::vector<port>& ports, const options& settings) {
  choose_rails(ports, settings);
  std::string text;
  for (const port& each : ports) text += each.rail ? std::to_string(*each.rail) : "-";
  return text;
}

TEST_CASE("the fastest ports that are up become rails, the nearest first", "[ports]") {
  std::vector ports{infiniband_port("down", 400, 8), infiniband_port("far", 200),
                    infiniband_port("near", 200, 8), infiniband_port("slow", 100, 8),
                    ethernet_port("storage", {"::ffff:10.0.0.1"})};
  ports[0].flaw = "its state is down";
  CHECK(rails_of(ports, with_rails(1)) == "--0--");
  CHECK(ports[1].reason == "HERALD_VERBS_RAILS is 1");
  CHECK(rails_of(ports, with_rails(4)) == "-10--");
  CHECK(ports[0].reason == "its state is down");
  CHECK_THAT(ports[2].reason, Contains("nearest"));
  CHECK_THAT(ports[2].address, Contains("LID 17"));
  CHECK_THAT(ports[3].reason, Contains("slower than near:1"));
  CHECK_THAT(ports[4].reason, Contains("another kind of fabric"));
}

TEST_CASE("ports are taken or left out by name", "[ports]") {
  std::vector ports{infiniband_port("a", 200), infiniband_port("b", 100),
                    infiniband_port("b", 100)};
  ports[2].number = 2;
  options settings = with_rails(2);
  settings.devices = {"a"};
  CHECK(rails_of(ports, settings) == "-01");
  settings.leaves_devices_out = false;
  settings.devices = {"b:2", "a"};
  CHECK(rails_of(ports, settings) == "1-0");
  settings.devices = {"b:3"};
  CHECK_THROWS_WITH(rails_of(ports, settings), Contains("b:3, but this host has only a:1, b:1"));
}

TEST_CASE("on RoCE a port takes a routable v2 GID, wherever that is in its table", "[ports]") {
  std::vector ports{
      ethernet_port("a", {"fe80::1", "::ffff:169.254.0.1", "fd00::1", "::ffff:10.0.0.1"}),
      ethernet_port("b", {"fe80::2", "fd00::2"}), ethernet_port("c", {"fe80::3"})};
  options settings = with_rails(4);
  CHECK(rails_of(ports, settings) == "0--");
  CHECK_THAT(ports[0].address, Contains("GID 7 (10.0.0.1)"));
  CHECK_THAT(ports[1].address, Contains("GID 3 (fd00::2)"));
  CHECK_THAT(ports[2].reason, Contains("no routable RoCE v2 GID"));
  settings.gid_index = 0;
  CHECK(rails_of(ports, settings) == "012");
  settings.gid_index = 5;
  CHECK(rails_of(ports, settings) == "0--");
  CHECK_THAT(ports[1].reason, Contains("HERALD_VERBS_GID_INDEX=5"));
}

port_address address_at(const char* text) {
  port_address made{};
  made.global = gid_of(text);
  made.is_up = 1;
  return made;
}

TEST_CASE("rails are paired by their networks, and not by their order", "[ports]") {
  const std::array ours{address_at("::ffff:10.1.0.1"), address_at("::ffff:10.2.0.1")};
  std::array theirs{address_at("::ffff:10.2.0.9"), address_at("::ffff:10.1.0.9")};
  CHECK((pair_rails(ours, theirs, true) == std::vector<rail_pair>{{0, 1}, {1, 0}}));
  theirs[1].is_up = 0;
  CHECK((pair_rails(ours, theirs, true) == std::vector<rail_pair>{{1, 0}, {0, 1}}));
}

TEST_CASE("both sides lay the same tracks, and no rail is on two", "[ports]") {
  const unsigned seed = GENERATE(range(0U, 300U));
  CAPTURE(seed);
  test::dice random(seed);
  std::array<std::vector<port_address>, 2> sides;
  for (std::vector<port_address>& side : sides) {
    side.resize(1 + random.below(4));
    for (port_address& each : side) {
      each.global.at(7) = random.one_in(4);
      each.global.at(14) = static_cast<std::uint8_t>(random.below(3));
      each.ordinal = static_cast<std::uint8_t>(random.below(4));
      each.is_infiniband = seed % 2;
      each.is_up = !random.one_in(5);
    }
  }
  const std::vector<rail_pair> here = pair_rails(sides[0], sides[1], true);
  const std::vector<rail_pair> there = pair_rails(sides[1], sides[0], false);
  REQUIRE(here.size() == there.size());
  std::set<unsigned> ours;
  std::set<unsigned> theirs;
  bool has_met_one_down = false;
  for (std::size_t index = 0; index < here.size(); ++index) {
    const auto [one, other] = here[index];
    CHECK((there[index] == rail_pair{other, one}));
    CHECK((ours.insert(one).second && theirs.insert(other).second));
    const bool is_up = sides[0][one].is_up != 0 && sides[1][other].is_up != 0;
    CHECK((!std::exchange(has_met_one_down, !is_up) || !is_up));
    if (seed % 2 != 0) CHECK(sides[0][one].global[7] == sides[1][other].global[7]);
  }
}

TEST_CASE("memory is registered with as many adapters as repay it", "[ports]") {
  CHECK(rails_worth_registering(64 << 10, 2, 200'000) == 0);
  CHECK(rails_worth_registering(1 << 20, 4, 200'000) == 1);
  CHECK(rails_worth_registering(1 << 20, 2, 10'000) == 2);
  CHECK(rails_worth_registering(1 << 20, 0, 10'000) == 0);
}

} // namespace
} // namespace herald::transport::verbs
