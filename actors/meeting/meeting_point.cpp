#include "actors/meeting/meeting_point.hpp"

#include "transport/tcp/rank_address.hpp"
#include "transport/tcp/tcp_transport.hpp"

namespace herald::actors {
namespace {

void require_gateway(const core& runtime) {
  if (!runtime.takes_guests())
    throw std::runtime_error("ports need tcp, which HERALD_TRANSPORTS leaves out");
}

} // namespace

meeting_point::meeting_point(core& runtime) : runtime_(runtime) {
  require_gateway(runtime);
  auto [doors, address] =
      transport::tcp::open_doors(runtime.addresses().network(), transport::tcp::reach::all_hosts);
  doors_ = std::move(doors);
  address_ = std::move(address);
  const std::uint64_t context = runtime.new_context();
  for (const std::shared_ptr<transport::service>& each : doors_) {
    each->context = context;
    runtime.open(each);
  }
}

line meeting_point::pick_up(const char* call, time_point deadline) const {
  const transport::service& first = *doors_.front();
  return line::pick_up(runtime_, call, first.context, deadline, &first.closed);
}

void meeting_point::close() const {
  for (const std::shared_ptr<transport::service>& each : doors_) {
    if (each->closed.exchange(true)) continue;
    each->accepting = false;
    ::shutdown(each->door.get(), SHUT_RDWR);
    runtime_.close(each);
  }
}

visit::visit(core& runtime, std::string_view address) : runtime_(runtime) {
  transport::tcp::rank_address where = transport::tcp::rank_address::parse(address);
  if (where.addresses.empty()) throw std::invalid_argument("it has no address");
  require_gateway(runtime);
  side_->secret = where.secret;
  side_->addresses = std::move(where.addresses);
  const std::optional<communicator> pair = runtime.open(side_);
  if (!pair) throw std::runtime_error("this process has as many connections as it can");
  host_ = pair->members.peer(0);
}

visit::~visit() {
  side_->closed = true;
  runtime_.close(side_);
}

line visit::dial(const char* call, time_point deadline) const {
  line::await_service(runtime_, call, side_->context, deadline);
  return line::dial(runtime_, call, host_, side_->context, deadline);
}

} // namespace herald::actors
