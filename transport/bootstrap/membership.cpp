#include "transport/bootstrap/membership.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "memory/os/signals_blocked.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/launcher_process.hpp"
#include "transport/bootstrap/pmi_wire.hpp"
#include "transport/bootstrap/process_mapping.hpp"
#include "transport/bootstrap/spawned_jobs.hpp"

namespace herald::transport {
namespace {

job_place place_from(const launcher_link::greeting& said, unsigned runtime) {
  // This rank may be bound to one core, but its launcher has the job's whole share.
  memory::cpu_set cpus = memory::cpu_set::of(0);
  cpus.add(memory::cpu_set::of(said.launcher));
  return {.rank = said.rank,
          .size = said.size,
          .ranks_on_host = said.ranks_on_host.value_or(said.size),
          .program = is_set(program_variable) ? number_in(program_variable) : said.program,
          .host_cpus = cpus,
          .spans_hosts = said.ranks_on_host != said.size || !shares_network_with(said.launcher),
          .job = runtime == 0 ? said.job : fmt::format("{}+{}", said.job, runtime)};
}

/// One rule for all protocols, so that what works under one launcher works under the others.
void check_addresses(const std::string& addresses) {
  if (addresses.size() >= pmi::max_value_bytes) {
    throw std::runtime_error(
        fmt::format("this rank's addresses take {} bytes, but launchers carry at most {}",
                    addresses.size(), pmi::max_value_bytes - 1));
  }
  if (addresses.find_first_of(" =\n") != std::string::npos)
    throw std::runtime_error("this rank's addresses hold a space, a newline or an equals sign");
}

} // namespace

class membership::member final : public bootstrap {
public:
  member(membership& process, const job_place& place, bool waits)
      : process_(process), place_(place), waits_(waits || place.size == 1) {}
  member(const member&) = delete;
  member& operator=(const member&) = delete;
  ~member() override {
    if (!finished_) process_.leave(false);
  }

  const job_place& place() const override { return place_; }

  void exchange(const std::string& addresses) override {
    check_addresses(addresses);
    const std::scoped_lock lock(process_.barrier_mutex_);
    if (process_.last_round_.valid()) process_.last_round_.wait();
    round_ = process_.rounds_++;
    process_.link_->put(key_of(place_.rank), addresses);
    std::packaged_task<std::string()> meet(
        [&link = *process_.link_, is_first = place_.rank == 0, addresses, key = key_of(0)] {
          link.barrier();
          return is_first ? addresses : link.get(0, key);
        });
    first_addresses_ = process_.last_round_ = meet.get_future().share();
    has_published_ = true;
    if (waits_) {
      meet();
      addresses_of(0); // It throws if that has failed.
    } else {
      const memory::signals_blocked guard;
      std::thread(std::move(meet)).detach(); // The link outlives it.
    }
  }

  std::string addresses_of(unsigned rank) override {
    if (has_published_) {
      const std::string& first = first_addresses_.get();
      has_waited_ = true;
      if (rank == 0) return first;
    }
    const std::shared_lock lock(process_.closing_mutex_);
    if (finished_) throw std::runtime_error("this rank has left its job");
    return process_.link_->get(rank, key_of(rank));
  }

  bool has_addresses_of(unsigned rank) const override { return rank == 0 && has_waited_; }

  void report_loss(std::optional<unsigned> rank) override {
    if (!process_.supervisor_.tell(loss_report(rank))) process_.link_->report_loss(rank);
  }

  void spawn(const spawn_request& order) override {
    if (order.leaves_this_host() || !process_.link_->spawn(order.encode()))
      spawned_.start(order, place_.host_cpus);
  }

  std::optional<std::string> parent_address() override {
    if (std::optional<std::string> told = process_.link_->parent_address()) return told;
    const char* const inherited = std::getenv(parent_variable);
    return inherited != nullptr ? std::optional(pmi::from_hex(inherited)) : std::nullopt;
  }

  void finish() override {
    finished_ = true;
    spawned_.release();
    process_.leave(!is_in_barrier());
  }

  void abort(int status, bool caused_by_peer) override {
    // Its launcher would end the job at once, and drop the other ranks' output.
    if (process_.supervisor_.tell(abort_request(status, caused_by_peer))) return;
    await_output_read();
    process_.link_->abort(status, caused_by_peer);
  }

private:
  std::string key_of(unsigned rank) const { return fmt::format("herald-{}-{}", round_, rank); }

  bool is_in_barrier() const {
    return has_published_ &&
           first_addresses_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  }

  membership& process_;
  const job_place place_;
  const bool waits_;
  spawned_jobs spawned_;
  std::atomic<bool> finished_ = false;
  std::shared_future<std::string> first_addresses_; ///< Ready once all ranks have published.
  std::atomic<bool> has_published_ = false;
  std::atomic<bool> has_waited_ = false;
  unsigned round_ = 0; ///< Which of the process's runtimes this is.
};

std::unique_ptr<bootstrap> membership::join(bool waits) {
  if (::getpid() != process_)
    throw std::runtime_error("this process is a rank's child, and not a rank");
  const std::scoped_lock lock(members_mutex_);
  if (state_ != state::open) open();
  supervisor_.tell("cmd=init");
  if (greeting_.ranks_on_host != greeting_.size && hosts_.empty()) find_hosts();
  job_place place = place_from(greeting_, joined_++);
  place.hosts = hosts_;
  if (!greeting_.ranks_on_host && !hosts_.empty()) place.ranks_on_host = local_ranks_;
  auto joined = std::make_unique<member>(*this, place, waits);
  ++members_;
  return joined;
}

void membership::open() {
  if (state_ == state::closed && !link_->may_return()) {
    throw std::runtime_error(
        "this launcher lets a process join its job only once, and this one has left for good; "
        "start runtimes before MPI_Finalize and before the process begins to exit");
  }
  greeting_ = link_->open();
  if (greeting_.rank >= greeting_.size) {
    throw std::runtime_error(fmt::format("the launcher calls this process rank {} of a job of {}",
                                         greeting_.rank, greeting_.size));
  }
  state_ = state::open;
}

void membership::find_hosts() {
  std::vector<int> host_of = published_hosts(greeting_.size);
  if (host_of.empty()) host_of = link_->hosts(greeting_.size);
  if (host_of.empty()) host_of = discover_hosts(*link_, greeting_.rank, greeting_.size);
  if (host_of.empty()) return;
  hosts_ = memory::run_list(host_of);
  local_ranks_ = static_cast<unsigned>(std::ranges::count(host_of, host_of[greeting_.rank]));
}

void membership::leave(bool in_good_order) {
  const std::scoped_lock lock(members_mutex_);
  --members_;
  left_in_good_order_ = in_good_order;
  if (members_ == 0 && in_good_order) supervisor_.tell("cmd=finalize");
  close_if_due();
}

void membership::close_if_due() {
  if (state_ != state::open || members_ != 0 || !left_in_good_order_) return;
  if (expects_more_ && !link_->may_return()) return;
  state_ = state::closed;
  const std::scoped_lock lock(closing_mutex_);
  link_->close();
}

void membership::expect_no_more() noexcept {
  if (::getpid() != process_) return;
  const std::scoped_lock lock(members_mutex_);
  expects_more_ = false;
  try {
    close_if_due();
  } catch (const std::runtime_error&) {
    // The launcher has gone, so there is nobody left to tell.
  }
}

} // namespace herald::transport
