#include "tests/support/local_job.hpp"

#include <thread>

#include "api/settings/transports.hpp"

namespace herald::test {
namespace {

/// All ranks start before any is used, so the exchange has nothing to wait for.
class shared_addresses final : public transport::bootstrap {
public:
  shared_addresses(unsigned rank, std::vector<std::string>& address_lists,
                   const std::vector<int>& hosts)
      : place_{rank, static_cast<unsigned>(address_lists.size()),
               static_cast<unsigned>(address_lists.size()), 0, memory::cpu_set::of(0)},
        address_lists_(address_lists) {
    place_.hosts = memory::run_list(hosts);
  }

  const transport::job_place& place() const override { return place_; }
  void exchange(const std::string& addresses) override { address_lists_[place_.rank] = addresses; }
  std::string addresses_of(unsigned rank) override { return address_lists_.at(rank); }
  void finish() override {}
  void abort(int /*status*/, bool /*caused_by_peer*/) override {}

private:
  transport::job_place place_;
  std::vector<std::string>& address_lists_;
};

} // namespace

local_job::local_job(unsigned size, const config::text_map& settings,
                     const std::function<void(unsigned, actors::core_options&)>& adjust,
                     const std::vector<int>& hosts)
    : address_lists_(size) {
  const config::configuration values = config::load(settings).values;
  for (unsigned rank = 0; rank < size; ++rank) {
    auto job = std::make_unique<shared_addresses>(rank, address_lists_, hosts);
    actors::core_options options{values.progress, values.protocol, values.stop_timeout, {}, {}, {}};
    for (config::transport_verdict& each : config::make_transports(values, job->place())) {
      if (each.usable()) options.transports.push_back(std::move(each.made));
    }
    if (adjust) adjust(rank, options);
    cores_.push_back(std::make_unique<actors::core>(std::move(options), std::move(job)));
  }
}

/// They stop side by side, as processes do, since some transports wait for their peers' answers.
local_job::~local_job() {
  std::vector<std::jthread> stopping;
  stopping.reserve(cores_.size());
  for (const auto& each : cores_) stopping.emplace_back([&each] { each->stop(); });
}

operation& local_job::start(int rank, action kind, const memory::buffer& data, int peer,
                            std::uint64_t bits, std::uint64_t ignore) {
  operation& work = operations_.emplace_back();
  work.kind = kind;
  work.data = data;
  if (work.is_send()) {
    (*this)[rank].world().aim(work, peer, bits);
  } else {
    (*this)[rank].world().expect(work, peer, bits, ignore);
  }
  (*this)[rank].start(work);
  return work;
}

operation& local_job::send(int from, int to, std::uint64_t bits, const bytes& data, action kind) {
  return start(from, kind, memory::buffer::of(data.data(), data.size()), to, bits, 0);
}

operation& local_job::receive(int at, int from, std::uint64_t bits, bytes& into,
                              std::uint64_t ignore) {
  return start(at, action::receive, {into.data(), into.size()}, from, bits, ignore);
}

operation& local_job::look(int at, int from, std::uint64_t bits, action kind) {
  return start(at, kind, {}, from, bits, 0);
}

operation& local_job::receive_claimed(int at, const operation& claim, bytes& into) {
  operation& work = operations_.emplace_back();
  work.kind = action::receive_claimed;
  work.claimed = claim.claimed;
  work.data = {into.data(), into.size()};
  (*this)[at].start(work);
  return work;
}

void local_job::run_until(const std::function<bool()>& done) const {
  while (!done()) {
    for (const auto& each : cores_) each->poll();
  }
}

outcome local_job::finish(const operation& work) const {
  run_until([&] { return work.settled(); });
  return work.result;
}

void local_job::catch_up(int a, int b) {
  constexpr std::uint64_t marker = 0xca7c4;
  bytes nothing;
  for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
    const operation& sent = send(from, to, marker, nothing);
    finish(receive(to, from, marker, nothing));
    finish(sent);
  }
}

std::uint64_t local_job::count(const std::string& owner, const std::string& name,
                               const char* scope) {
  std::uint64_t sum = 0;
  for (const actors::snapshot& each : actors::snapshots_of_process(::getpid()))
    sum += each.counters.value(owner.empty() ? "" : scope, name, owner);
  return sum;
}

} // namespace herald::test
