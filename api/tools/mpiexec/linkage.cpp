#include "api/tools/mpiexec/linkage.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <memory>

#include <boost/algorithm/string.hpp>

#include "memory/os/descriptor.hpp"

namespace herald::launcher {
namespace {

class elf_section {
public:
  elf_section(Elf* file, Elf_Scn* section) : file_(file), section_(section) {
    ::gelf_getshdr(section, &header_);
  }

  bool is(unsigned type) const { return header_.sh_type == type; }

  void add_libraries_to(linkage& found, const std::string& origin) const {
    Elf_Data* const entries = ::elf_getdata(section_, nullptr);
    GElf_Dyn entry{};
    for (int i = 0; ::gelf_getdyn(entries, i, &entry) != nullptr; ++i) {
      if (entry.d_tag == DT_NEEDED) found.libraries.emplace_back(text_at(entry.d_un.d_val));
      if (entry.d_tag != DT_RPATH && entry.d_tag != DT_RUNPATH) continue;
      std::string list(text_at(entry.d_un.d_val));
      for (const char* token : {"$ORIGIN", "${ORIGIN}"}) boost::replace_all(list, token, origin);
      std::vector<std::string> folders;
      boost::split(folders, list, boost::is_any_of(":"));
      found.run_path.insert(found.run_path.end(), folders.begin(), folders.end());
    }
  }

  void add_symbols_to(linkage& found) const {
    Elf_Data* const entries = ::elf_getdata(section_, nullptr);
    GElf_Sym symbol{};
    for (int i = 0; ::gelf_getsym(entries, i, &symbol) != nullptr; ++i) {
      found.contains_mpi |= symbol.st_shndx != SHN_UNDEF && text_at(symbol.st_name) == "PMPI_Init";
    }
  }

private:
  std::string_view text_at(std::size_t offset) const {
    const char* text = ::elf_strptr(file_, header_.sh_link, offset);
    return text != nullptr ? text : "";
  }

  Elf* file_;
  Elf_Scn* section_;
  GElf_Shdr header_{};
};

} // namespace

linkage read_linkage(const std::filesystem::path& program, bool with_symbols) {
  linkage found;
  const memory::descriptor input(::open(program.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input) return found;
  ::elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> file(::elf_begin(input.get(), ELF_C_READ, nullptr),
                                                 ::elf_end);
  if (::elf_kind(file.get()) != ELF_K_ELF) return found;
  std::error_code ignored;
  const std::string origin = std::filesystem::canonical(program, ignored).parent_path();
  for (Elf_Scn* each = nullptr; (each = ::elf_nextscn(file.get(), each)) != nullptr;) {
    const elf_section section(file.get(), each);
    if (section.is(SHT_DYNAMIC)) section.add_libraries_to(found, origin);
    if (with_symbols && (section.is(SHT_DYNSYM) || section.is(SHT_SYMTAB)))
      section.add_symbols_to(found);
  }
  return found;
}

} // namespace herald::launcher
