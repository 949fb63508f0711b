// Names for the values of a variable, and for the elements of an event.

#include "api/mpi/tools/enumerations.hpp"

#include "api/mpi/tools/interface.hpp"

namespace herald::mpi {
namespace {

struct enumeration {
  std::string_view name;
  std::vector<std::string_view> items;
};

tool_handles<MPI_T_enum, enumeration> enumerations;

} // namespace

MPI_T_enum add_enumeration(std::string_view name, std::vector<std::string_view> items) {
  return enumerations.add({name, std::move(items)});
}

void T_enum_get_info(MPI_T_enum enumtype, int* num, char* name, int* name_len) {
  const tool_lock lock = enter_tools();
  const enumeration& found = enumerations.get(enumtype, "enumtype");
  set_if_wanted(num, size_of(found.items));
  set_text_if_wanted(found.name, name, name_len);
}

void T_enum_get_item(MPI_T_enum enumtype, int indx, int* value, char* name, int* name_len) {
  const tool_lock lock = enter_tools();
  set_text_if_wanted(item_at(enumerations.get(enumtype, "enumtype").items, indx, "index"), name,
                     name_len);
  set_if_wanted(value, indx);
}

} // namespace herald::mpi
