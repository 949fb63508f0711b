#include "api/shmem/failure.hpp"

#include "api/mpi/common/library.hpp"
#include "api/start.hpp"

namespace herald::shmem {
namespace {

/// The launcher reports the peer's own end in place of this one's.
struct caused_by_peer : std::runtime_error {
  using runtime_error::runtime_error;
};

[[noreturn]] void throw_outcome(actors::outcome result, const std::string& text) {
  if (result >= actors::outcome::peer_closed && result <= actors::outcome::unreachable)
    throw caused_by_peer(text);
  throw std::runtime_error(text);
}

} // namespace

void throw_failure(fmt::string_view format, fmt::format_args values) {
  throw std::runtime_error(fmt::vformat(format, values));
}

void fail(const actors::access_fault& fault) {
  throw_outcome(fault.result, explain(fault));
}

void fail(const actors::schedule& plan) {
  const auto [result, peer] = cause_of(plan, mpi::core());
  throw_outcome(result, result == plan.result()
                            ? explain(plan, actors::collective_signature::wording::plain)
                            : explain(result, peer));
}

void fail(const actors::peer_failure& lost) {
  throw caused_by_peer(explain(lost.kind, &lost));
}

void end_job(caller it) {
  try {
    throw;
  } catch (const std::exception& cause) {
    const bool is_shortage = dynamic_cast<const std::bad_alloc*>(&cause) != nullptr;
    actors::core* const runtime = mpi::running_core;
    if (is_shortage && runtime != nullptr) runtime->free_spare_memory();
    const std::string who =
        runtime != nullptr ? fmt::format("PE {}: ", runtime->job().place().rank) : "";
    const char* const text = is_shortage ? "out of memory" : cause.what();
    std::fputs(fmt::format("herald: {}{}: {}\n", who, it->name, text).c_str(), stderr);
    mpi::abort_job(1, dynamic_cast<const caused_by_peer*>(&cause) != nullptr);
  }
}

} // namespace herald::shmem
