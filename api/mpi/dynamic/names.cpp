// Publishing ports under names.

#include <thread>

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/common/library.hpp"
#include "api/mpi/dynamic/dynamic.hpp"
#include "api/mpi/info/info.hpp"
#include "transport/bootstrap/name_service.hpp"

namespace herald::mpi {
namespace {

/// A thread of its own answers, so names can be looked up whatever the progress mode.
struct name_server {
  name_server() : thread(core().start_thread("herald-names", [this] { service.serve(); })) {}
  name_server(const name_server&) = delete;
  name_server& operator=(const name_server&) = delete;
  ~name_server() {
    service.close();
    thread.join();
  }

  transport::name_service service;
  std::thread thread;
};

std::mutex name_server_mutex;
name_server* own_names = nullptr; ///< Made on first use. Exit must not wait for its thread.

std::string_view service_name_in(const char* service_name, MPI_Info info) {
  core();
  hints_in(info);
  return &required(service_name, "service_name");
}

} // namespace

void withdraw_names() {
  const std::scoped_lock lock(name_server_mutex);
  delete std::exchange(own_names, nullptr);
}

void Publish_name(const char* service_name, MPI_Info info, const char* port_name) {
  const std::string_view name = service_name_in(service_name, info);
  const std::string_view port = &required(port_name, "port_name");
  if (port.size() >= MPI_MAX_PORT_NAME)
    fail(MPI_ERR_PORT, "port_name is longer than MPI_MAX_PORT_NAME allows");
  const std::scoped_lock lock(name_server_mutex);
  if (own_names == nullptr) own_names = new name_server;
  if (!own_names->service.post(name, port))
    fail(MPI_ERR_SERVICE, "service_name {:?} is published already", name);
}

void Unpublish_name(const char* service_name, MPI_Info info, const char* port_name) {
  const std::string_view name = service_name_in(service_name, info);
  const std::string_view port = &required(port_name, "port_name");
  const std::scoped_lock lock(name_server_mutex);
  if (own_names == nullptr || !own_names->service.withdraw(name, port))
    fail(MPI_ERR_SERVICE, "this process has not published service_name {:?} for that port", name);
}

void Lookup_name(const char* service_name, MPI_Info info, char* port_name) {
  const std::string_view name = service_name_in(service_name, info);
  char* const out = &required(port_name, "port_name");
  std::optional<std::string> port;
  try {
    port = transport::look_up(name, std::chrono::ceil<std::chrono::milliseconds>(
                                        core().addresses().tcp_options().connect_timeout));
  } catch (const std::system_error& cause) {
    fail(MPI_ERR_NAME, "cannot look up service_name {:?}: {}", name, cause.what());
  }
  if (!port)
    fail(MPI_ERR_NAME, "no process of this user on this host has published service_name {:?}",
         name);
  out[port->copy(out, MPI_MAX_PORT_NAME - 1)] = '\0';
}

} // namespace herald::mpi
