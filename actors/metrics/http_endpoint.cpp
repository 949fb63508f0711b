#include "actors/metrics/http_endpoint.hpp"

#include <sys/un.h>

#include <fmt/core.h>

#include "actors/metrics/prometheus.hpp"

namespace herald::actors {
namespace {

constexpr memory::metric address_metric{
    "http_address", "Where this rank serves the metrics of the job's ranks on its host.",
    memory::metric_kind::text, 8};

/// Gives nothing if another rank came first. An abstract socket's name has one holder in a network
/// namespace, as a port has, and leaves no file behind.
memory::descriptor claim_for(const std::string& job) {
  memory::descriptor claim = memory::open_socket(AF_UNIX, SOCK_STREAM);
  memory::checked(claim.get(), "creating a Unix socket");
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t length =
      ("herald-metrics-" + job).copy(&name.sun_path[1], sizeof name.sun_path - 1);
  const int result = ::bind(claim.get(), reinterpret_cast<const sockaddr*>(&name),
                            static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length));
  if (result != 0 && errno == EADDRINUSE) return {};
  memory::checked(result, "naming a Unix socket");
  return claim;
}

} // namespace

http_endpoint::http_endpoint(const std::string& where, const std::string& job,
                             memory::counter_page& page, const thread_starter& start_thread,
                             const log_sink& log) {
  try {
    claim_ = claim_for(job);
    if (!claim_) return;
    server_.emplace(transport::ip_address::resolve(where).front(),
                    http_server::document{"/metrics", prometheus_media_type, [job] {
                                            return prometheus_text(snapshots_on_host(job));
                                          }});
    address_shown_ = page.add_row(page.add_shape({}, {&address_metric, 1}), {});
    address_shown_->set_text(0, address_metric.cells, server_->address().text());
    thread_ = start_thread("herald-metrics", [this] { server_->run(); });
  } catch (const std::exception& failure) {
    address_shown_.reset();
    server_.reset();
    log(fmt::format("HERALD_METRICS_HTTP: the job goes on with no endpoint on this host: {}",
                    failure.what()));
  }
}

http_endpoint::~http_endpoint() {
  stop();
  if (thread_.joinable()) thread_.join();
}

void http_endpoint::stop() noexcept {
  address_shown_.reset();
  if (server_) server_->stop();
}

} // namespace herald::actors
