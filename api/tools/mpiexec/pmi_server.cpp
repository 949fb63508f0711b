#include "api/tools/mpiexec/pmi_server.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdlib>

#include <fmt/format.h>

namespace herald::launcher {

namespace pmi = transport::pmi;

namespace {

constexpr std::size_t max_order_bytes = 64 << 20;

std::string new_job_name() {
  static unsigned made = 0;
  const std::string name =
      fmt::format("herald_{}_{:x}", ::getpid(), clock::now().time_since_epoch().count() & 0xffffff);
  return made++ == 0 ? name : fmt::format("{}{}{}", name, spawned_mark, made - 1);
}

/// The server's end, and the rank's.
std::pair<memory::descriptor, memory::descriptor> new_socket_pair() {
  std::pair ends = memory::socket_pair(SOCK_STREAM);
  // A rank that reads no replies must not stall the rest.
  ::fcntl(ends.first.get(), F_SETFL, O_NONBLOCK);
  return ends;
}

} // namespace

pmi_server::pmi_server(unsigned size, std::optional<std::string> parent_address)
    : size_(size), parent_address_(std::move(parent_address)), store_name_(new_job_name()) {
  store_["PMI_process_mapping"] = fmt::format("(vector,(0,1,{}))", size); // All on one host.
  clients_.reserve(size);
}

memory::descriptor pmi_server::add(unsigned program, bool must_run_on_herald) {
  auto [ours, theirs] = new_socket_pair();
  clients_.push_back({std::move(ours), program, must_run_on_herald, {}, {}});
  return std::move(theirs);
}

memory::descriptor pmi_server::reconnect(unsigned rank) {
  if (rank >= clients_.size()) return {};
  catch_up(rank);
  client& asker = clients_[rank];
  const bool is_taken =
      asker.state.joined &&
      (!asker.state.finalized || (asker.process > 0 && ::kill(asker.process, 0) == 0));
  if (is_taken || asker.first_socket) return {};
  auto [ours, theirs] = new_socket_pair();
  asker.first_socket = std::exchange(asker.socket, std::move(ours));
  return std::move(theirs);
}

void pmi_server::join(round& next) {
  for (client& each : clients_) {
    if (each.socket) next.on_readable(each.socket.get(), [this, &each] { read(each); });
  }
}

void pmi_server::catch_up(unsigned rank) {
  client& from = clients_[rank];
  for (pollfd entry{from.socket.get(), POLLIN, 0}; from.socket && ::poll(&entry, 1, 0) > 0;)
    read(from);
}

std::optional<std::string> pmi_server::take_order(unsigned rank) {
  client& from = clients_[rank];
  if (!std::exchange(from.has_ordered, false)) return std::nullopt;
  return std::exchange(from.order, {});
}

void pmi_server::answer_order(unsigned rank, const std::optional<std::string>& refusal) const {
  pmi::send_line(
      clients_[rank].socket.get(),
      "cmd=herald_spawn_result rc=0" +
          (refusal ? " refusal=" + pmi::to_hex(refusal->substr(0, pmi::max_value_bytes)) : ""));
}

void pmi_server::read(client& from) {
  try {
    if (!from.requests.fill(from.socket.get())) from.socket = std::exchange(from.first_socket, {});
    while (const std::optional<pmi::line> request = from.requests.next()) {
      const std::string reply = answer(from, *request);
      if (!reply.empty()) pmi::send_line(from.socket.get(), reply);
    }
  } catch (const std::runtime_error& failure) {
    from.state.protocol_error = failure.what();
    from.socket = {};
  }
}

/// Returns the reply, or nothing if none is due yet.
std::string pmi_server::answer(client& from, const pmi::line& request) {
  const std::string_view command = request.command();
  const std::string_view key = request.find("key").value_or("");
  if (command == "init") {
    from.state = {.joined = true, .abort_status = {}, .protocol_error = {}};
    return fmt::format(
        "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc={} may_return=1 "
        "may_spawn=1 hears_losses=1 spawned={:d}",
        request.integer("pmi_version") == 1 ? 0 : -1, parent_address_.has_value());
  }
  if (command == "get_maxes") {
    from.process = request.integer("process").value_or(0);
    from.state.is_on_other_mpi = from.must_run_on_herald && request.find("client") != "herald";
    if (from.state.is_on_other_mpi) return {};
    return fmt::format("cmd=maxes kvsname_max={} keylen_max={} vallen_max={} rc=0",
                       pmi::max_name_bytes, pmi::max_key_bytes, pmi::max_value_bytes);
  }
  if (command == "get_appnum") return fmt::format("cmd=appnum appnum={} rc=0", from.program);
  if (command == "get_universe_size") return fmt::format("cmd=universe_size size={} rc=0", size_);
  if (command == "get_my_kvsname")
    return fmt::format("cmd=my_kvsname kvsname={} rc=0", store_name_);
  if (command == "put") {
    store_[std::string(key)] = request.find("value").value_or("");
    return "cmd=put_result rc=0";
  }
  if (command == "get") {
    const auto found = store_.find(key);
    if (found == store_.end()) return "cmd=get_result rc=-1 msg=no_such_key";
    return "cmd=get_result rc=0 value=" + found->second;
  }
  if (command == "finalize") {
    from.state.finalized = true;
    return "cmd=finalize_ack rc=0";
  }
  if (command == "herald_invitation")
    return "cmd=herald_invitation_result rc=0 value=" + pmi::to_hex(parent_address_.value_or(""));
  if (command == "herald_order") {
    from.order += pmi::from_hex(request.find("part").value_or(""));
    if (from.order.size() > max_order_bytes) throw std::runtime_error("its order has no end");
    return "cmd=herald_order_result rc=0";
  }
  if (command == "herald_spawn") {
    from.has_ordered = true;
  } else if (command == "barrier_in") {
    enter_barrier(from);
  } else if (command == "herald_lost") {
    note_loss(from, request);
  } else if (command == "abort") {
    from.state.abort_status = request.integer("exitcode").value_or(1);
    from.state.abort_caused_by_peer = request.find("cause") == "peer";
  } else {
    // Only the first word is quoted, since the others may hold a rank's secret.
    const std::size_t quoted = std::min<std::size_t>(request.text().find_first_of(" ;"), 80);
    throw std::runtime_error(fmt::format("{:?} is no request that this launcher serves",
                                         request.text().substr(0, quoted)));
  }
  return {};
}

/// A rank that has finalized cannot be dialled either, but has not failed.
void pmi_server::note_loss(client& from, const pmi::line& report) {
  const std::optional<int> peer = report.integer("peer");
  const auto rank = static_cast<unsigned>(peer.value_or(-1));
  if (rank < clients_.size() && clients_[rank].state.finalized) return;
  from.state.has_lost_peer = true;
  const std::uint64_t time =
      std::strtoull(std::string(report.find("time").value_or("")).c_str(), nullptr, 10);
  if (rank >= clients_.size() || (first_lost_ && first_lost_at_ <= time)) return;
  first_lost_ = rank;
  first_lost_at_ = time;
}

void pmi_server::enter_barrier(client& from) {
  if (std::exchange(from.state.in_barrier, true) || ++in_barrier_ < size_) return;
  in_barrier_ = 0;
  for (client& each : clients_) {
    each.state.in_barrier = false;
    pmi::send_line(each.socket.get(), "cmd=barrier_out rc=0");
  }
}

} // namespace herald::launcher
