#pragma once

#include <herald/reduction.hpp>

#include "actors/protocols/collective/reduction.hpp"

namespace herald::detail {

/// The core's form of one of `find_kernel`'s results, with its names for a collective's signature.
actors::reduction reduction_by(kernel combine, const memory::layout& element);

} // namespace herald::detail
