#pragma once

// The generator's files, and the little that it does to plain text.

#include <filesystem>
#include <string>
#include <vector>

namespace herald::abi {

/// Its methods throw `std::runtime_error`.
struct folders {
  std::filesystem::path tables;
  std::filesystem::path build;

  std::string read(const std::filesystem::path& name) const;

  /// Those that are neither empty nor comments.
  std::vector<std::string> read_lines(const std::filesystem::path& name) const;

  void write(const std::filesystem::path& name, const std::string& text) const;

  /// Writes C or C++ into generated/.
  void write_code(const std::filesystem::path& name, const std::string& text) const;
};

/// Replaces the line that is `marker`.
std::string filled(std::string text, const std::string& marker, const std::string& content);

} // namespace herald::abi
