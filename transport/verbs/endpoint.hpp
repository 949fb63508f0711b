#pragma once

#include "transport/verbs/frame_carrier.hpp"
#include "transport/verbs/queue_pair.hpp"
#include "transport/verbs/route.hpp"

namespace herald::transport::verbs {

/// One side's end of a reliable way to one peer: a connected queue pair, or a share in the one for
/// datagrams.
class endpoint {
public:
  virtual ~endpoint() = default;

  virtual const queue_pair& pair() const = 0;

  /// Null for one that only reads and writes.
  virtual frame_carrier* frames() { return nullptr; }

  /// What the peer needs for its `connect`.
  virtual pair_numbers numbers() const = 0;

  /// Throws `std::system_error` if the device refuses.
  virtual void connect(const route& way, const pair_numbers& theirs) = 0;

  /// Sends something that does nothing else. It `is_idle` again once that has got through.
  virtual void probe() = 0;
  virtual bool is_idle() const = 0;

  /// Empty unless it has failed.
  virtual const std::string& fault() const { return pair().cause_of_failure(); }

  /// Stops it for good. What it has received is still delivered.
  virtual void halt() = 0;
};

} // namespace herald::transport::verbs
