#include <algorithm>
#include <atomic>
#include <stdexcept>

#include <fmt/core.h>

#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/launcher_link.hpp"
#include "transport/bootstrap/pmi_socket.hpp"
#include "transport/bootstrap/process_mapping.hpp"
#include "transport/bootstrap/supervisor_link.hpp"

namespace herald::transport {
namespace {

class pmi1_link final : public launcher_link {
public:
  greeting open() override {
    greeting said{number_in("PMI_RANK"), number_in("PMI_SIZE"), {}, 0, socket_.launcher()};
    const pmi::line welcome = socket_.greet();
    may_return_ = welcome.integer("may_return") == 1;
    may_spawn_ = welcome.integer("may_spawn") == 1;
    hears_of_losses_ = welcome.integer("hears_losses") == 1;
    is_spawned_ = welcome.integer("spawned") == 1;
    // Herald's own launcher, which alone can spawn, can be asked to take no other library's ranks.
    const std::string request =
        may_spawn_ ? fmt::format("cmd=get_maxes client=herald process={}", ::getpid())
                   : "cmd=get_maxes";
    max_value_bytes_ = socket_.call(request, "maxes").integer("vallen_max").value_or(0);
    store_ = socket_.call("cmd=get_my_kvsname", "my_kvsname").find("kvsname").value_or("");
    said.job = store_;
    const int program = socket_.call("cmd=get_appnum", "appnum").integer("appnum").value_or(0);
    said.program = static_cast<unsigned>(std::max(program, 0));
    if (is_set("MPI_LOCALNRANKS")) {
      said.ranks_on_host = number_in("MPI_LOCALNRANKS");
    } else {
      said.ranks_on_host = ranks_beside(said.rank, said.size, mapping());
    }
    return said;
  }

  void close() override { socket_.call("cmd=finalize", "finalize_ack"); }

  /// Only Herald's mpiexec says so. Hydra hangs up after `finalize`.
  bool may_return() const override { return may_return_; }

  void put(const std::string& key, const std::string& value) override {
    if (std::ssize(value) >= max_value_bytes_) { // Launchers cut a longer one short, in silence.
      throw std::runtime_error(
          fmt::format("this rank's addresses take {} bytes, but the launcher carries at most {}",
                      value.size(), max_value_bytes_ - 1));
    }
    socket_.call(fmt::format("cmd=put kvsname={} key={} value={}", store_, key, value),
                 "put_result");
  }

  std::vector<int> hosts(unsigned size) override { return hosts_in(mapping(), size); }

  void barrier() override { socket_.barrier(); }

  std::string get(unsigned /*rank*/, const std::string& key) override {
    return std::string(socket_.call(request_for(key), "get_result").find("value").value_or(""));
  }

  /// These two are Herald's own requests. An order goes in parts, since a line is short.
  bool spawn(std::string_view order) override {
    if (!may_spawn_) return false;
    const std::scoped_lock lock(spawn_mutex_);
    for (std::size_t sent = 0; sent < order.size(); sent += pmi::max_value_bytes) {
      socket_.call("cmd=herald_order part=" + pmi::to_hex(order.substr(sent, pmi::max_value_bytes)),
                   "herald_order_result");
    }
    const pmi::line result = socket_.call("cmd=herald_spawn", "herald_spawn_result");
    if (const auto refusal = result.find("refusal"))
      throw std::runtime_error(pmi::from_hex(*refusal));
    return true;
  }

  std::optional<std::string> parent_address() override {
    if (!is_spawned_) return std::nullopt;
    return pmi::from_hex(socket_.call("cmd=herald_invitation", "herald_invitation_result")
                             .find("value")
                             .value_or(""));
  }

  /// Only the first can be the start of the job's failure.
  void report_loss(std::optional<unsigned> rank) override {
    if (hears_of_losses_.exchange(false)) socket_.try_tell(loss_report(rank));
  }

  void abort(int status, bool caused_by_peer) override {
    socket_.tell(abort_request(status, caused_by_peer));
  }

private:
  std::string mapping() {
    const pmi::line reply = socket_.ask(request_for("PMI_process_mapping"), "get_result");
    return std::string(reply.find("value").value_or(""));
  }

  std::string request_for(std::string_view key) const {
    return fmt::format("cmd=get kvsname={} key={}", store_, key);
  }

  pmi::launcher_socket socket_{pmi::version::one};
  std::string store_;
  int max_value_bytes_ = 0;
  bool may_return_ = false;
  bool may_spawn_ = false;
  bool is_spawned_ = false;
  std::atomic<bool> hears_of_losses_ = false;
  std::mutex spawn_mutex_;
};

} // namespace

std::unique_ptr<launcher_link> make_pmi1_link() {
  return std::make_unique<pmi1_link>();
}

} // namespace herald::transport
