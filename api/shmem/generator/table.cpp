#include "api/shmem/generator/table.hpp"

#include <map>
#include <regex>
#include <stdexcept>

#include <boost/algorithm/string.hpp>

namespace herald::shmem::generator {
namespace {

using words = std::vector<std::string>;

words split(const std::string& text, const char* separators) {
  words parts;
  boost::split(parts, text, boost::is_any_of(separators));
  for (std::string& each : parts) boost::trim(each);
  std::erase(parts, "");
  return parts;
}

class reader {
public:
  void read(const std::string& line) {
    const std::string rest = line.substr(line.find(' ') + 1);
    if (line.starts_with("type ")) {
      const words cell = split(rest, "|");
      sets_[cell.at(0)] = {{cell[0], cell.at(1), "sizeof(" + cell[1] + ")", cell.at(2),
                            cell[cell.size() > 3 ? 3 : 0]}};
    } else if (line.starts_with("size ")) {
      const words cell = split(rest, "|");
      sets_[cell.at(0)] = {{.name = cell[0], .bytes = cell.at(1), .basic = ""}};
    } else if (line.starts_with("set ")) {
      const words sides = split(rest, "=");
      sets_[sides.at(0)] = members_of(sides.at(1));
    } else if (line.starts_with("for ")) {
      begin_section(rest.substr(0, rest.find(':')), split(rest.substr(rest.find(':') + 1), " "));
    } else if (line.starts_with(' ')) {
      add_families(boost::trim_copy(line));
    } else {
      prototype_ = line;
    }
  }

  std::vector<family> families;

private:
  std::vector<element> members_of(const std::string& names) const {
    std::vector<element> all;
    for (const std::string& name : split(names, " ")) {
      if (!sets_.contains(name)) throw std::runtime_error("there is no set " + name);
      all.insert(all.end(), sets_.at(name).begin(), sets_.at(name).end());
    }
    return all.empty() ? std::vector<element>(1) : all;
  }

  void begin_section(const std::string& sets, const words& options) {
    section_ = {};
    section_.elements = members_of(sets);
    operations_ = {"none"};
    const std::map<std::string, bool*> flags{{"context", &section_.has_context},
                                             {"generic", &section_.is_generic},
                                             {"nonblocking", &section_.is_nonblocking},
                                             {"bare", &section_.is_bare}};
    for (const std::string& each : options) {
      if (each.starts_with("op=")) {
        operations_ = split(each.substr(3), ",");
      } else {
        *flags.at(each) = true;
      }
    }
  }

  void add_families(const std::string& body) {
    static const std::regex form(R"((.*) (\S+)\((.*)\))");
    std::smatch part;
    if (!std::regex_match(prototype_, part, form))
      throw std::runtime_error("this is no prototype: " + prototype_);
    for (const std::string& operation : operations_) {
      family& added = families.emplace_back(section_);
      added.result = part[1];
      added.stem = boost::replace_all_copy(part[2].str(), "OP", operation);
      added.parameters =
          split(boost::replace_all_copy(part[3].str(), "ACTIVE_SET",
                                        "int PE_start, int logPE_stride, int PE_size"),
                ",");
      std::erase(added.parameters, "void");
      added.body = boost::replace_all_copy(
          body, "ACTIVE_SET",
          "herald_shmem_active_set(PE_start, logPE_stride, PE_size, pSync, it)");
      added.operation = boost::to_upper_copy(operation);
    }
  }

  std::map<std::string, std::vector<element>> sets_;
  family section_;
  words operations_;
  std::string prototype_;
};

} // namespace

std::string family::name_for(const element& type, bool with_context) const {
  if (is_bare) return stem;
  return std::string("shmem_") + (with_context ? "ctx_" : "") +
         (type.is_type() ? type.name + "_" : "") +
         boost::replace_all_copy(stem, "*", type.is_type() ? "" : type.name);
}

std::vector<family> read_families(const std::vector<std::string>& lines) {
  reader table;
  for (const std::string& each : lines) table.read(each);
  return table.families;
}

} // namespace herald::shmem::generator
