#pragma once

// The launchers' notations for processors. Faults in them are thrown as `usage_error`.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace herald::launcher {

using number_list = std::vector<unsigned>;

/// Reads `0,2-3`.
number_list parse_numbers(std::string_view text, std::string_view separator = ",");

/// Writes that. The numbers must ascend.
std::string numbers_text(std::span<const unsigned> numbers);

/// Reads what follows Hydra's `user:`, with an entry for each rank: `0+2,4-7,1x2` is four.
std::vector<number_list> parse_user_binding(std::string_view text);

/// From the outside in: cores, sockets and their cores, or those and their hardware threads. An
/// empty list stands for all.
using slot_path = std::vector<number_list>;

/// Reads what follows a rank file's `slot=`, such as `2-3`, `1:*` or `0:0,1;1:0`.
std::vector<slot_path> parse_slot_list(std::string_view text);

} // namespace herald::launcher
