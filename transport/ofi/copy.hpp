#pragma once

#include "transport/ofi/message_buffers.hpp"

namespace herald::transport::ofi {

/// A copy that has been accepted. It goes one piece at a time.
struct copy : request {
  peer_id peer;
  remote_copy work;
  std::size_t done_bytes = 0;
  std::size_t piece_bytes = 0; ///< Zero unless one is ready.
  bool is_posted = false;

  // The local side of that piece, which is in the first of these that it needs.
  message_buffer* buffer = nullptr;
  std::vector<std::byte> packed{};
  endpoint::registration registered{};

  // A provider may read these until the piece is complete.
  iovec local{};
  void* descriptor = nullptr;
  fi_rma_iov remote{};
};

} // namespace herald::transport::ofi
