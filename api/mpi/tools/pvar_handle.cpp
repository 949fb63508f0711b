#include "api/mpi/tools/pvar_handle.hpp"

#include <cmath>
#include <unordered_map>

#include "api/mpi/common/library.hpp"
#include "api/mpi/tools/interface.hpp"

namespace herald::mpi {
namespace {

using part = performance_variable::part;
using subject = performance_variable::subject;

constexpr double ns_per_second = 1e9;

std::uint64_t nanoseconds_in(double seconds) {
  constexpr double max_seconds = 9e9; // Its nanoseconds fit 63 bits.
  if (std::isnan(seconds) || seconds < 0 || seconds > max_seconds)
    fail(MPI_T_ERR_INVALID, "buf holds {}, but must be 0 to {} seconds", seconds, max_seconds);
  return static_cast<std::uint64_t>(std::llround(seconds * ns_per_second));
}

/// The page knows a communicator by its context, and a peer by its rank in the job.
std::vector<std::string> keys_of(const performance_variable& variable,
                                 const actors::communicator* core_comm) {
  if (core_comm == nullptr) return {variable.key};
  if (variable.about == subject::communicator) return {std::to_string(core_comm->context)};
  std::vector<std::string> keys;
  keys.reserve(static_cast<std::size_t>(core_comm->members.size()));
  for (int rank = 0; rank < core_comm->members.size(); ++rank)
    keys.push_back(core().peers().name_of(core_comm->members.peer(rank)));
  return keys;
}

} // namespace

pvar_handle::pvar_handle(const performance_variable& variable,
                         const actors::communicator* core_comm)
    : variable_(&variable),
      keys_(keys_of(variable, core_comm)),
      listing_(variable.about == subject::communicator ? core_comm->listing : nullptr),
      values_(variable.accumulates() ? count() : 0) {}

void pvar_handle::read(const page& now, void* buf) {
  if (variable_->shows == part::text) return copy_text(text_in(now), buf, count());
  if (variable_->accumulates()) {
    catch_up(now);
  } else {
    values_ = numbers_in(now);
  }
  if (variable_->datatype == MPI_DOUBLE) {
    std::ranges::transform(values_, static_cast<double*>(buf), [](std::uint64_t ns) {
      return static_cast<double>(ns) / ns_per_second;
    });
  } else {
    std::ranges::copy(values_, static_cast<unsigned long long*>(buf));
  }
}

void pvar_handle::start(const page& now) {
  if (!running_) seen_ = numbers_in(now);
  running_ = true;
}

void pvar_handle::stop(const page& now) {
  catch_up(now);
  running_ = false;
}

void pvar_handle::reset(const page& now) {
  catch_up(now);
  std::ranges::fill(values_, 0);
}

void pvar_handle::write(const page& now, const void* buf) {
  numbers given(count());
  if (variable_->datatype == MPI_DOUBLE) {
    std::ranges::transform(std::span(static_cast<const double*>(buf), count()), given.begin(),
                           nanoseconds_in);
  } else {
    std::copy_n(static_cast<const unsigned long long*>(buf), count(), given.begin());
  }
  catch_up(now);
  values_ = std::move(given);
}

std::vector<const memory::sample*> pvar_handle::samples_in(const page& now) const {
  std::unordered_map<std::string_view, const memory::sample*> by_key;
  if (const memory::series* metric = now.find(variable_->scope, variable_->metric)) {
    for (const memory::sample& each : metric->samples) by_key.emplace(each.key, &each);
  }
  std::vector<const memory::sample*> samples;
  samples.reserve(keys_.size());
  for (const std::string& key : keys_) samples.push_back(by_key[key]);
  return samples;
}

pvar_handle::numbers pvar_handle::numbers_in(const page& now) const {
  numbers found;
  found.reserve(count());
  for (const memory::sample* each : samples_in(now)) {
    if (each == nullptr) {
      found.resize(found.size() + variable_->width);
    } else if (variable_->shows == part::buckets) {
      found.insert(found.end(), each->buckets.begin(), each->buckets.end());
    } else {
      found.push_back(each->value);
    }
  }
  return found;
}

std::string pvar_handle::text_in(const page& now) const {
  std::string text;
  for (const memory::sample* each : samples_in(now)) {
    if (each != nullptr) text.append(each->text, 0, variable_->width - 1);
    text += ',';
  }
  text.pop_back();
  return text;
}

void pvar_handle::catch_up(const page& now) {
  if (!running_) return;
  const numbers counters = numbers_in(now);
  for (std::size_t i = 0; i < counters.size(); ++i) {
    // A reading leaves out a row that is being changed, which makes its counters look like 0.
    if (counters[i] <= seen_[i]) continue;
    values_[i] += counters[i] - seen_[i];
    seen_[i] = counters[i];
  }
}

} // namespace herald::mpi
