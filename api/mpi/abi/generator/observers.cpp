// The detour that each function takes when calls are observed. It tells an `observed_call` what its
// arguments mean, which their names in the standard show.

#include <algorithm>

#include <fmt/core.h>

#include "api/mpi/abi/generator/outputs.hpp"

namespace herald::abi {
namespace {

class observer_body {
public:
  explicit observer_body(const function& each) : function_(each) {
    // A collective's own code tells of its buffers.
    if (has("dest") || has("source") || has("message") || has("target_rank") || has("fh"))
      add_data();
    add_synchronisation();
    for (const parameter& one : each.parameters) add_handle(one);
    if (each.body == "Finalize" || each.body == "Session_finalize") add("ends_mpi()");
  }

  const std::string& text() const { return text_; }

private:
  bool has(const std::string& name) const {
    return std::ranges::count(function_.parameters, name, &parameter::name) != 0;
  }

  void add(const std::string& call) { text_ += fmt::format("it.{}; ", call); }

  void add_data() {
    if (has("partitions"))
      return add(fmt::format("moves_partitions(partitions, count, datatype, {})",
                             has("dest") ? "dest" : "source"));
    if (!add_buffers()) return;
    if (has("dest")) add(fmt::format("sends_to(dest, {}, comm)", has("tag") ? "tag" : "sendtag"));
    if (has("source")) add("receives_from(source, comm)");
    if (has("message")) add("receives_message(message)");
    if (has("target_rank")) add("accesses(win, target_rank)");
    if (has("status")) add("gives_status(status)");
  }

  /// Returns whether there are any.
  bool add_buffers() {
    const std::vector<parameter>& all = function_.parameters;
    const std::size_t before = text_.size();
    for (std::size_t i = 0; i < all.size(); ++i) {
      const std::string& name = all[i].name;
      const bool is_read = all[i].direction() == "in";
      const bool is_counted =
          i + 2 < all.size() && all[i + 2].kind == "Datatype" && all[i + 1].name.ends_with("count");
      if ((!name.ends_with("buf") && !name.ends_with("_addr")) || name == "compare_addr" ||
          (!is_counted && !has("datatype")))
        continue;
      std::string peer = has("target_rank") ? "target_rank" : "0";
      if (has("dest") || has("source")) peer = is_read ? "dest" : "source";
      if (function_.body.ends_with("_replace")) peer = "dest != MPI_PROC_NULL ? dest : source";
      if (has("op") && is_read) peer = "op != MPI_NO_OP ? target_rank : int{MPI_PROC_NULL}";
      add(fmt::format("{}({}, {}, {}, {})", is_read ? "reads" : "writes", name,
                      is_counted ? all[i + 1].name : "1", is_counted ? all[i + 2].name : "datatype",
                      peer));
    }
    return text_.size() != before;
  }

  void add_synchronisation() {
    const std::string& name = function_.body;
    if (name.starts_with("Win_flush") || name.starts_with("Win_unlock") || name == "Win_fence" ||
        name == "Win_complete")
      add(has("rank") ? "completes_accesses(win, rank)" : "completes_accesses(win)");
    if (name == "Start") add("starts(1, request)");
    if (name == "Startall") add("starts(count, array_of_requests)");
  }

  void add_handle(const parameter& one) {
    const std::string& name = function_.body;
    if (!is_handle(one.kind) || !one.is_pointer() || !one.length.empty() ||
        one.plain.ends_with(']') || one.kind == "Errhandler" || one.kind == "Message")
      return;
    const bool frees = name.ends_with("_free") || name == "File_close" ||
                       name == "Comm_disconnect" || name == "Session_finalize";
    // The handles that these give are not the program's to free.
    const bool lends = name.starts_with("Type_create_f90") || name == "Type_match_size" ||
                       name == "Type_get_value_index" || name == "Comm_get_parent" ||
                       name == "File_get_view";
    if (frees) return add(fmt::format("frees(handle_kind::{}, {})", one.kind, one.name));
    if (one.direction() != "out" || lends) return;
    add(one.kind == "Request"
            ? fmt::format("makes_request({}, {})", one.name, name.ends_with("_init"))
            : fmt::format("makes(handle_kind::{}, {})", one.kind, one.name));
  }

  const function& function_;
  std::string text_;
};

} // namespace

bool is_observed(const function& each) {
  return each.result.empty() && !each.name.starts_with("T_") && each.name != "Pcontrol";
}

void write_observers(const tables& all, const folders& at) {
  std::string text =
      "#include \"api/mpi/observers/observed_call.hpp\"\n#include \"generated/entries.hpp\"\n\n"
      "using namespace herald::mpi::observers;\n\n";
  for (const function& each : all.functions) {
    if (!is_observed(each)) continue;
    text += fmt::format(
        "{} {{ observed_call it(\"{}{}\", __builtin_return_address(0)); {}it.begin(); "
        "return it.end(herald::abi::{}({})); }}\n",
        each.signature("observed_"), each.prefix(), each.name, observer_body(each).text(),
        each.name, each.list(&parameter::name));
  }
  at.write_code("observed.cpp", text);
}

} // namespace herald::abi
