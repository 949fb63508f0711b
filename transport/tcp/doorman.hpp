#pragma once

#include <functional>
#include <list>
#include <memory>

#include "transport/tcp/handshake.hpp"
#include "transport/tcp/workshop.hpp"

namespace herald::transport::tcp {

/// Accepts connections, and passes on those that prove the key. Any other costs only itself.
class doorman {
public:
  /// Gives a visitor its verdict, and takes its socket if it becomes a link. It may throw
  /// `handshake_failure`.
  using reception = std::function<void(const std::shared_ptr<service>&, handshake&, const claim&)>;

  doorman(workshop& shop, reception receive) : shop_(shop), receive_(std::move(receive)) {}

  /// Serves a door until it is shut down.
  void add(std::shared_ptr<service> door);

  /// Returns false if `fd` is not one of its own.
  bool on_readable(int fd);
  void on_time(clock::time_point now);

  void close();

private:
  struct visitor {
    std::shared_ptr<service> door;
    handshake talk;
    clock::time_point since;
  };

  /// Returns false once the door has been shut down.
  bool accept_from(const std::shared_ptr<service>& door);
  void accept_from_all();
  bool refuse_one(const service& door);
  bool make_room();
  void attend_to(std::list<visitor>::iterator next);
  void turn_away(std::list<visitor>::iterator unwanted);

  workshop& shop_;
  reception receive_;
  std::vector<std::shared_ptr<service>> doors_;
  std::list<visitor> visitors_; ///< The oldest comes first.
  bool has_queue_ = false;      ///< Connections are waiting in the kernel for room.

  /// Since when there has been no descriptor for them, and the one that is kept for refusing them.
  std::optional<clock::time_point> starved_since_;
  memory::descriptor reserve_ = memory::new_bell();
};

} // namespace herald::transport::tcp
