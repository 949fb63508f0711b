#include "actors/operations/receipt.hpp"

#include "actors/operations/completion.hpp"
#include "memory/cpu/processor.hpp"

namespace herald::actors::receipt {
namespace {

/// Changes the listeners under the receipt's lock, and then delivers those that `change` returns.
template <class Change>
void update(operation& target, Change change) {
  for (std::uint16_t free = 0; !target.commands.compare_exchange_weak(free, 1); free = 0)
    memory::relax();
  completion* const due = change(target.listeners);
  target.commands = 0;
  completion::deliver_all(due);
}

} // namespace

void complete(operation& target) {
  update(target, [&](completion*& listeners) {
    target.done.store(true, std::memory_order_release);
    return std::exchange(listeners, nullptr);
  });
}

void watch(operation& target, completion& listener) {
  update(target, [&](completion*& listeners) {
    listener.next = target.done ? nullptr : std::exchange(listeners, &listener);
    return target.done ? &listener : nullptr;
  });
}

void recall(operation& target, const completion& listener) {
  update(target, [&](completion*& listeners) { return completion::unlink(listeners, &listener); });
}

} // namespace herald::actors::receipt
