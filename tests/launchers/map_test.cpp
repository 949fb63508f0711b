// Host lists, and the maps that are made from them.

#include <sys/mman.h>

#include <cstdlib>
#include <fstream>
#include <random>

#include <fmt/core.h>

#include "api/tools/mpiexec/host_names.hpp"
#include "api/tools/mpiexec/rank_map.hpp"
#include "memory/os/descriptor.hpp"
#include "tests/support/catch.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/process_mapping.hpp"

namespace herald::launcher {
namespace {

using Catch::Contains;
using names = std::vector<std::string>;

/// Such as `me@a:2/4`, where the last number is `max_slots`.
std::string text_of(const host_list& entries) {
  std::string text;
  for (const host& each : merged(entries)) {
    text += fmt::format("{}{}{}{}:{}", text.empty() ? "" : " ", each.user,
                        each.user.empty() ? "" : "@", each.name, each.slots);
    if (each.max_slots != unlimited) text += fmt::format("/{}", each.max_slots);
    for (const std::string& field : {each.interface, each.binding})
      text += field.empty() ? "" : '+' + field;
  }
  return text;
}

std::string from_file(const std::string& bytes) {
  const memory::descriptor file(::memfd_create("hosts", MFD_CLOEXEC));
  const std::string path = fmt::format("/dev/fd/{}", file.get());
  std::ofstream(path) << bytes;
  return text_of(read_host_file(path));
}

std::string map_text(std::string_view hosts, unsigned ranks, dealing order) {
  return rank_map(merged(parse_host_list(hosts)), ranks, order).text();
}

TEST_CASE("ranges expand as Slurm's do", "[maps]") {
  CHECK(expand_names("r[1-2]n[08-09,11],x") ==
        names{"r1n08", "r1n09", "r1n11", "r2n08", "r2n09", "r2n11", "x"});
  CHECK(expand_names("n[9-10]-ib,[099-100]") == names{"n9-ib", "n10-ib", "099", "100"});
}

TEST_CASE("slots come in two spellings, and those of a repeated host add up", "[maps]") {
  CHECK(text_of(parse_host_list("b:4, n[1,3] slots=2,a,b")) == "b:5 n1:2 n3:2 a:1");
}

TEST_CASE("a bad list is refused with its cause", "[maps]") {
  const auto [list, cause] = GENERATE(table<std::string, std::string>({
      {"", "is empty"},
      {"a,,b", "is empty"},
      {"-a", "starts with a dash"},
      {"a;b", "may hold only"},
      {"$(a)", "may hold only"},
      {"a]", "may hold only"},
      {"a[1-2", "no ']'"},
      {"a[]", "not N or N-M"},
      {"a[1-]", "not N or N-M"},
      {"a[1-[2]]", "not N or N-M"},
      {"a[1-99999999999999999999]", "up to 18 digits"},
      {"a[3-1]", "runs backwards"},
      {"a[0-999999999999999999]", "over 1000000 hosts"},
      {"a[1-1000]b[1-1000]c[1-1000]", "over 1000000 hosts"},
      {std::string(300, 'a'), "over 253 bytes"},
      {"a:-1", "slot count \"-1\""},
      {"a slots=many", "slot count \"many\""},
      {"a:10000000,a", "a has over"},
      {"a b", "is no count and none of"},
      {"a:2 slots=3", "two slot counts"},
      {"a slots=4 max_slots=2", "exceed its max_slots"},
      {"-oProxyCommand@a", "the user"},
      {"me@a,you@a", "with both \"me\" and \"you\""},
      {"a port=22", "ssh's configuration"},
  }));
  CHECK_THROWS_WITH(merged(parse_host_list(list)), Contains(cause));
}

TEST_CASE("host files are read as people save them", "[maps]") {
  const std::string expected = "a:4 b:2";
  CHECK(from_file("\xEF\xBB\xBF# ours\r\n\r\n\ta\tslots=4 # big\r\n \t\r\nb:2") == expected);
  CHECK(from_file("a:4\rb\rb\r") == expected);
  CHECK(from_file(std::string("\xFF\xFE"
                              "a\0\r\0\n\0",
                              8)) == "a:1");
  CHECK_THROWS_WITH(from_file("a\r\n\r\n# c\r\nb slots=\r\n"), Contains("line 4: the slot count"));
}

TEST_CASE("host files of other launchers and batch systems are read", "[maps]") {
  const auto [line, expected] = GENERATE(table<std::string, std::string>({
      {"a slots = 4", "a:4"},
      {"a cpu=4", "a:4"},
      {"a count=4", "a:4"},
      {"a 4", "a:4"},
      {"a max_slots=4", "a:4/4"},
      {"a max-slots=4 slots=2", "a:2/4"},
      {"a slots=0", "a:0"},
      {"me@a:2", "me@a:2"},
      {"a:2 user=me ifhn=a-ib binding=user:0,2+3", "me@a:2+a-ib+user:0,2+3"},
      {"fd00::1 slots=2", "fd00::1:2"},
      {"me@[fe80::1%eth0]:3", "me@fe80::1%eth0:3"},
      {"a 4 all.q@a UNDEFINED", "a:4"},
      {"a 2 all.q@a 0,0:0,1\na 1 long.q@a <NULL>", "a:3"},
  }));
  CHECK(from_file(line) == expected);
}

TEST_CASE("Slurm's counts for each node are read, or ignored if malformed", "[maps]") {
  const auto counts = [](const char* text) {
    ::setenv("COUNTS", text, 1);
    return transport::slurm_counts_in("COUNTS");
  };
  CHECK(counts("4(x2),1") == std::vector<unsigned>{4, 4, 1});
  for (const char* malformed : {"", "0", "4(x2", "4,", "4x", "1(x4000000000)"})
    CHECK(counts(malformed).empty());
}

TEST_CASE("a map is printed in ranges", "[maps]") {
  CHECK(map_text("r[1-2]n[001-064,070]:4,big:8,idle", 523, by_slot) ==
        "523 ranks on 131 hosts, by slot\n"
        "r[1-2]n[001-064,070]: ranks 0-519 (4 at a time)\n"
        "big: ranks 520-522\n");
  CHECK(map_text("n[1-2]:4,big:6", 14, by_node) ==
        "14 ranks on 3 hosts, by node\n"
        "n[1-2]: ranks 0-1,3-4,...,9-10 (1 at a time)\n"
        "big: ranks 2,5,...,11,12-13\n");
}

TEST_CASE("a map of 100,000 ranks takes under a kilobyte", "[maps]") {
  const dealing order = GENERATE(by_slot, by_node);
  const char* hosts = GENERATE("r[001-100]n[0001-1000]", "a[1-700]:64,b[1-500]:128", "a,b:2");
  CHECK(map_text(hosts, 100'000, order).size() < 1000);
}

/// The rules of mapping, followed one rank at a time.
names placed_one_by_one(const host_list& hosts, unsigned ranks, dealing rule) {
  std::vector<unsigned> counts(hosts.size());
  for (unsigned left = ranks, filling = 1; left != 0;) {
    const unsigned before = left;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      const unsigned most = std::min(filling * hosts[i].slots, hosts[i].max_slots);
      for (unsigned turn = 0; turn < rule.mapping && left != 0 && counts[i] < most; ++turn) {
        ++counts[i];
        --left;
      }
    }
    if (left == before) ++filling;
  }
  names placed;
  while (placed.size() < ranks) {
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      const unsigned taken =
          std::min({counts[i], rule.ranking, rule.goes_round ? hosts[i].slots : unlimited});
      placed.insert(placed.end(), taken, hosts[i].name);
      counts[i] -= taken;
    }
  }
  return placed;
}

TEST_CASE("random lists fold without loss, and map as the rules say", "[maps]") {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
    const auto range = [&] {
      const unsigned first = below(12);
      const unsigned width = 1 + below(3);
      return fmt::format("[{:0{}}-{}]", first, width, first + below(4));
    };
    std::string list = below(2) == 0 ? "head" : "n7";
    for (unsigned entries = below(5); entries-- != 0;) {
      list += ',' + names{"n", "r1n", "10.0.", ""}[below(4)] + range();
      if (below(3) == 0) list += names{"x", "0", ""}[below(3)] + range();
      list += names{"", "", "-ib", ":2", ":5", ":0", ":2 max_slots=3"}[below(7)];
    }
    const unsigned ranks = 1 + below(120);
    const std::array turns{unlimited, unlimited, 1U, 2U};
    const dealing order{turns.at(below(4)), turns.at(below(4)), below(3) == 0};
    CAPTURE(seed, list, ranks, order.mapping, order.ranking, order.goes_round);

    const host_list hosts = merged(parse_host_list(list));
    names all;
    for (const host& each : hosts) all.push_back(each.name);
    REQUIRE(expand_names(fold_names(all)) == all);

    const rank_map map(hosts, ranks, order);
    host_list used = map.used_hosts();
    names placed;
    const std::vector<int> host_of = map.host_of_each_rank();
    for (const int index : host_of) {
      host& place = used.at(static_cast<std::size_t>(index));
      placed.push_back(place.name);
      --place.slots;
    }
    REQUIRE(transport::hosts_in(transport::mapping_for(host_of), ranks) == host_of);
    REQUIRE(rank_map(map.used_hosts(), host_of).host_of_each_rank() == host_of);
    REQUIRE(placed == placed_one_by_one(hosts, ranks, order));
    REQUIRE(std::ranges::all_of(used, [](const host& each) { return each.slots == 0; }));
  }
}

} // namespace
} // namespace herald::launcher
