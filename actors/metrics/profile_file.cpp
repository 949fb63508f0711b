#include "actors/metrics/profile_file.hpp"

#include "memory/encoding/record_bytes.hpp"

namespace herald::actors {

site_totals* profile_file::add(std::uint32_t site, std::string_view function,
                               const memory::code_place& where) {
  const std::string texts = std::string(function) + where.file;
  const std::size_t bytes =
      memory::round_up(sizeof(site_totals) + texts.size(), alignof(site_totals));
  auto* const record = reinterpret_cast<site_totals*>(file_.add(bytes));
  if (record == nullptr) return nullptr;
  record->site = site;
  record->offset = where.offset;
  record->name_bytes = static_cast<std::uint16_t>(function.size());
  record->file_bytes = static_cast<std::uint16_t>(where.file.size());
  texts.copy(reinterpret_cast<char*>(record + 1), texts.size());
  std::atomic_ref(record->record_bytes)
      .store(static_cast<std::uint32_t>(bytes), std::memory_order_release);
  return record;
}

std::vector<site_record> sites_in(const stored_records& profile) {
  std::vector<site_record> all;
  for (std::string_view rest = profile.bytes; rest.size() >= sizeof(site_totals);) {
    memory::record_reader input(rest);
    const auto totals = input.take<site_totals>();
    if (totals.record_bytes == 0 || totals.record_bytes > rest.size()) break;
    std::string function(input.take_bytes(totals.name_bytes, 1));
    all.push_back({totals,
                   std::move(function),
                   {std::string(input.take_bytes(totals.file_bytes, 1)), totals.offset}});
    rest.remove_prefix(totals.record_bytes);
  }
  return all;
}

} // namespace herald::actors
