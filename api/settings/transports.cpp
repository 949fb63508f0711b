#include "api/settings/transports.hpp"

#include <system_error>

#include "transport/host_scope.hpp"
#include "transport/ofi/ofi_transport.hpp"
#include "transport/self/self_transport.hpp"
#include "transport/tcp/tcp_transport.hpp"
#include "transport/verbs/port_discovery.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace herald::config {
namespace {

transport_verdict make_self() {
  transport_verdict verdict{"self", 100, "always on, for a rank's messages to itself", {}};
  verdict.made.mechanism = transport::self::make_transport(verdict.made.info);
  return verdict;
}

transport_verdict make_shm(const configuration& values, const transport::job_place& place) {
  transport_verdict verdict{"shm", 80, "left out by HERALD_TRANSPORTS", {}};
  transport::shm::options options = values.shm;
  options.connect_timeout = values.tcp.connect_timeout;
  options.self = {place.rank, 0};
  options.job_size = place.size;
  options.ranks_on_host = place.ranks_on_host;
  try {
    transport::host_scope(); // Shared windows need it too, perhaps when descriptors are short.
    if (!values.transports.allows(verdict.name)) return verdict;
    verdict.made.mechanism = transport::shm::make_transport(options, verdict.made.info);
    verdict.reason = "sealed memory segments and Unix sockets work";
  } catch (const std::system_error& failure) {
    verdict.reason = failure.what();
  }
  return verdict;
}

/// Opening a device takes longer than the rest of a start, so a job on one host does so only if it
/// is asked to, or has no shared memory.
bool needs_fabric(const transport::job_place& place, bool has_shm) {
  return place.spans_hosts || (!has_shm && place.size != 1);
}

transport_verdict make_verbs(const configuration& values, const transport::job_place& place,
                             bool has_shm) {
  transport_verdict verdict{"verbs", 60, "left out by HERALD_TRANSPORTS", {}};
  if (!values.transports.allows(verdict.name)) return verdict;
  verdict.reason = "HERALD_OFI_PROVIDER takes its place";
  if (values.transports.allows("ofi") && !values.ofi.provider.empty()) return verdict;
  const bool is_asked_for =
      values.transports.asks_for(verdict.name) || !values.verbs.leaves_devices_out;
  verdict.reason = "a job on one host does not need it";
  if (!is_asked_for && !needs_fabric(place, has_shm)) return verdict;
  try {
    verdict.made.mechanism =
        transport::verbs::make_transport(values.verbs, values.tcp, place, verdict.made.info);
    verdict.reason = "for jobs on several hosts";
  } catch (const std::runtime_error& failure) {
    verdict.reason = failure.what();
    verdict.needed = is_asked_for;
    verdict.is_missed = transport::verbs::has_devices() && values.verbs.devices.empty();
    verdict.leaves_device =
        verdict.is_missed &&
        dynamic_cast<const transport::verbs::unsuited_device*>(&failure) != nullptr;
  }
  return verdict;
}

/// Remote keys are those of one fabric, so this serves only in the place of verbs. Unless it is
/// asked for, it takes no provider in software, nor a device that a setting keeps from verbs.
transport_verdict make_ofi(const configuration& values, const transport::job_place& place,
                           bool has_shm, transport_verdict& verbs) {
  transport_verdict verdict{"ofi", 50, "left out by HERALD_TRANSPORTS", {}};
  if (!values.transports.allows(verdict.name)) return verdict;
  const bool is_asked_for =
      values.transports.asks_for(verdict.name) || !values.ofi.provider.empty();
  const bool has_slingshot = transport::ofi::has_slingshot();
  const auto reason_against = [&] {
    if (verbs.usable() || (verbs.needed && !is_asked_for)) return "verbs comes first";
    if (is_asked_for) return "";
    if (!needs_fabric(place, has_shm)) return "a job on one host does not need it";
    return has_slingshot || transport::verbs::has_devices() ? ""
                                                            : "this host has no adapter for it";
  };
  verdict.reason = reason_against();
  if (!verdict.reason.empty()) return verdict;
  try {
    verdict.made.mechanism = transport::ofi::make_transport(
        {values.ofi.provider, is_asked_for || verbs.leaves_device, is_asked_for}, values.tcp, place,
        verdict.made.info);
    const std::string& scope = verdict.made.info.scope;
    verdict.reason =
        "for jobs on several hosts, with the provider " + scope.substr(0, scope.find('.'));
    verbs.needed = verbs.is_missed = false;
  } catch (const std::runtime_error& failure) {
    verdict.reason = failure.what();
    verdict.needed = is_asked_for;
    verdict.is_missed = has_slingshot;
    if (verbs.leaves_device) verbs.reason += "; " + verdict.reason;
  }
  return verdict;
}

/// A job on one host opens no port, or if it has no shared memory only a loopback one.
transport_verdict make_tcp(const configuration& values, const transport::job_place& place,
                           bool has_shm) {
  using transport::tcp::reach;
  transport_verdict verdict{"tcp", 40, "left out by HERALD_TRANSPORTS", {}};
  if (!values.transports.allows(verdict.name)) return verdict;
  const reach who = place.size == 1     ? reach::nobody
                    : place.spans_hosts ? reach::all_hosts
                    : has_shm           ? reach::nobody
                                        : reach::this_host;
  try {
    verdict.made.mechanism = transport::tcp::make_transport(values.tcp, {place.rank, 0}, place.size,
                                                            who, verdict.made.info);
    verdict.reason = "for services, and for jobs on several hosts";
  } catch (const std::runtime_error& failure) {
    verdict.reason = failure.what();
    verdict.needed = true;
  }
  return verdict;
}

} // namespace

std::vector<transport_verdict> make_transports(const configuration& values,
                                               const transport::job_place& place) {
  std::vector<transport_verdict> verdicts;
  verdicts.push_back(make_self());
  verdicts.push_back(make_shm(values, place));
  verdicts.push_back(make_verbs(values, place, verdicts[1].usable()));
  verdicts.push_back(make_ofi(values, place, verdicts[1].usable(), verdicts[2]));
  verdicts.push_back(make_tcp(values, place, verdicts[1].usable()));
  return verdicts;
}

} // namespace herald::config
