#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace herald::watch {

/// Where a rank's threads are, in words.
struct rank_stacks {
  unsigned rank;
  std::string trouble;                              ///< Why a stack is missing, if one is.
  std::vector<std::vector<std::string>> threads;    ///< Each has its outermost frame first.
  std::map<std::uint64_t, std::string> variables{}; ///< The names of those waited for, by address.
};

std::string encode(const std::vector<rank_stacks>& ranks);

/// Throws `std::runtime_error` if the bytes are malformed.
std::vector<rank_stacks> decode_stacks(std::string_view bytes);

} // namespace herald::watch
