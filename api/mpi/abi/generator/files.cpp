#include "api/mpi/abi/generator/files.hpp"

#include <fstream>
#include <sstream>
#include <stdexcept>

namespace herald::abi {

std::string folders::read(const std::filesystem::path& name) const {
  const std::ifstream file(tables / name);
  if (!file) throw std::runtime_error("cannot read " + (tables / name).string());
  return (std::ostringstream() << file.rdbuf()).str();
}

std::vector<std::string> folders::read_lines(const std::filesystem::path& name) const {
  std::vector<std::string> lines;
  std::istringstream text(read(name));
  for (std::string line; std::getline(text, line);) {
    if (!line.empty() && line[0] != '#') lines.push_back(line);
  }
  return lines;
}

void folders::write(const std::filesystem::path& name, const std::string& text) const {
  const std::filesystem::path path = build / name;
  std::filesystem::create_directories(path.parent_path());
  if (!(std::ofstream(path) << text << std::flush))
    throw std::runtime_error("cannot write " + path.string());
}

void folders::write_code(const std::filesystem::path& name, const std::string& text) const {
  write("generated" / name, "/* Generated from the tables in api/mpi/abi. */\n\n" + text);
}

std::string filled(std::string text, const std::string& marker, const std::string& content) {
  return text.replace(text.find(marker + '\n'), marker.size() + 1, content);
}

} // namespace herald::abi
