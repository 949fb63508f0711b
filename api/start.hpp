#pragma once

// What the C++ and MPI faces share: starting a core, and putting its outcomes into words.

#include <memory>
#include <string>

#include "actors/client/checkpoint/vote.hpp"
#include "actors/protocols/rma/access.hpp"
#include "actors/runtime/core.hpp"
#include "api/settings/settings.hpp"

namespace herald {

/// Whether a core leaves the records that its launcher asks for.
enum class recording { as_asked, never };

/// Starts a core in `job`. Throws `std::runtime_error` if it cannot.
std::unique_ptr<actors::core> start_core(const config::loaded& loaded,
                                         std::unique_ptr<transport::bootstrap> job,
                                         const actors::log_sink& log,
                                         recording records = recording::as_asked);

/// Makes the links by which failures are noticed. `start_core` does that, unless the job was joined
/// without waiting.
void connect_to_neighbours(actors::core& runtime);

/// The log sink of those who have chosen none.
void warn_on_stderr(std::string_view line);

/// What a schedule's failure should be reported as. After a member's death, ranks leave out
/// collectives, so a mismatch then only follows from that.
std::pair<actors::outcome, const actors::peer_failure*> cause_of(const actors::schedule& failed,
                                                                 const actors::core& core);

/// Says why an operation did not succeed.
std::string explain(const actors::operation& failed);
std::string explain(const actors::schedule& failed, actors::collective_signature::wording words);
std::string explain(const actors::checkpoint::vote& failed, const actors::core& core);
std::string explain(const actors::access_fault& failed);
std::string explain(actors::outcome result, const actors::peer_failure* failure);

/// For a rank that an agreement has left out.
inline constexpr const char* exclusion =
    "the others have agreed that this rank has failed, since one of them has lost it";

} // namespace herald
