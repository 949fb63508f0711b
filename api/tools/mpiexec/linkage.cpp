#include "api/tools/mpiexec/linkage.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <memory>

#include "memory/os/descriptor.hpp"

namespace herald::launcher {
namespace {

class elf_section {
public:
  elf_section(Elf* file, Elf_Scn* section) : file_(file), section_(section) {
    ::gelf_getshdr(section, &header_);
  }

  bool is(unsigned type) const { return header_.sh_type == type; }

  void add_libraries_to(linkage& found) const {
    Elf_Data* const entries = ::elf_getdata(section_, nullptr);
    GElf_Dyn entry{};
    for (int i = 0; ::gelf_getdyn(entries, i, &entry) != nullptr; ++i) {
      if (entry.d_tag == DT_NEEDED) found.libraries.emplace_back(text_at(entry.d_un.d_val));
    }
  }

  void add_symbols_to(linkage& found) const {
    Elf_Data* const entries = ::elf_getdata(section_, nullptr);
    GElf_Sym symbol{};
    for (int i = 0; ::gelf_getsym(entries, i, &symbol) != nullptr; ++i) {
      const std::string_view name = text_at(symbol.st_name);
      if (symbol.st_shndx != SHN_UNDEF) {
        found.contains_mpi |= name == "PMPI_Init";
      } else if (GELF_ST_BIND(symbol.st_info) != STB_WEAK) {
        found.calls_fortran_mpi |= name.starts_with("mpi_init") && name.ends_with('_');
      }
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
  for (Elf_Scn* each = nullptr; (each = ::elf_nextscn(file.get(), each)) != nullptr;) {
    const elf_section section(file.get(), each);
    if (section.is(SHT_DYNAMIC)) section.add_libraries_to(found);
    if (with_symbols && (section.is(SHT_DYNSYM) || section.is(SHT_SYMTAB)))
      section.add_symbols_to(found);
  }
  return found;
}

} // namespace herald::launcher
