#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/launcher_link.hpp"
#include "transport/bootstrap/pmi_socket.hpp"
#include "transport/bootstrap/process_mapping.hpp"

namespace herald::transport {
namespace {

/// The protocol writes a `;` in a value as `;;`, but Slurm does not read that. So it travels as
/// `=`, which no value holds, and which leaves the length alone.
std::string with_replaced(std::string value, char from, char to) {
  std::ranges::replace(value, from, to);
  return value;
}

class pmi2_link final : public launcher_link {
public:
  greeting open() override {
    socket_.greet();
    const pmi::line reply =
        socket_.call(fmt::format("cmd=fullinit;pmijobid={};pmirank={};threaded=FALSE;", job_,
                                 number_in("PMI_RANK")),
                     "fullinit-response");
    const auto number = [&](std::string_view key) {
      return static_cast<unsigned>(std::max(reply.integer(key).value_or(0), 0));
    };
    // Slurm's variables are used because it cuts a long PMI_process_mapping short.
    return {number("rank"),   number("size"),     slurm_ranks_on_host(),
            number("appnum"), socket_.launcher(), "slurm." + job_};
  }

  void close() override { socket_.call("cmd=finalize;", "finalize-response"); }

  /// Slurm hangs up after `finalize`.
  bool may_return() const override { return false; }

  void put(const std::string& key, const std::string& value) override {
    socket_.call(fmt::format("cmd=kvs-put;key={};value={};", key, with_replaced(value, ';', '=')),
                 "kvs-put-response");
  }

  std::vector<int> hosts(unsigned size) override {
    const pmi::line reply =
        socket_.ask("cmd=info-getjobattr;key=PMI_process_mapping;", "info-getjobattr-response");
    const std::vector<int> map = hosts_in(reply.find("value").value_or(""), size);
    // Under --distribution=arbitrary, Slurm makes up a node for each rank.
    const std::size_t nodes = slurm_counts_in("SLURM_STEP_TASKS_PER_NODE").size();
    return std::ranges::all_of(map, [&](int node) { return std::cmp_less(node, nodes); })
               ? map
               : std::vector<int>();
  }

  void barrier() override { socket_.barrier(); }

  std::string get(unsigned rank, const std::string& key) override {
    const pmi::line reply = socket_.call(
        fmt::format("cmd=kvs-get;jobid={};srcid={};key={};", job_, rank, key), "kvs-get-response");
    const std::optional<std::string_view> value = reply.find("value");
    if (!value)
      throw std::runtime_error(fmt::format("the launcher has no addresses of rank {}", rank));
    return with_replaced(std::string(*value), '=', ';');
  }

  /// The request has no place for a status.
  void abort(int status, bool /*caused_by_peer*/) override {
    socket_.tell(fmt::format("cmd=abort;isworld=TRUE;msg=aborted with status {};", status));
  }

private:
  pmi::launcher_socket socket_{pmi::version::two};
  const std::string job_ = std::getenv("PMI_JOBID");
};

} // namespace

std::unique_ptr<launcher_link> make_pmi2_link() {
  return std::make_unique<pmi2_link>();
}

} // namespace herald::transport
