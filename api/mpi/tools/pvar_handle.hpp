#pragma once

#include <string>
#include <vector>

#include "actors/operations/communicator.hpp"
#include "api/mpi/tools/performance_variables.hpp"
#include "memory/counters/page_reading.hpp"

namespace herald::mpi {

/// What a performance variable's handle stands for. The runtime's counters never stop and are never
/// reset: a handle adds up how far they moved while it ran, so none disturbs another.
class pvar_handle {
public:
  using page = memory::page_content;

  /// `core_comm` is null if the variable is not bound.
  pvar_handle(const performance_variable& variable, const actors::communicator* core_comm);

  const performance_variable& variable() const { return *variable_; }
  std::size_t count() const { return keys_.size() * variable_->width; }

  /// Fills `count()` elements of the variable's type.
  void read(const page& now, void* buf);

  // The rest are only for variables that accumulate.

  void start(const page& now);
  void stop(const page& now);
  void reset(const page& now);
  void write(const page& now, const void* buf);

private:
  using numbers = std::vector<std::uint64_t>;

  /// One for each key, which is null if the page does not have it.
  std::vector<const memory::sample*> samples_in(const page& now) const;
  numbers numbers_in(const page& now) const;
  std::string text_in(const page& now) const;

  void catch_up(const page& now);

  const performance_variable* variable_;
  std::vector<std::string> keys_;
  std::shared_ptr<const memory::counter_row> listing_; ///< Outlasts MPI_Comm_free.
  bool running_ = false;
  numbers seen_; ///< The counters when it last looked.
  numbers values_;
};

} // namespace herald::mpi
