#include "actors/client/connect/port.hpp"

#include "transport/tcp/rank_address.hpp"
#include "transport/tcp/tcp_transport.hpp"

namespace herald::actors {
namespace {

void require_gateway(const core& runtime) {
  if (!runtime.takes_clients())
    throw std::runtime_error("ports need tcp, which HERALD_TRANSPORTS leaves out");
}

} // namespace

port_listener::port_listener(core& runtime) : runtime_(runtime) {
  require_gateway(runtime);
  auto [listeners, address] = transport::tcp::open_listeners(runtime.addresses().tcp_options(),
                                                             transport::tcp::reach::all_hosts);
  listeners_ = std::move(listeners);
  address_ = std::move(address);
  const std::uint64_t context = runtime.new_service_context();
  for (const std::shared_ptr<transport::service>& each : listeners_) {
    each->context = context;
    runtime.open(each);
  }
}

leader_link port_listener::accept(const char* call, time_point deadline) const {
  const transport::service& first = *listeners_.front();
  return leader_link::accept(runtime_, call, first.context, deadline, &first.closed);
}

void port_listener::close() const {
  for (const std::shared_ptr<transport::service>& each : listeners_) {
    if (each->closed.exchange(true)) continue;
    each->accepting = false;
    ::shutdown(each->listener.get(), SHUT_RDWR);
    runtime_.close(each);
  }
}

port_caller::port_caller(core& runtime, std::string_view address) : runtime_(runtime) {
  transport::tcp::rank_address where = transport::tcp::rank_address::parse(address);
  if (where.addresses.empty()) throw std::invalid_argument("it has no address");
  require_gateway(runtime);
  side_->proof.secret = where.secret;
  side_->addresses = std::move(where.addresses);
  const std::optional<communicator> pair = runtime.open(side_);
  if (!pair) throw std::runtime_error("this process has as many connections as it can");
  host_ = pair->members.peer(0);
}

port_caller::~port_caller() {
  side_->closed = true;
  runtime_.close(side_);
}

leader_link port_caller::dial(const char* call, time_point deadline) const {
  leader_link::await_service(runtime_, call, side_->context, deadline);
  return leader_link::dial(runtime_, call, host_, side_->context, deadline);
}

} // namespace herald::actors
