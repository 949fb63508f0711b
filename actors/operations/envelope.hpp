#pragma once

// What messages are matched by.

#include <cstdint>

namespace herald::actors {

inline constexpr std::int32_t any_source = -1;

// A context keeps one communicator's messages apart from all others. Its bits 0-2 are a subcontext,
// bits 3-4 choose its request handler, and the rest number the communicator.

enum class subcontext : std::uint64_t {
  messages,
  collectives,
  calls, ///< No message has it. It marks calls for those who watch.
  partitions,
  notices, ///< From this runtime itself, about failures or a service's clients.
  checks,  ///< What `HERALD_CHECK` tells a receiver about the message that follows.
};

inline constexpr std::uint64_t subcontext_count = 8;
inline constexpr std::uint64_t shard_count = 4;
inline constexpr std::uint64_t context_stride = subcontext_count * shard_count;

constexpr subcontext subcontext_of(std::uint64_t context) {
  return subcontext{context % subcontext_count};
}

/// Another subcontext of the same communicator.
constexpr std::uint64_t sibling_of(std::uint64_t context, subcontext which) {
  return context - context % subcontext_count + static_cast<std::uint64_t>(which);
}

inline constexpr std::uint64_t world_context = 0;
inline constexpr std::uint64_t self_context = context_stride;

/// For the runtime's own traffic, which no revocation by the program may end.
namespace own_context {

inline constexpr std::uint64_t checkpoints = 2 * context_stride; ///< A communicator of the job.
inline constexpr std::uint64_t finalize = sibling_of(3 * context_stride, subcontext::collectives);
inline constexpr std::uint64_t markers = sibling_of(finalize, subcontext::partitions);
inline constexpr std::uint64_t checkpoint_notices = sibling_of(finalize, subcontext::notices);

} // namespace own_context

/// How many communicators' numbers are taken above.
inline constexpr std::uint64_t fixed_contexts = 4;

/// Set in the context of every communicator that has members in several jobs.
inline constexpr std::uint64_t across_jobs = std::uint64_t{1} << 63;

/// Senders bound what they have out on these subcontexts, so a receiver never refuses a rank's.
constexpr bool limits_itself(std::uint64_t context) {
  return subcontext_of(context) >= subcontext::calls;
}

/// In a collective's match bits, those that tell of the sender's call and of any fault that has
/// spoilt its data. Receives accept any. See protocols/collective/stamp.hpp.
inline constexpr std::uint64_t collective_stamp_bits = 0x7fff'ffff'f000'0000;

/// The match bits that no receive on a context looks at.
constexpr std::uint64_t unmatched_bits(std::uint64_t context) {
  return subcontext_of(context) == subcontext::collectives ? collective_stamp_bits : 0;
}

struct envelope {
  std::uint64_t context;
  std::uint64_t bits;  ///< All 64 are the user's.
  std::int32_t source; ///< The sender's rank within the context.

  friend bool operator==(const envelope&, const envelope&) = default;
};

/// The envelopes that a receive accepts.
struct pattern {
  envelope wanted;      ///< Its source may be `any_source`.
  std::uint64_t ignore; ///< The match bits that need not agree.

  bool accepts(const envelope& candidate) const {
    return candidate.context == wanted.context && ((candidate.bits ^ wanted.bits) & ~ignore) == 0 &&
           (wanted.source == any_source || wanted.source == candidate.source);
  }
};

} // namespace herald::actors
