#pragma once

#include <functional>

#include "transport/bootstrap/bootstrap.hpp"

namespace herald::transport {

/// Gets ranks' address lists for a caller that must not wait. A launcher may take any time to
/// answer, so a thread asks it, and lives only while questions are open.
class address_lookups {
public:
  struct answer {
    unsigned rank;
    std::string addresses;
    std::optional<std::string> error;
  };

  /// `wake` is called on that thread for each new answer. It must not call this object.
  address_lookups(bootstrap& job, std::function<void()> wake);
  address_lookups(const address_lookups&) = delete;
  address_lookups& operator=(const address_lookups&) = delete;

  /// Waits for the launcher's answer to a question that it has already been asked.
  ~address_lookups();

  /// Returns the answer if it is known. Otherwise it will come through `take_answers`.
  std::optional<answer> ask(unsigned rank);
  std::vector<answer> take_answers();

  /// Drops the open questions. Once this has returned, `wake` is not called again.
  void cancel();

private:
  struct queues;

  bootstrap& job_;
  const std::shared_ptr<queues> shared_; ///< With the thread, which nobody joins.
};

} // namespace herald::transport
