#include "api/tools/watch/rank_stacks.hpp"

#include "memory/encoding/record_bytes.hpp"
#include "memory/encoding/text.hpp"

namespace herald::watch {

std::string encode(const std::vector<rank_stacks>& ranks) {
  std::string bytes;
  for (const auto& [rank, trouble, threads, variables] : ranks) {
    memory::put(bytes, rank);
    memory::put_list(bytes, trouble);
    memory::put(bytes, threads.size());
    for (const std::vector<std::string>& frames : threads) {
      memory::put(bytes, frames.size());
      for (const std::string& each : frames) memory::put_list(bytes, each);
    }
    memory::put(bytes, variables.size());
    for (const auto& [address, name] : variables) {
      memory::put(bytes, address);
      memory::put_list(bytes, name);
    }
  }
  return bytes;
}

std::vector<rank_stacks> decode_stacks(std::string_view bytes) {
  std::vector<rank_stacks> ranks;
  for (memory::record_reader input(bytes); !input.at_end();) {
    rank_stacks next{input.take<unsigned>(), memory::printable(input.take_text()), {}};
    for (auto threads = input.take<std::size_t>(); threads > 0; --threads) {
      std::vector<std::string>& frames = next.threads.emplace_back();
      for (auto left = input.take<std::size_t>(); left > 0; --left)
        frames.push_back(memory::printable(input.take_text()));
    }
    for (auto left = input.take<std::size_t>(); left > 0; --left) {
      const auto address = input.take<std::uint64_t>();
      next.variables[address] = memory::printable(input.take_text());
    }
    ranks.push_back(std::move(next));
  }
  return ranks;
}

} // namespace herald::watch
