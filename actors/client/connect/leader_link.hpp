#pragma once

#include <stdexcept>
#include <string>

#include "actors/runtime/core.hpp"

namespace herald::actors {

struct leader_link_failure : std::runtime_error {
  leader_link_failure(outcome how, const std::string& cause) : runtime_error(cause), kind(how) {}

  outcome kind; ///< `cancelled` if the deadline has passed, or this side has closed.
};

/// Carries texts between two processes that share no communicator yet: the leaders of two groups.
/// One of them calls, and the other picks up. Each step blocks, and throws `leader_link_failure`.
/// `call` is a literal that tells those who watch where the caller is.
class leader_link {
public:
  /// Returns once `callee` has picked up on this context.
  static leader_link dial(core& runtime, const char* call, peer_id callee, std::uint64_t context,
                          time_point deadline = never);

  /// Takes the first caller that has not given up. `closed`, if there is one, is set before the
  /// context's receives are cancelled.
  static leader_link accept(core& runtime, const char* call, std::uint64_t context,
                            time_point deadline = never, const std::atomic<bool>* closed = nullptr);

  /// Waits until a client's side of a service has its link.
  static void await_service(core& runtime, const char* call, std::uint64_t context,
                            time_point deadline);

  /// Gives the other side a text, and returns the one that it gave.
  std::string swap(std::string_view text) const;

private:
  leader_link(core& runtime, const char* call, std::uint64_t context)
      : runtime_(&runtime), call_(call), context_(context) {}

  void send(std::uint64_t bits, std::string_view text, time_point deadline = never) const;
  std::string receive(time_point deadline = never) const;
  std::string run(operation& work, time_point deadline,
                  const std::atomic<bool>* closed = nullptr) const;

  core* runtime_;
  const char* call_;
  std::uint64_t context_;
  peer_id other_;
  std::int32_t source_ = 0; ///< Of the other's messages.
  bool has_dialled_ = false;
};

} // namespace herald::actors
