// Collective access in two phases: ranks hand their small pieces to a few aggregators, which make
// large accesses of them.
//
// The file is cut into domains of one buffer each, which are dealt out to the aggregators in turn.
// A round covers one domain of each, starting where some rank has its next piece. So a rank uses up
// its data from the front, and gaps in the file cost nothing.

#include "api/mpi/files/aggregator.hpp"

namespace herald::mpi::files {
namespace {

/// Larger pieces are not worth the copies and messages, and neither are sparser ones.
constexpr std::size_t max_mean_piece_bytes = 32 << 10;

/// The same on all hosts, whatever the size of their pages.
constexpr std::size_t file_block_bytes = 4096;

/// What a rank tells the others of its transfer.
struct outline {
  piece reach;
  std::size_t bytes = 0;
  std::size_t pieces = 0; ///< An estimate.
  std::size_t ascending = 1;
};

outline outline_of(cursor place) {
  if (place.done()) return {};
  outline own{place.reach(), place.left(), 0, place.ascending() ? 1U : 0U};
  constexpr std::size_t sample = 64;
  for (; own.pieces < sample && !place.done(); ++own.pieces) place.take(place.left());
  if (!place.done()) own.pieces = own.bytes / ((own.bytes - place.left()) / sample);
  return own;
}

/// The part of the file that all the transfers cover, if aggregating them is of use.
std::optional<piece> worth_aggregating(std::vector<outline> all) {
  std::erase_if(all, [](const outline& each) { return each.bytes == 0; });
  std::ranges::sort(all, {}, [](const outline& each) { return each.reach.at; });
  std::size_t end = 0;
  std::size_t bytes = 0;
  std::size_t pieces = 0;
  bool interleaved = false;
  for (const outline& each : all) {
    if (each.ascending == 0) return std::nullopt;
    interleaved |= each.reach.at < end;
    end = std::max(end, each.reach.end());
    bytes += each.bytes;
    pieces += each.pieces;
  }
  if (!interleaved || pieces == all.size()) return std::nullopt;
  const piece whole{all.front().reach.at, end - all.front().reach.at};
  if (std::max(bytes, whole.bytes) / pieces > max_mean_piece_bytes) return std::nullopt;
  return whole;
}

/// One rank's part in the rounds. A failure ends them for all, but only between two.
class two_phases {
public:
  two_phases(file& target, transfer& job, piece whole)
      : file_(target), job_(job), shares_(target.tuning.cb_nodes) {
    const std::size_t even_blocks = whole.bytes / shares_.size() / file_block_bytes + 1;
    domain_bytes_ = std::min(even_blocks * file_block_bytes, target.tuning.cb_buffer_size);
    const auto& order = target.aggregators;
    seat_ = static_cast<std::size_t>(std::ranges::find(order, target.ranks.rank()) - order.begin());
    if (seat_ < shares_.size())
      result_.attempt([&] { duty_.emplace(target, job.way, domain_bytes_); });
  }

  void run() {
    constexpr std::int64_t failed = -1;
    constexpr std::int64_t finished = INT64_MAX;
    for (;;) {
      const std::int64_t next =
          file_.ranks.least(result_.failed()    ? failed
                            : job_.place.done() ? finished
                                                : static_cast<std::int64_t>(job_.place.front().at));
      if (next == finished) return;
      if (next == failed) return file_.ranks.agree(result_);
      file_.ranks.communicate([&] { run_round(static_cast<std::size_t>(next) / domain_bytes_); });
    }
  }

private:
  void run_round(std::size_t first_domain) {
    const bool writes = job_.way == direction::write;
    const std::size_t count = shares_.size();
    std::span<const std::byte> outgoing;
    std::span<std::byte> incoming;
    const bool prepared = result_.attempt([&] {
      const std::size_t bytes = cut_shares(first_domain);
      if (writes) outgoing = job_.data.produce(bytes);
      if (!writes) incoming = job_.data.room(bytes);
    });
    if (!prepared) std::ranges::fill(shares_, share{});

    exchange sends(file_.ranks);
    exchange answers(file_.ranks);
    for (std::size_t i = 0, at = 0; i < count; at += shares_[i++].head.bytes) {
      share& each = shares_[i];
      const int to = file_.aggregators[(first_domain + i) % count];
      sends.send(bytes_of(each.head), to, topic::share_summary);
      if (each.head.bytes == 0) continue;
      sends.send(std::as_bytes(std::span(each.stripes)), to, topic::stripes);
      if (writes) sends.send(outgoing.subspan(at, each.head.bytes), to, topic::data);
      if (!writes) answers.receive(incoming.subspan(at, each.head.bytes), to, topic::data);
    }
    if (duty_) {
      const std::size_t own = first_domain + (seat_ + count - first_domain % count) % count;
      if (writes) duty_->write(own * domain_bytes_, result_);
      if (!writes) duty_->read(own * domain_bytes_, result_);
    }
    sends.finish();
    const std::size_t got = answers.finish();
    if (writes) return;
    result_.attempt([&] { job_.data.consume(got); });
    if (got < incoming.size()) job_.place = {};
  }

  /// Returns how many bytes they have.
  std::size_t cut_shares(std::size_t domain) {
    const std::size_t before = job_.place.left();
    for (share& each : shares_) {
      const piece bounds{domain++ * domain_bytes_, domain_bytes_};
      each = {};
      while (!job_.place.done() && job_.place.front().at < bounds.end()) {
        const piece next = job_.place.take(bounds.end() - job_.place.front().at);
        each.add(static_cast<std::uint32_t>(next.at - bounds.at),
                 static_cast<std::uint32_t>(next.bytes));
      }
    }
    return before - job_.place.left();
  }

  file& file_;
  transfer& job_;
  std::vector<share> shares_; ///< For the round's domains, in the file's order.
  std::size_t domain_bytes_;
  std::size_t seat_; ///< This rank's place in the order of aggregators.
  std::optional<aggregator> duty_;
  deferred_failure result_;
};

} // namespace

void move_together(file& target, transfer& job) {
  // In atomic mode a rank's access must happen as a whole, under one lock.
  if (target.tuning.collective_buffering && !target.atomic && target.ranks.size() > 1) {
    if (const auto whole = worth_aggregating(target.ranks.from_all(outline_of(job.place))))
      return two_phases(target, job, *whole).run();
  }
  move_alone(target, job);
}

} // namespace herald::mpi::files
