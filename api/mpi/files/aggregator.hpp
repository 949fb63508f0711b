#pragma once

#include <cstring>

#include "api/mpi/files/file.hpp"
#include "api/mpi/files/transfer.hpp"

namespace herald::mpi::files {

/// Evenly spaced pieces of one size, within a domain.
struct stripe {
  std::uint32_t at;
  std::uint32_t bytes;
  std::uint32_t stride;
  std::uint32_t count;
};

/// What each rank sends each aggregator in each round. Stripes follow, if there are any.
struct share_summary {
  std::uint32_t low = UINT32_MAX;
  std::uint32_t high = 0;
  std::uint32_t bytes = 0;
  std::uint32_t stripes = 0;
};

/// One rank's pieces in one domain.
struct share {
  void add(std::uint32_t at, std::uint32_t bytes) {
    stripe* last = stripes.empty() ? nullptr : &stripes.back();
    if (last != nullptr && last->count == 1) last->stride = at - last->at;
    if (last != nullptr && last->bytes == bytes && last->at + last->count * last->stride == at) {
      ++last->count;
    } else {
      stripes.push_back({at, bytes, 0, 1});
    }
    head = {stripes.front().at, at + bytes, head.bytes + bytes,
            static_cast<std::uint32_t>(stripes.size())};
  }

  template <class Visit>
  void for_each_piece(Visit visit) const {
    for (const stripe& each : stripes) {
      for (std::size_t i = 0; i < each.count; ++i)
        visit(piece{each.at + i * each.stride, each.bytes});
    }
  }

  share_summary head;
  std::vector<stripe> stripes;
};

/// Serves one domain in each round. It takes the ranks' shares one at a time, so its memory is a
/// few buffers however many ranks there are, and however they overlap.
class aggregator {
public:
  aggregator(file& target, direction way, std::size_t domain_bytes)
      : ranks_(target.ranks),
        disk_(*target.disk),
        summaries_(static_cast<std::size_t>(ranks_.size())),
        window_(domain_bytes),
        covered_(way == direction::write ? domain_bytes : 0) {}

  void write(std::size_t domain_at, deferred_failure& result) {
    const piece used = receive_summaries();
    for_each_share([&](int rank) {
      exchange(ranks_).receive(data_, rank, topic::data).finish();
      const std::byte* next = data_.data();
      share_.for_each_piece([&](piece each) {
        memory::copy_bytes(&window_[each.at], std::exchange(next, next + each.bytes), each.bytes);
        std::memset(&covered_[each.at], 1, each.bytes);
      });
    });
    for (std::size_t at = find(1, used.at, used.end()); at < used.end();) {
      const piece run{at, find(0, at, used.end()) - at};
      std::memset(&covered_[at], 0, run.bytes);
      result.attempt([&] { disk_.write(domain_at + at, {&window_[at], run.bytes}); });
      at = find(1, run.end(), used.end());
    }
  }

  /// A short answer tells of the end of the file.
  void read(std::size_t domain_at, deferred_failure& result) {
    const piece used = receive_summaries();
    std::size_t end = used.at;
    result.attempt(
        [&] { end += disk_.read(domain_at + used.at, {&window_[used.at], used.bytes}); });
    for_each_share([&](int rank) {
      std::size_t got = 0;
      share_.for_each_piece([&](piece each) {
        if (each.at >= end) return;
        const std::size_t bytes = std::min(each.bytes, end - each.at);
        memory::copy_bytes(&data_[std::exchange(got, got + bytes)], &window_[each.at], bytes);
      });
      exchange(ranks_).send({data_.data(), got}, rank, topic::data).finish();
    });
  }

private:
  /// Returns the part of the domain that is in use.
  piece receive_summaries() {
    exchange hearing(ranks_);
    for (int rank = 0; share_summary& each : summaries_)
      hearing.receive(bytes_of(each), rank++, topic::share_summary);
    hearing.finish();
    const std::uint32_t low = std::ranges::min(summaries_, {}, &share_summary::low).low;
    const std::uint32_t high = std::ranges::max(summaries_, {}, &share_summary::high).high;
    return low < high ? piece{low, high - low} : piece{};
  }

  template <class Serve>
  void for_each_share(Serve serve) {
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      const share_summary& told = summaries_[static_cast<std::size_t>(rank)];
      if (told.bytes == 0) continue;
      share_.stripes.resize(told.stripes);
      data_.resize(told.bytes);
      exchange(ranks_)
          .receive(std::as_writable_bytes(std::span(share_.stripes)), rank, topic::stripes)
          .finish();
      serve(rank);
    }
  }

  std::size_t find(char mark, std::size_t from, std::size_t end) const {
    return std::min(std::string_view(covered_.data(), end).find(mark, from), end);
  }

  const file_group& ranks_;
  storage& disk_;
  std::vector<share_summary> summaries_;
  std::vector<std::byte> window_;
  std::vector<char> covered_; ///< Marks the window's bytes that some rank has written.
  share share_;
  std::vector<std::byte> data_;
};

} // namespace herald::mpi::files
