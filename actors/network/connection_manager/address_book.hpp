#pragma once

#include <mutex>
#include <string>

#include "actors/network/connection_manager/peer_table.hpp"
#include "actors/network/network.hpp"
#include "actors/operations/communicator.hpp"
#include "transport/bootstrap/bootstrap.hpp"
#include "transport/tcp/options.hpp"

namespace herald::actors {

/// Tells processes of any job about each other. Any thread may call it, and it throws
/// `std::runtime_error`.
///
/// An introduction is a record for each member of a group, so two of them joined introduce both
/// groups. It holds keys. Meeting makes no link: that comes on first use, as within a job.
class address_book {
public:
  address_book(transport::bootstrap& job, const network& net, peer_table& peers,
               transport::tcp::options options);

  /// An address list is shorter than a launcher's value.
  static constexpr std::size_t max_record_bytes = 1088;

  std::string names_of(const group& members);
  std::string introduce(const group& members);
  group meet(std::string_view introduction);

  /// True if those introduced cannot all reach each other until they have opened their listeners.
  static bool needs_listeners(std::string_view introduction);

  /// Within one job, `meet` needs no addresses, and so no keys.
  static bool is_one_job(std::string_view introduction);
  static std::string without_addresses(std::string_view introduction);

  /// Lets other hosts reach this runtime, which a job on one host does not at first. Only later
  /// introductions tell of it.
  void open_listeners();

  /// Does that only if a process that its launcher starts could not reach it otherwise.
  void open_to_neighbours();

  /// A context for a communicator with members in several jobs. Jobs share no count, so it is 58
  /// random bits: among a million live ones, the odds that two agree are one in half a million.
  static std::uint64_t context_across_jobs();

  /// Has wildcard receives on an published communicator notice the death of its peers of other
  /// jobs.
  void watch_over(const communicator& comm);

  const transport::tcp::options& tcp_options() const { return options_; }

private:
  peer_table::peer_record record_of(peer_id peer);

  transport::bootstrap& job_;
  const network& net_;
  peer_table& peers_;
  const transport::tcp::options options_;

  std::mutex mutex_;
  std::string late_address_; ///< Of the listeners that `open_listeners` has opened.
  std::map<unsigned, std::string> address_lists_; ///< Those that the launcher has been asked for.
};

} // namespace herald::actors
