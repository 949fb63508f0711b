#include "api/mpi/attributes/attribute_set.hpp"

#include <bit>
#include <climits>

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/common/library.hpp"

namespace herald::mpi {
namespace {

std::mutex attributes_mutex; ///< Guards the keys, and every object's attributes.

/// All kinds share one series of numbers, so that a key of the wrong kind is caught. The predefined
/// ones are below this.
int last_keyval = 1023;

template <class Handle>
std::map<int, std::shared_ptr<const attribute_key<Handle>>> live_keys;

/// A key that the program has freed stays valid for as long as any attribute has it.
template <class Handle>
std::map<int, std::weak_ptr<const attribute_key<Handle>>> freed_keys;

[[noreturn]] void fail_key(int keyval) {
  if (keyval >= MPI_TAG_UB && keyval <= MPI_WIN_MODEL)
    fail(MPI_ERR_KEYVAL, "keyval is {}, a predefined key that cannot be used here", keyval);
  fail(MPI_ERR_KEYVAL, "keyval is {}, which is freed, or no key for this kind of object", keyval);
}

template <class Handle>
std::shared_ptr<const attribute_key<Handle>> key_of(int keyval) {
  if (const auto live = live_keys<Handle>.find(keyval); live != live_keys<Handle>.end())
    return live->second;
  if (const auto freed = freed_keys<Handle>.find(keyval); freed != freed_keys<Handle>.end()) {
    if (auto in_use = freed->second.lock()) return in_use;
  }
  fail_key(keyval);
}

void check_callback(int code, const char* which) {
  if (code != MPI_SUCCESS) fail(code, "an attribute's {} callback returned {}", which, code);
}

} // namespace

attribute_value::attribute_value(void* bits, language setter) : pointer_(bits) {
  if (setter == language::c) return;
  // What MPI-1's calls have set is read through an `int*`.
  static_assert(std::endian::native == std::endian::little);
  integer_ = std::make_shared<MPI_Aint>(reinterpret_cast<MPI_Aint>(bits));
  pointer_ = integer_.get();
}

void* attribute_value::as_read_in(language reader) const {
  return integer_ && reader == language::fortran ? reinterpret_cast<void*>(*integer_) : pointer_;
}

template <class Handle>
int attribute_set<Handle>::create_key(typename key::copier* copy, typename key::deleter* drop,
                                      void* extra_state, std::shared_ptr<void> kept,
                                      language of_callbacks) {
  core();
  const std::scoped_lock lock(attributes_mutex);
  if (last_keyval == INT_MAX) fail(MPI_ERR_NO_MEM, "all keys have been used");
  ++last_keyval;
  live_keys<Handle>[last_keyval] = std::make_shared<key>(
      key{copy, drop, extra_state, last_keyval, std::move(kept), of_callbacks});
  return last_keyval;
}

template <class Handle>
void attribute_set<Handle>::free_key(int* keyval) {
  const std::scoped_lock lock(attributes_mutex);
  const std::weak_ptr freed = key_of<Handle>(required(keyval, "keyval"));
  live_keys<Handle>.erase(*keyval);
  freed_keys<Handle>[std::exchange(*keyval, MPI_KEYVAL_INVALID)] = freed;
  static std::size_t next_sweep = 0;
  if (freed_keys<Handle>.size() < next_sweep) return;
  std::erase_if(freed_keys<Handle>, [](const auto& each) { return each.second.expired(); });
  next_sweep = 2 * freed_keys<Handle>.size() + 16; // So that sweeps cost a constant for each key.
}

/// Fails the call if the key is not valid.
template <class Handle>
auto attribute_set<Handle>::find(int keyval) const -> const attribute* {
  const auto place = places_.find(keyval);
  if (place != places_.end()) return &attributes_.at(place->second);
  key_of<Handle>(keyval);
  return nullptr;
}

template <class Handle>
void attribute_set<Handle>::add(const attribute& made) {
  remove(made.name->number);
  const std::uint64_t place = attributes_.empty() ? 0 : attributes_.rbegin()->first + 1;
  attributes_.emplace(place, made);
  places_.emplace(made.name->number, place);
}

template <class Handle>
void attribute_set<Handle>::remove(int keyval) {
  if (const auto place = places_.extract(keyval)) attributes_.erase(place.mapped());
}

template <class Handle>
std::optional<void*> attribute_set<Handle>::get(int keyval, language reader) const {
  const std::scoped_lock lock(attributes_mutex);
  const attribute* found = find(keyval);
  return found != nullptr ? std::optional(found->value.as_read_in(reader)) : std::nullopt;
}

template <class Handle>
void attribute_set<Handle>::set(Handle owner, int keyval, void* value, language setter) {
  std::unique_lock lock(attributes_mutex);
  const attribute made{key_of<Handle>(keyval), {value, setter}};
  lock.unlock();
  erase(owner, keyval);
  lock.lock();
  add(made);
}

template <class Handle>
void attribute_set<Handle>::erase(Handle owner, int keyval) {
  std::unique_lock lock(attributes_mutex);
  const attribute* found = find(keyval);
  if (found == nullptr) return;
  const attribute old = *found;
  lock.unlock();
  drop(owner, old);
}

template <class Handle>
void attribute_set<Handle>::copy_to(attribute_set& copy, Handle owner) const {
  std::unique_lock lock(attributes_mutex);
  const auto originals = attributes_;
  lock.unlock();
  for (const auto& [place, original] : originals) {
    const auto& [name, value] = original;
    // The ABI's two predefined callbacks are the numbers 0, which copies nothing, and 1.
    const auto number = reinterpret_cast<std::uintptr_t>(name->copy);
    void* const seen = value.as_read_in(name->of_callbacks);
    void* copied = seen;
    int wanted = number == 1;
    if (number > 1) {
      check_callback(name->copy(owner, name->number, name->extra_state, seen, &copied, &wanted),
                     "copy");
    }
    if (wanted == 0) continue;
    // A value that is passed on unchanged stays that of the language which set it.
    const attribute made{name,
                         copied == seen ? value : attribute_value(copied, name->of_callbacks)};
    const std::scoped_lock adding(attributes_mutex);
    copy.add(made);
  }
}

template <class Handle>
void attribute_set<Handle>::clear(Handle owner) {
  for (std::unique_lock lock(attributes_mutex); !attributes_.empty(); lock.lock()) {
    const attribute newest = attributes_.rbegin()->second;
    lock.unlock();
    drop(owner, newest);
  }
}

template <class Handle>
void attribute_set<Handle>::drop(Handle owner, const attribute& which) {
  const key& name = *which.name;
  void* const seen = which.value.as_read_in(name.of_callbacks);
  if (name.drop != nullptr)
    check_callback(name.drop(owner, name.number, seen, name.extra_state), "delete");
  const std::scoped_lock lock(attributes_mutex);
  remove(name.number);
}

template class attribute_set<MPI_Comm>;
template class attribute_set<MPI_Datatype>;
template class attribute_set<MPI_Win>;

} // namespace herald::mpi
