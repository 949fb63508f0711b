// Ports, and joining two groups through one.

#include <charconv>
#include <map>

#include "actors/client/connect/port.hpp"
#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/dynamic/dynamic.hpp"
#include "api/mpi/info/info.hpp"

namespace herald::mpi {
namespace {

using actors::leader_link_failure;
using actors::port_listener;

/// A port's name is this and a port's address. That holds a key, so no message quotes it.
constexpr std::string_view port_prefix = "herald:";

/// Programs built for MPICH have no more room. A host's last addresses may be left out for this.
constexpr std::size_t longest_port_name = 255;

struct port_table {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<port_listener>, std::less<>> open;
};

/// Never destroyed: a process that exits without MPI_Finalize must leave its runtime alone.
port_table& ports() {
  static auto* const table = new port_table;
  return *table;
}

std::shared_ptr<port_listener> own_port(const char* port_name) {
  const std::string_view name = &required(port_name, "port_name");
  const std::scoped_lock lock(ports().mutex);
  const auto found = ports().open.find(name);
  if (found == ports().open.end())
    fail(MPI_ERR_PORT, "port_name is no port that this process has open");
  return found->second;
}

actors::time_point port_deadline(MPI_Info info, std::optional<actors::duration> otherwise) {
  const info_object hints = hints_in(info);
  const std::string* hint = hints.find("timeout");
  if (hint == nullptr) return otherwise ? core().progress().now() + *otherwise : actors::never;
  double seconds = 0;
  const char* end = hint->data() + hint->size();
  if (const auto read = std::from_chars(hint->data(), end, seconds);
      read.ec != std::errc() || read.ptr != end || !(seconds >= 0))
    fail(MPI_ERR_INFO_VALUE, "the hint timeout is {:?}, but must be a number of seconds", *hint);
  if (seconds > 1e9) return actors::never;
  return core().progress().now() +
         std::chrono::duration_cast<actors::duration>(std::chrono::duration<double>(seconds));
}

leaders_exchange take_caller(const char* port_name, MPI_Info info) {
  const std::shared_ptr<port_listener> port = own_port(port_name);
  try {
    return exchange_over(port->accept(current_call, port_deadline(info, std::nullopt)));
  } catch (const leader_link_failure& cause) {
    fail(MPI_ERR_PORT, "nobody has connected to the port, and {}", cause.what());
  }
}

leaders_exchange call_port(const char* port_name, MPI_Info info) {
  const std::string_view name = &required(port_name, "port_name");
  const actors::time_point deadline =
      port_deadline(info, core().addresses().tcp_options().connect_timeout);
  try {
    if (!name.starts_with(port_prefix)) throw std::invalid_argument("no prefix");
    const auto stay =
        std::make_shared<actors::port_caller>(core(), name.substr(port_prefix.size()));
    return exchange_over(stay->dial(current_call, deadline), stay);
  } catch (const std::invalid_argument&) {
    fail(MPI_ERR_PORT, "port_name is not a name that MPI_Open_port has given");
  } catch (const leader_link_failure& cause) {
    if (cause.kind != actors::outcome::cancelled)
      fail(MPI_ERR_PORT, "the port is closed or out of reach: {}", cause.what());
    fail(MPI_ERR_PORT,
         "nobody has accepted in time; the hint timeout or HERALD_CONNECT_TIMEOUT allows more");
  } catch (const std::runtime_error& cause) {
    fail(MPI_ERR_PORT, "{}", cause.what());
  }
}

void join_at_port(leaders_exchange (*reach)(const char*, MPI_Info), const char* port_name,
                  MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm) {
  const communicator& parent = intracomm_of(comm, "comm");
  MPI_Comm& result = required(newcomm, "newcomm") = MPI_COMM_NULL;
  if (!parent.core_comm.members.contains(root)) fail_rank(parent, MPI_ERR_ROOT, "root", root);
  creation_group local(parent.core_comm);
  result = derive(parent, join_groups(local, root, [&] { return reach(port_name, info); }))->handle;
}

} // namespace

leaders_exchange exchange_over(const actors::leader_link& wire, std::shared_ptr<void> keep) {
  return [wire, keep = std::move(keep)](const std::string& text) {
    try {
      return wire.swap(text);
    } catch (const leader_link_failure& cause) {
      failure lost(MPI_ERR_PROC_ABORTED,
                   fmt::format("the other group's root is out of reach: {}", cause.what()));
      lost.caused_by_peer = true;
      throw failure(lost);
    }
  };
}

void close_ports() {
  const std::scoped_lock lock(ports().mutex);
  ports().open.clear();
}

void Open_port(MPI_Info info, char* port_name) {
  actors::core& runtime = core();
  hints_in(info);
  char* const out = &required(port_name, "port_name");
  std::shared_ptr<port_listener> port;
  try {
    port = std::make_shared<port_listener>(runtime);
  } catch (const std::runtime_error& cause) {
    fail(MPI_ERR_PORT, "cannot open a port: {}", cause.what());
  }
  std::string name = std::string(port_prefix) + port->address();
  if (name.size() > longest_port_name) name.erase(name.rfind(',', longest_port_name));
  out[name.copy(out, name.size())] = '\0';
  const std::scoped_lock lock(ports().mutex);
  ports().open.emplace(name, std::move(port));
}

void Close_port(const char* port_name) {
  core();
  own_port(port_name)->close();
  const std::scoped_lock lock(ports().mutex);
  ports().open.erase(port_name);
}

void Comm_accept(const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm) {
  join_at_port(take_caller, port_name, info, root, comm, newcomm);
}

void Comm_connect(const char* port_name, MPI_Info info, int root, MPI_Comm comm,
                  MPI_Comm* newcomm) {
  join_at_port(call_port, port_name, info, root, comm, newcomm);
}

} // namespace herald::mpi
