#pragma once

#include <CLI/CLI.hpp>

namespace herald::check {

inline constexpr const char* summary =
    "Under a launcher, try each pair of hosts on each rail, and name what is wrong";

struct options {
  void add_to(CLI::App& command) {
    command.add_option("--format", format, "How to print the results")
        ->check(CLI::IsMember({"pretty", "json"}));
    command
        .add_option("--max-size", max_bytes,
                    "The largest message, 4MiB by default and at most 1GiB")
        ->transform(CLI::AsSizeValue(true).description(""))
        ->check(CLI::Range(1, 1 << 30).description(""));
  }

  std::string format = "pretty";
  std::size_t max_bytes = 4 << 20;
};

} // namespace herald::check
