#pragma once

// What the members of a communicator send each other in order to agree. `agreement_round` says
// when.

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace herald::actors {

/// One member's contribution to an agreement, or the sum of several.
struct verdict {
  std::uint64_t flags = ~std::uint64_t{0}; ///< The bits that all have set.
  std::uint64_t context = 0;               ///< For a new communicator. Any member's will do.
  std::set<int> failed{};                  ///< The ranks that any takes for failed.
  std::set<int> acknowledged{};            ///< Those that all have acknowledged.

  void add(const verdict& other);

  friend bool operator==(const verdict&, const verdict&) = default;
};

struct agreement_message {
  enum class kind : std::uint32_t {
    call,       ///< Asks for an estimate.
    estimate,   ///< The sum of some members' contributions, or the latest proposal accepted.
    proposal,   ///< The coordinator's.
    acceptance, ///< Answers that.
    decision,   ///< From anybody who has it.
    gone,       ///< Answers any other, from a member that has freed the communicator.
  };

  /// In the host's byte order. The verdict follows: two words, and two lists of ranks. Then
  /// comes the list of those missing.
  struct head {
    kind what;
    std::int32_t sender;    ///< Its rank.
    std::uint64_t context;  ///< The communicator's.
    std::uint64_t serial;   ///< Which of its agreements.
    std::uint64_t ballot;   ///< Its coordinator is the rank that this is, modulo the size.
    std::uint64_t accepted; ///< Of an estimate: one more than its proposal's ballot, or 0.
  };

  std::string encode() const;

  /// Throws `std::runtime_error` for bytes that are no message.
  static agreement_message decode(std::string_view bytes);

  head about;
  verdict value{};
  std::set<int> missing{}; ///< Of an answer: the members below its sender that it does not cover.
};

} // namespace herald::actors
