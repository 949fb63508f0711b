#include "tests/memory_model/checker.hpp"

#include <algorithm>
#include <array>
#include <iostream>
#include <relacy/relacy.hpp>

namespace model {
namespace {

using order = std::memory_order;

rl::debug_info info_of(place where) {
  return {where.function_name(), where.file_name(), where.line()};
}

/// Gives each address one of `Count` stand-ins, at its first use.
template <class StandIn, std::size_t Count>
struct stand_ins {
  std::size_t index_of(const void* address) {
    const auto index = static_cast<std::size_t>(
        std::find(addresses.begin(), addresses.begin() + used, address) - addresses.begin());
    if (index == used) addresses.at(used++) = address;
    return index;
  }

  std::array<StandIn, Count> all;
  std::array<const void*, Count> addresses{};
  std::size_t used = 0;
};

const claim* current_claim = nullptr;
sabotage current_sabotage = sabotage::none;
struct execution* running = nullptr;

struct execution : rl::test_suite<execution, thread_count> {
  /// A stand-in starts as 0, so it holds the difference from its atomic's first value.
  struct difference {
    rl::atomic<word> value;
    word first = 0;
  };

  void before() {
    running = nullptr;
    subject = current_claim->make();
    for (difference& each : atomics.all) each.value.store(0, rl::mo_relaxed, RL_INFO);
    for (rl::var<int>& each : objects.all) each(RL_INFO) = 0;
    running = this;
  }

  void thread(unsigned index) const { subject->run(index); }

  void after() {
    running = nullptr;
    subject->check_end();
  }

  difference& stand_in_for(const void* address, word latest) {
    const std::size_t known = atomics.used;
    difference& found = atomics.all[atomics.index_of(address)];
    if (atomics.used != known) found.first = latest;
    return found;
  }

  stand_ins<difference, 24> atomics;
  stand_ins<rl::var<int>, 16> objects;
  std::unique_ptr<scenario> subject;
};

rl::memory_order order_for(order wanted) {
  if (current_sabotage == sabotage::relaxed_orders) return rl::mo_relaxed;
  switch (wanted) {
    case order::relaxed: return rl::mo_relaxed;
    case order::consume:
    case order::acquire: return rl::mo_acquire;
    case order::release: return rl::mo_release;
    case order::acq_rel: return rl::mo_acq_rel;
    case order::seq_cst: break;
  }
  return rl::mo_seq_cst;
}

} // namespace

word load(const void* address, word latest, order wanted, place where) {
  if (running == nullptr) return latest;
  const rl::preemption_disabler alone(rl::ctx());
  const execution::difference& found = running->stand_in_for(address, latest);
  return found.value.load(order_for(wanted), info_of(where)) ^ found.first;
}

void store(const void* address, word latest, word value, order wanted, place where) {
  if (running == nullptr) return;
  const rl::preemption_disabler alone(rl::ctx());
  execution::difference& found = running->stand_in_for(address, latest);
  found.value.store(value ^ found.first, order_for(wanted), info_of(where));
}

void read_and_write(const void* address, word latest, word value, order wanted, place where) {
  if (running == nullptr) return;
  const rl::preemption_disabler alone(rl::ctx());
  execution::difference& found = running->stand_in_for(address, latest);
  found.value.exchange(value ^ found.first, order_for(wanted), info_of(where));
  if (current_claim->mixes_fences_and_operations && wanted == order::seq_cst) fence(wanted, where);
}

void fence(order wanted, place where) {
  if (running == nullptr || current_sabotage != sabotage::none) return;
  rl::atomic_thread_fence(order_for(wanted), info_of(where));
}

void fence_all_threads() {
  offer_switch();
  if (running != nullptr && current_sabotage == sabotage::none) rl::systemwide_fence(RL_INFO);
}

void offer_switch() {
  if (running != nullptr) rl::ctx().sched();
}

unsigned this_thread() {
  return running != nullptr ? static_cast<unsigned>(rl::thread_index()) : 0;
}

void yield() {
  rl::yield(1, RL_INFO);
}

void require(bool condition, const char* otherwise, place where) {
  if (!condition)
    rl::ctx().fail_test(otherwise, rl::test_result_user_assert_failed, info_of(where));
}

void note_read(const void* object, place where) {
  running->objects.all[running->objects.index_of(object)](info_of(where)).load();
}

void note_write(const void* object, place where) {
  running->objects.all[running->objects.index_of(object)](info_of(where)) = 1;
}

bool holds(const claim& subject, std::uint64_t executions, sabotage change) {
  current_claim = &subject;
  current_sabotage = change;
  std::ostream nowhere(nullptr);
  rl::test_params wishes;
  wishes.iteration_count = executions;
  wishes.progress_stream = &nowhere;
  wishes.output_stream = change == sabotage::none ? &std::cout : &nowhere;
  const bool passed = rl::simulate<execution>(wishes);
  running = nullptr;
  return passed;
}

} // namespace model
