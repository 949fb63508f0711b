#include "actors/protocols/rma/rma_operation.hpp"

namespace herald::actors {

rma_operation::rma_operation(origin_region& region, const access& original)
    : home(region), what(original) {
  auto* copy = layouts_.begin();
  for (const memory::layout** shape : {&what.where.shape, &what.source.shape, &what.result.shape}) {
    if (*shape != nullptr) *shape = &(*copy++ = **shape);
  }
  if (what.copies_source) {
    source_.assign(what.source.base, what.source.base + what.source.size);
    what.source.base = source_.data();
  }
  if (what.how == nullptr) return;
  what.how = &(how_ = *what.how);
  if (const std::byte*& operand = what.scale != nullptr ? what.scale : what.expected) {
    std::memcpy(operand_.data(), operand, how_.element->size());
    operand = operand_.data();
  }
}

} // namespace herald::actors
