#include "api/settings/transports.hpp"

#include <system_error>

#include "transport/self/self_transport.hpp"

namespace herald::config {
namespace {

transport_verdict make_self() {
  transport_verdict verdict{"self", 100, "always on, for a rank's messages to itself", {}};
  verdict.made.mechanism = transport::self::make_transport(verdict.made.offer);
  return verdict;
}

transport_verdict make_shm(const configuration& values, const transport::job_place& place) {
  transport_verdict verdict{"shm", 80, "left out by HERALD_TRANSPORTS", {}};
  if (!values.transports.allows(verdict.name)) return verdict;
  try {
    verdict.made.mechanism =
        transport::shm::make_transport(values.shm, {place.rank, 0}, place.size, verdict.made.offer);
    verdict.reason = "sealed memory segments and Unix sockets work";
  } catch (const std::system_error& failure) {
    verdict.reason = failure.what();
  }
  return verdict;
}

} // namespace

std::vector<transport_verdict> make_transports(const configuration& values,
                                               const transport::job_place& place) {
  std::vector<transport_verdict> verdicts;
  verdicts.push_back(make_self());
  verdicts.push_back(make_shm(values, place));
  verdicts.push_back({"verbs", 60, "not part of this release", {}});
  verdicts.push_back({"tcp", 40, "not part of this release", {}});
  return verdicts;
}

} // namespace herald::config
