#pragma once

#include <list>
#include <set>

#include "transport/ofi/transport_context.hpp"

namespace herald::transport::ofi {

/// A link's reads and writes, which start in the order in which they were added.
class copies {
public:
  copies(transport_context& context, peer_id peer) : context_(context), peer_(peer) {}

  void add(const remote_copy& work);

  /// Posts what there is room for. Returns true if more is waiting. Throws `std::runtime_error` if
  /// the provider refuses for good.
  bool advance(fi_addr_t to);

  void on_completion(copy& done, bool succeeded);

  /// Fails those that the provider does not have, and from now on each that it gives back.
  void stop();

  bool is_empty() const { return all_.empty(); }

  /// Fails the rest too, though the provider has not given them back.
  void abandon();

private:
  using place = std::list<copy>::iterator;

  bool must_wait(place which) const;
  bool prepare(copy& next);
  bool post(copy& next, fi_addr_t to);
  void release_piece(copy& done);
  place finish(place which, bool completed);

  transport_context& context_;
  const peer_id peer_;
  std::list<copy> all_;

  /// The keys for which a copy that was `in_order` has failed. Its owner will do that one again, so
  /// no later one may succeed.
  std::set<decltype(memory::remote_address::keys)> out_of_order_;
  bool is_stopped_ = false;
};

} // namespace herald::transport::ofi
