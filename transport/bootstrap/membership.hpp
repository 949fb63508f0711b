#pragma once

#include <unistd.h>

#include <future>
#include <mutex>
#include <shared_mutex>

#include "transport/bootstrap/bootstrap.hpp"
#include "transport/bootstrap/launcher_link.hpp"
#include "transport/bootstrap/supervisor_link.hpp"

namespace herald::transport {

/// A process's membership of its job, which all its runtimes share. The link opens when the first
/// of them joins, and closes when the last one has left. A link that cannot be opened again is kept
/// for later runtimes, until none is expected.
class membership {
public:
  explicit membership(std::unique_ptr<launcher_link> link) : link_(std::move(link)) {}

  /// Adds a runtime. All ranks must start their runtimes in the same order. Unless it `waits`, its
  /// exchange of addresses goes on in the background.
  std::unique_ptr<bootstrap> join(bool waits);

  void expect_no_more() noexcept;

private:
  class member;

  void open();
  void find_hosts();
  void leave(bool in_good_order);
  void close_if_due();

  const std::unique_ptr<launcher_link> link_;
  const supervisor_link supervisor_;
  const pid_t process_ = ::getpid();

  std::mutex members_mutex_;
  launcher_link::greeting greeting_;
  memory::run_list hosts_;
  unsigned local_ranks_ = 0; ///< By `hosts_`.
  unsigned members_ = 0;
  unsigned joined_ = 0; ///< How many there have been.
  enum class state { fresh, open, closed } state_ = state::fresh;
  bool left_in_good_order_ = false;
  bool expects_more_ = true;

  std::shared_mutex
      closing_mutex_; ///< A runtime that has stopped may still be getting an address list.

  std::mutex barrier_mutex_;
  unsigned rounds_ = 0;
  std::shared_future<std::string> last_round_;
};

} // namespace herald::transport
