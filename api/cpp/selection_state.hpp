#pragma once

#include <optional>

#include <herald/selection.hpp>

#include "memory/layout/buffer.hpp"

namespace herald::detail {

struct selection_state {
  memory::layout layout; ///< All of the selection as one element, at the array's address.
  memory::buffer data;
  std::optional<error> flaw; ///< Why it cannot be used.
};

} // namespace herald::detail
