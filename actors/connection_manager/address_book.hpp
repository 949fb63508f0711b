#pragma once

#include <mutex>
#include <string>

#include "actors/communicator.hpp"
#include "actors/directory.hpp"
#include "transport/bootstrap/bootstrap.hpp"
#include "transport/tcp/options.hpp"

namespace herald::actors {

/// Tells processes of any job about each other. Any thread may call it, and it throws
/// `std::runtime_error`.
///
/// An introduction is a passport for each member of a group, so two of them joined introduce both
/// groups. It holds keys. Meeting makes no link: that comes on first use, as within a job.
class address_book {
public:
  address_book(transport::bootstrap& job, const directory& actors, roster& peers,
               transport::tcp::options network);

  /// A card is shorter than a launcher's value.
  static constexpr std::size_t max_passport_bytes = 1088;

  std::string names_of(const group& members);
  std::string introduce(const group& members);
  group meet(std::string_view introduction);

  /// True if those introduced cannot all reach each other until they have opened their doors.
  static bool needs_doors(std::string_view introduction);

  /// Lets other hosts reach this runtime, which a job on one host does not at first. Only later
  /// introductions tell of it.
  void open_doors();

  /// Does that only if a process that its launcher starts could not reach it otherwise.
  void open_to_neighbours();

  /// A context for a communicator with members in several jobs. Jobs share no count, so it is 60
  /// random bits: among a million live ones, the odds that two agree are one in two million.
  static std::uint64_t context_across_jobs();

  /// Has wildcard receives on an enlisted communicator notice the death of its foreigners.
  void watch_over(const communicator& team);

  const transport::tcp::options& network() const { return network_; }

private:
  roster::passport passport_of(peer_id peer);

  transport::bootstrap& job_;
  const directory& actors_;
  roster& roster_;
  const transport::tcp::options network_;

  std::mutex mutex_;
  std::string late_address_;              ///< Of the doors that `open_doors` has opened.
  std::map<unsigned, std::string> cards_; ///< Those that the launcher has been asked for.
};

} // namespace herald::actors
