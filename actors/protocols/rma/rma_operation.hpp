#pragma once

#include <boost/container/small_vector.hpp>

#include "actors/protocols/rma/access.hpp"

namespace herald::actors {

class schedule;
struct origin_region;

/// An access to a part that is not mapped here. It has copies of all but the data, and the RMA
/// origin owns it.
struct rma_operation {
  rma_operation(origin_region& region, const access& original);
  rma_operation(const rma_operation&) = delete;
  rma_operation& operator=(const rma_operation&) = delete;
  ~rma_operation() = default;

  /// It may take as long as another rank's program likes, so no flush waits for it.
  bool stands_aside() const { return what.what == verb::lock || only_notifies; }

  origin_region& home;
  access what;
  bool only_notifies = false; ///< The caller has put the data in place itself.

  /// These are set together. Without them, the next flush tells of an error.
  operation* receipt = nullptr;
  access_fault* fault = nullptr;

  schedule* sequel = nullptr; ///< If set, it runs afterwards, and takes over the receipt.

  // The origin's.
  std::size_t requests = 0;
  std::array<chain_link<rma_operation>, 1> links{};

private:
  std::array<memory::layout, 3> layouts_;
  arithmetic how_;
  std::array<std::byte, arithmetic::max_element_bytes> operand_{};
  boost::container::small_vector<std::byte, arithmetic::max_element_bytes> source_;
};

} // namespace herald::actors
