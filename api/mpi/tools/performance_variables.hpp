#pragma once

#include <deque>
#include <string>

#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

/// A view of one metric in the counter page.
struct performance_variable {
  /// Which of a sample's members it shows.
  enum class part { value, buckets, text };

  /// Which of the metric's keys it shows: its own, or those that a communicator gives.
  enum class subject { key, peers, communicator };

  std::string name;
  std::string description;
  int variable_class = MPI_T_PVAR_CLASS_GENERIC;
  MPI_Datatype datatype = MPI_UNSIGNED_LONG_LONG; ///< `MPI_DOUBLE` means seconds.

  std::string scope;
  std::string metric;
  std::string key;
  subject about = subject::key;
  part shows = part::value;
  std::size_t width = 1; ///< Its elements for each key.

  bool is_bound() const { return about != subject::key; }

  /// Then each handle has a value of its own, which can be started, stopped and set. Any other
  /// variable is continuous and read-only.
  bool accumulates() const {
    return variable_class == MPI_T_PVAR_CLASS_COUNTER ||
           variable_class == MPI_T_PVAR_CLASS_AGGREGATE || variable_class == MPI_T_PVAR_CLASS_TIMER;
  }
};

/// Looks for metrics that are new, and returns all variables. They keep their index and address.
const std::deque<performance_variable>& discover_performance_variables();

const performance_variable& performance_variable_at(int pvar_index);

} // namespace herald::mpi
