// The ofi transport's own behaviour. The transport suite and the MPI tests run on it too.

#include <future>
#include <list>
#include <numeric>

#include "tests/support/served_region.hpp"
#include "transport/ofi/provider_choice.hpp"

namespace herald::test {
namespace {

using transport::ip_address;

/// What libfabric might offer on some host.
class offers {
public:
  offers& add(const char* provider, const char* adapter, const char* address = nullptr) {
    offer& next = all_.emplace_back();
    next.info.fabric_attr = &next.fabric;
    next.info.domain_attr = &next.domain;
    next.fabric.prov_name = const_cast<char*>(provider);
    next.domain.name = const_cast<char*>(adapter);
    if (address != nullptr) {
      next.info.addr_format = FI_SOCKADDR_IN;
      next.address = ip_address::look_up(address, true).front();
      next.info.src_addr = const_cast<sockaddr*>(next.address->raw());
    }
    if (all_.size() > 1) std::prev(all_.end(), 2)->info.next = &next.info;
    return *this;
  }

  offers& at_infiniband_address() {
    all_.back().info.addr_format = FI_SOCKADDR_IB;
    return *this;
  }

  std::string choice(const transport::ofi::options& settings, unsigned rank = 0) const {
    const std::array ours{ip_address::look_up("10.0.0.1", true).front(),
                          ip_address::look_up("10.0.1.1", true).front()};
    const fi_info* chosen = transport::ofi::choose_offer(&all_.front().info, settings, ours, rank);
    return chosen != nullptr ? chosen->domain_attr->name : "none";
  }

private:
  struct offer {
    fi_info info{};
    fi_fabric_attr fabric{};
    fi_domain_attr domain{};
    std::optional<ip_address> address;
  };

  std::list<offer> all_;
};

TEST_CASE("a provider for hardware is chosen, and one in software only if that is allowed",
          "[ofi]") {
  offers found;
  found.add("tcp;ofi_rxm", "public", "192.0.2.1").add("shm", "shm");
  CHECK(found.choice({}) == "none");
  found.add("tcp;ofi_rxm", "second", "10.0.1.1").add("tcp;ofi_rxm", "first", "10.0.0.1");
  CHECK(found.choice({}) == "first");
  CHECK(found.choice({"", true, false}) == "none");
  found.add("verbs;ofi_rxm", "irdma0", "10.9.0.1").add("verbs;ofi_rxm", "irdma1", "10.9.1.1");
  CHECK(found.choice({"", true, false}, 1) == "irdma0");
  CHECK(found.choice({"", false, false}) == "none");
  found.add("efa", "efa0").add("efa", "efa0").add("efa", "efa1");
  for (const unsigned rank : {0U, 1U, 2U})
    CHECK(found.choice({"", false, false}, rank) == "efa" + std::to_string(rank % 2));
}

TEST_CASE("verbs is used at an IP address if it has one, and under rxd only by name", "[ofi]") {
  offers found;
  found.add("verbs;ofi_rxd", "datagrams");
  CHECK(found.choice({}) == "none");
  CHECK(found.choice({"verbs"}) == "none");
  found.add("verbs;ofi_rxm", "by GID").at_infiniband_address();
  CHECK(found.choice({"verbs"}) == "by GID");
  found.add("verbs;ofi_rxm", "by IP", "10.9.0.1");
  found.add("verbs;ofi_rxm", "by another GID").at_infiniband_address();
  CHECK(found.choice({"verbs"}) == "by IP");
  CHECK(found.choice({"verbs;ofi_rxd"}) == "datagrams");
}

config::text_map over_ofi(const std::string& mode) {
  return {{"HERALD_TRANSPORTS", "ofi"}, {"HERALD_PROGRESS", mode}, {"HERALD_SPIN", "0"}};
}

TEST_CASE("a large message is read straight into its buffer, from a rank that is computing",
          "[ofi]") {
  local_job job(2, over_ofi("auto"));
  const bytes data = noise(20'000'000, 1);
  for (const int waiter : {0, 1}) {
    bytes into(data.size());
    const std::array ends{&job.send(0, 1, 1, data), &job.receive(1, 0, 1, into)};
    REQUIRE(job[waiter].wait_for("test", *ends.at(static_cast<std::size_t>(waiter))));
    for (const operation* each : ends) REQUIRE(job.finish(*each) == outcome::success);
    CHECK((into == data));
  }
  CHECK(local_job::count("ofi", "pulled_bytes") == 2 * data.size());
  CHECK(local_job::count("ofi", "sends") < 20);
}

TEST_CASE("a burst shares its sends, and leaves though its sender never comes back", "[ofi]") {
  local_job job(2, over_ofi("auto"));
  job.catch_up(0, 1);
  const std::uint64_t before = local_job::count("ofi", "sends");
  constexpr std::size_t count = 500;
  std::deque<bytes> sent;
  for (std::size_t i = 0; i < count; ++i) job.send(0, 1, 1, sent.emplace_back(noise(i % 70, i)));
  for (const bytes& each : sent) {
    bytes into(each.size());
    REQUIRE(job[1].wait_for("test", job.receive(1, 0, 1, into)));
    REQUIRE((into == each));
  }
  CHECK(local_job::count("ofi", "sends") - before < count / 2);
}

TEST_CASE("puts and gets go through RMA, in order and from any layout", "[ofi]") {
  served_region region(2, part_source::registered, "ofi");
  std::deque<std::vector<long>> put;
  std::deque<std::vector<long>> got;
  for (const std::size_t count : {1U, 1000U, 90'000U, 3U, 3U}) {
    std::vector<long>& data = put.emplace_back(count);
    std::iota(data.begin(), data.end(), put.size());
    const actors::area place{8, words_in(data).size};
    region.start({verb::put, 0, place, words_in(data)}, 1);
    region.start({verb::get, 0, place, {}, words_in(got.emplace_back(count))}, 1);
  }
  const auto every_other = memory::layout::repeat(memory::layout::plain(8), 40'000, 16);
  std::vector<long> wide(80'000);
  region.start({verb::get, 0, {32, 320'000}, {}, {words_in(wide).base, 320'000, &every_other}}, 1);
  REQUIRE(region.flush(1) == outcome::success);
  CHECK((got == put));
  for (std::size_t i = 0; i < 40'000; ++i) REQUIRE(wide[2 * i] == region.words[4 + i]);
  CHECK(region.shown("served_requests") == 0);
}

TEST_CASE("a rank that stops waits until a slow peer has all its frames", "[ofi]") {
  local_job job(2, over_ofi("manual"));
  job.catch_up(0, 1);
  const bytes data = noise(5000, 1);
  constexpr int count = 10;
  for (int i = 0; i < count; ++i) job.finish(job.send(0, 1, 1, data));
  auto stopped = std::async(std::launch::async, [&] { job[0].stop(); });
  CHECK(stopped.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout);
  while (stopped.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) job[1].poll();
  for (int i = 0; i <= count; ++i) {
    bytes into(data.size());
    REQUIRE(job.finish(job.receive(1, 0, 1, into)) ==
            (i < count ? outcome::success : outcome::peer_closed));
    CHECK((i == count || into == data));
  }
}

} // namespace
} // namespace herald::test
