#include "api/tools/check/trial.hpp"

#include <algorithm>
#include <random>

#include <fmt/core.h>

namespace herald::check {
namespace {

using clock = std::chrono::steady_clock;
using bytes = std::vector<unsigned char>;

/// It outlasts an adapter's tries on each of several rails.
constexpr std::chrono::seconds patience(60);

constexpr std::size_t least_mtu_bytes = 256;
constexpr std::size_t most_mtu_bytes = 4096;

constexpr int round_trips = 200;
constexpr int messages_in_a_burst = 8;

/// Each power of two, and an odd size before the next.
std::vector<std::size_t> sizes_up_to(std::size_t max_bytes) {
  std::vector<std::size_t> sizes{0};
  for (std::size_t power = 1; power < max_bytes; power *= 2) {
    sizes.push_back(power);
    if (const std::size_t odd = power * 3 / 2 + 1; power > 2 && odd < max_bytes)
      sizes.push_back(odd);
  }
  sizes.push_back(max_bytes);
  return sizes;
}

bytes pattern(std::size_t size, int from, int to) {
  std::seed_seq seed{static_cast<int>(size), from, to};
  std::mt19937_64 random(seed);
  std::vector<std::uint64_t> words(size / sizeof(std::uint64_t) + 1);
  std::ranges::generate(words, std::ref(random));
  const auto* const first = reinterpret_cast<const unsigned char*>(words.data());
  return {first, first + size};
}

class trial {
public:
  trial(const runtime& tried, const communicator& control, int peer)
      : tried_(tried), world_(tried.world()), control_(control), peer_(peer) {}

  pair_result run(std::size_t max_bytes) {
    pair_result found{.path{},
                      .from = std::min(world_.rank(), peer_),
                      .to = std::max(world_.rank(), peer_),
                      .transport{},
                      .fault = agree([] {})}; // The peer may still be busy with another.
    std::optional<std::size_t> passed;
    for (const std::size_t size : sizes_up_to(max_bytes)) {
      found.fault = agree([&] { verify(size); });
      if (found.fault == lost_packets && size > least_mtu_bytes && passed < most_mtu_bytes)
        found.fault += ". A switch may have a smaller MTU than the ports";
      if (!found.fault.empty() && passed)
        found.fault = fmt::format("{} bytes pass, but not {}: {}", *passed, size, found.fault);
      if (!found.fault.empty()) break;
      passed = size;
    }
    if (const auto way = tried_.snapshot()->find("peer", std::to_string(peer_), "transport"))
      found.transport = way->text;
    if (!found.fault.empty()) return found;
    found.fault = agree([&] {
      found.latency_seconds = time_round_trips() / 2;
      found.bytes_per_second = time_bursts(max_bytes);
    });
    return found;
  }

private:
  static constexpr const char* lost_packets = "an adapter has given up on them";

  bool leads() const { return world_.rank() < peer_; }

  /// Returns what went wrong on either side.
  std::string agree(const std::function<void()>& step) const {
    std::string ours;
    try {
      step();
    } catch (const std::runtime_error& failure) {
      ours = failure.what();
    }
    control_.send(ours, {.to = peer_}).value();
    const message heard = control_.receive({.from = peer_}).value();
    const std::span<const char> theirs = heard.as<char>();
    return ours.empty() ? std::string(theirs.begin(), theirs.end()) : ours;
  }

  /// The messages still arrive when an adapter gives up, so only this shows it.
  double resent_frames() const { return tried_.snapshot().value().sum("actor", "resent_frames"); }

  void send(const bytes& data) const {
    world_.async_send(data, {.to = peer_}).expires_after(patience).wait().value();
  }

  std::size_t receive(bytes& into) const {
    return world_.async_receive(into, {.from = peer_})
        .expires_after(patience)
        .wait()
        .value()
        .count<unsigned char>();
  }

  void verify(std::size_t size) const {
    const bytes ours = pattern(size, world_.rank(), peer_);
    bytes theirs(size);
    const double resent_before = resent_frames();
    if (leads()) send(ours);
    const std::size_t received = receive(theirs);
    if (!leads()) send(ours);
    if (received != size || theirs != pattern(size, peer_, world_.rank()))
      throw std::runtime_error(fmt::format("rank {} has received wrong data", world_.rank()));
    if (resent_frames() != resent_before) throw std::runtime_error(lost_packets);
  }

  /// Returns the median, in seconds.
  double time_round_trips() const {
    bytes word(8);
    std::vector<std::chrono::duration<double>> times(round_trips);
    for (auto& each : times) {
      const clock::time_point start = clock::now();
      if (leads()) send(word);
      receive(word);
      if (!leads()) send(word);
      each = clock::now() - start;
    }
    std::ranges::sort(times);
    return times[round_trips / 2].count();
  }

  /// Each side sends a burst in turn, which the other answers. Returns bytes per second.
  double time_bursts(std::size_t size) const {
    bytes data(size, 1);
    bytes nothing;
    std::chrono::duration<double> longest{};
    for (const bool sends : {leads(), !leads()}) {
      const clock::time_point start = clock::now();
      std::vector<operation<>> burst;
      for (int index = 0; index < messages_in_a_burst; ++index) {
        if (sends) burst.push_back(world_.async_send(data, {.to = peer_}).expires_after(patience));
        if (!sends) receive(data);
      }
      for (operation<>& each : burst) each.wait().value();
      sends ? void(receive(nothing)) : send(nothing);
      longest = std::max<std::chrono::duration<double>>(longest, clock::now() - start);
    }
    return static_cast<double>(size) * messages_in_a_burst / longest.count();
  }

  const runtime& tried_;
  const communicator world_;
  const communicator control_;
  const int peer_;
};

} // namespace

pair_result try_pair(const runtime& tried, const communicator& control, int peer,
                     std::size_t max_bytes) {
  return trial(tried, control, peer).run(max_bytes);
}

} // namespace herald::check
