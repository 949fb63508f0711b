#pragma once

#include <deque>
#include <functional>

#include "actors/runtime/core.hpp"
#include "api/settings/settings.hpp"
#include "tests/support/data.hpp"

namespace herald::test {

using actors::action;
using actors::operation;
using actors::outcome;

/// Several runtimes in this process, joined by real transports.
class local_job {
public:
  /// `adjust` may change each rank's options before it starts. `hosts` is what a launcher would
  /// say.
  local_job(unsigned size, const config::text_map& settings,
            const std::function<void(unsigned rank, actors::core_options&)>& adjust = {},
            const std::vector<int>& hosts = {});
  local_job(const local_job&) = delete;
  local_job& operator=(const local_job&) = delete;
  ~local_job();

  actors::core& operator[](int rank) const { return *cores_.at(static_cast<std::size_t>(rank)); }

  // These start an operation that lives as long as the job.
  operation& send(int from, int to, std::uint64_t bits, const bytes& data,
                  action kind = action::send);
  operation& receive(int at, int from, std::uint64_t bits, bytes& into, std::uint64_t ignore = 0);
  operation& look(int at, int from, std::uint64_t bits, action kind);
  operation& receive_claimed(int at, const operation& claim, bytes& into);

  /// Polls every rank until `done`.
  void run_until(const std::function<bool()>& done) const;
  outcome finish(const operation& work) const;

  /// Passes a message each way, so that all which `a` and `b` sent earlier has been handled.
  void catch_up(int a, int b);

  /// A counter, summed over the ranks. With no `owner` it is the runtime's.
  static std::uint64_t count(const std::string& owner, const std::string& name,
                             const char* scope = "actor");

protected:
  operation& start(int rank, action kind, const memory::buffer& data, int peer, std::uint64_t bits,
                   std::uint64_t ignore);

private:
  std::vector<std::string> address_lists_;
  std::deque<operation> operations_;
  std::vector<std::unique_ptr<actors::core>> cores_;
};

} // namespace herald::test

#define EACH_MODE GENERATE(as<std::string>{}, "auto", "thread", "manual")
