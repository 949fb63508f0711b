#pragma once

#include <list>
#include <map>

#include "actors/data_client/leg.hpp"
#include "actors/directory.hpp"

namespace herald::actors {

/// The actor that carries this rank's one-sided accesses to other ranks, and knows which of them
/// are complete. Accesses to one part of a region leave in order, and end in order.
///
/// An adapter and a data server keep no order between them. So a road uses one of the two at a
/// time, and changes only once all that it has sent has taken effect.
class data_client final : public actor {
public:
  using letters = letter_list<>;

  data_client(board& notices, const directory& actors);
  data_client(const data_client&) = delete;
  data_client& operator=(const data_client&) = delete;
  ~data_client() override;

  // These are too long for their ports to flatten.
  [[gnu::noinline]] void handle(const start_trip& message);
  [[gnu::noinline]] void handle(const operation_done& message);

private:
  /// Legs are spliced from list to list, and so stay in place.
  using leg_list = std::list<leg>;

  /// The way to one part of a region. It exists while there is something to know about it.
  struct road {
    bool is_with_adapter() const { return !under_way.empty() && under_way.front().by_adapter; }
    bool is_with_server() const {
      return unconfirmed || (!under_way.empty() && !is_with_adapter());
    }

    leg_list waiting;
    leg_list under_way;
    bool unconfirmed = false; ///< A request has left since the last one that gets an answer.
    bool unplaced = false;    ///< The last thing that the adapter was given is a put.
    access_fault fault;       ///< For the next flush.
    bool counted = false;     ///< In its region's `unsettled`.
  };

  using road_map = std::map<std::pair<itinerary*, int>, road>;

  void add_flushes(trip& work, verb what, int rank);
  void add_leg(road_map::iterator to, trip& work, verb what);
  void insert_leg(leg_list& list, leg_list::iterator place, const leg_task& task);
  void advance(road_map::iterator where);
  bool launch_next(road& way);
  void launch_copy(road& way);
  void launch_request(road& way);
  void start(leg& part, operation& step);
  bool give_up_adapter(road& way);
  void retire(leg_list& list, leg_list::iterator part);
  void finish_trips();
  void finish(trip& work);

  const directory& actors_;
  road_map roads_;
  leg_list aside_; ///< Under way, for the trips that stand aside.
  leg_list spare_legs_;
  chain<trip> trips_;
  std::vector<trip*> without_legs_;
  std::size_t operations_out_ = 0;
  std::uint64_t next_number_ = 0;

  memory::counter requests_;
  memory::counter shown_trips_;
};

} // namespace herald::actors
