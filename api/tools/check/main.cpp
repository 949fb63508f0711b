// The program behind `herald check`. It is an ordinary job, with one runtime that never uses RDMA
// to keep its ranks in step, and another for each path that it tries.

#include <unistd.h>

#include <climits>
#include <mutex>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "api/settings/transports.hpp"
#include "api/tools/check/options.hpp"
#include "api/tools/check/report.hpp"
#include "api/tools/check/trial.hpp"
#include "transport/host_scope.hpp"
#include "transport/verbs/memory_domain.hpp"
#include "transport/verbs/port_discovery.hpp"

namespace herald::check {
namespace {

namespace verbs = transport::verbs;

host_facts describe_this_host(int rank) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  host_facts host{name.data(), rank, verbs::lockable_bytes(), {}, {}, {}, {}};
  config::configuration values = config::load().values;
  transport::job_place anywhere;
  anywhere.spans_hosts = true;
  bool has_rails = false;
  for (const config::transport_verdict& each : config::make_transports(values, anywhere)) {
    if (each.name != "verbs" && each.name != "ofi") continue;
    if (each.needed || each.is_missed) host.verbs_trouble = each.reason;
    if (each.name == "verbs") has_rails = each.usable();
  }
  if (!has_rails) return host;
  values.verbs.rails = memory::max_adapters; // Ranks on other cores choose other ones.
  for (const verbs::port& each : verbs::discover_ports(values.verbs)) {
    if (!each.rail) {
      host.unused_ports.push_back(each.name() + ": " + each.reason);
      continue;
    }
    host.rails.push_back({each.name(),
                          std::string(verbs::fabric_names.at(static_cast<std::size_t>(each.kind))),
                          each.address, each.limits.mtu_bytes, each.megabits});
  }
  return host;
}

class check_run {
public:
  explicit check_run(std::size_t max_bytes) : max_bytes_(max_bytes) { choose_testers(); }

  /// The first rank gets all the results.
  std::optional<results> run() {
    const settings without_verbs{{"HERALD_TRANSPORTS", "^verbs,ofi"}};
    try_path("default", host_.verbs_trouble.empty() ? settings() : without_verbs);
    const std::size_t most_rails = std::ranges::max(testers_, {}, &member::rails).rails;
    for (std::size_t rail = 0; rail < most_rails; ++rail) {
      try_path(fmt::format("rail {}", rail),
               rail < host_.rails.size()
                   ? settings{{"HERALD_TRANSPORTS", "verbs,tcp"},
                              {"HERALD_VERBS_DEVICES", host_.rails[rail].port}}
                   : without_verbs,
               rail + 1);
    }
    if (most_rails != 0) try_path("tcp", {{"HERALD_TRANSPORTS", "tcp"}});
    return gather();
  }

private:
  struct member {
    int rank;
    std::size_t host;
    std::size_t rails;
  };

  std::vector<member> everyone() const {
    const std::array ours{member{control_.rank(), std::hash<std::string>()(transport::host_scope()),
                                 host_.rails.size()}};
    std::vector<member> all(static_cast<std::size_t>(control_.size()));
    control_.async_allgather(ours, all).wait().value();
    return all;
  }

  /// They are the first rank of each host, or the first two of a job on one host.
  void choose_testers() {
    const std::vector<member> all = everyone();
    std::set<std::size_t> hosts;
    for (const member& each : all) {
      if (hosts.insert(each.host).second) testers_.push_back(each);
    }
    if (testers_.size() == 1 && all.size() > 1) testers_.push_back(all[1]);
    const auto found = std::ranges::find(testers_, control_.rank(), &member::rank);
    if (found != testers_.end()) place_ = found - testers_.begin();
    if (place_) host_ = describe_this_host(control_.rank());
    for (const std::vector<member> again = everyone(); member& each : testers_)
      each = again[static_cast<std::size_t>(each.rank)];
  }

  /// All pairs meet in as many rounds as there are hosts. Only those with `least_rails` take part.
  void try_path(const std::string& path, const settings& chosen, std::size_t least_rails = 0) {
    if (testers_.size() < 2) return;
    const auto note = [&, path](std::string_view line) {
      const std::scoped_lock lock(warnings_mutex_);
      host_.warnings.push_back(fmt::format("{}: {}", path, line));
    };
    const runtime tried =
        runtime::start(place_ || least_rails == 0 ? chosen : settings{{"HERALD_TRANSPORTS", "tcp"}},
                       note)
            .value();
    for (std::size_t round = 0; place_ && round < testers_.size(); ++round) {
      const member& peer = testers_[(round + testers_.size() - *place_) % testers_.size()];
      if (peer.rank == host_.rank || std::min(peer.rails, host_.rails.size()) < least_rails)
        continue;
      pair_result found = try_pair(tried, control_, peer.rank, max_bytes_);
      found.path = path;
      if (found.fault.empty() && least_rails != 0 && found.transport != "verbs")
        found.fault = "the rail is dead, so the pair has fallen back on " + found.transport;
      if (found.from == host_.rank) pairs_.push_back(std::move(found));
    }
    control_.async_barrier().wait().value();
  }

  std::optional<results> gather() {
    results all{{host_}, pairs_};
    if (control_.rank() != 0) {
      if (place_) control_.send(nlohmann::json::to_cbor(all), {.to = 0}).value();
      return std::nullopt;
    }
    for (const member& each : std::span(testers_).subspan(1)) {
      const message heard = control_.receive({.from = each.rank}).value();
      const std::span<const std::uint8_t> cbor = heard.as<std::uint8_t>();
      const auto theirs = nlohmann::json::from_cbor(cbor.begin(), cbor.end()).get<results>();
      all.hosts.push_back(theirs.hosts.at(0));
      all.pairs.insert(all.pairs.end(), theirs.pairs.begin(), theirs.pairs.end());
    }
    return all;
  }

  const std::size_t max_bytes_;
  const runtime control_runtime_ = runtime::start({{"HERALD_TRANSPORTS", "^verbs,ofi"}}).value();
  const communicator control_ = control_runtime_.world();
  std::vector<member> testers_;
  std::optional<std::size_t> place_; ///< This rank's among those.
  std::mutex warnings_mutex_;
  host_facts host_;
  std::vector<pair_result> pairs_;
};

int run(int argc, char** argv) {
  CLI::App app(summary, "herald check");
  options given;
  given.add_to(app);
  CLI11_PARSE(app, argc, argv);

  std::optional<results> found = check_run(given.max_bytes).run();
  if (!found) return 0;
  const report judged(std::move(*found));
  fmt::print("{}", given.format == "json" ? judged.json() : judged.text());
  memory::checked(std::fflush(stdout), "writing the output");
  return judged.faults().empty() ? 0 : 1;
}

} // namespace
} // namespace herald::check

int main(int argc, char** argv) {
  try {
    return herald::check::run(argc, argv);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "herald check: %s\n", failure.what());
    return 2;
  }
}
