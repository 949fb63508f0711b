#pragma once

// The calls to a runtime that have lasted, for `herald why`. The rpc actor writes this into the
// counter page soon after any change, so it is there even if a handler never returns.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "memory/encoding/record_bytes.hpp"

namespace herald::actors {

struct call_report {
  static constexpr std::size_t max_entries = 64;

  enum class state : std::uint64_t {
    no_server,
    waiting,
    running,
    arguments_due,   ///< Its caller sends none of them.
    replies_untaken, ///< Its caller takes none of them.
  };

  /// One caller's calls in one state.
  struct entry {
    struct figures {
      state now;
      std::int64_t since_ns;
      std::uint64_t calls;
      std::uint64_t bytes;
    } counts;
    std::string handler; ///< Of the oldest.
    std::string caller;
  };

  std::string encode() const {
    std::string bytes;
    for (const entry& each : entries) {
      memory::put(bytes, each.counts);
      memory::put_list(bytes, each.handler);
      memory::put_list(bytes, each.caller);
    }
    return bytes;
  }

  /// Throws `std::runtime_error` if the bytes are malformed.
  static call_report decode(std::string_view bytes) {
    call_report report;
    for (memory::record_reader input(bytes); !input.at_end();) {
      report.entries.push_back({input.take<entry::figures>(), std::string(input.take_text()),
                                std::string(input.take_text())});
    }
    return report;
  }

  std::vector<entry> entries; ///< The oldest first.
};

} // namespace herald::actors
