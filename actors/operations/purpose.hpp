#pragma once

#include <vector>

namespace herald::actors {

struct awaited_variable;
struct operation;
struct pending_entry;
class schedule;

/// A caller's wait for other ranks to write to its memory.
class variable_wait {
public:
  /// Other threads call it, under the rules of `condition`.
  virtual pending_entry describe(awaited_variable& variable) const = 0;

protected:
  variable_wait() = default;
  variable_wait(const variable_wait&) = default;
  variable_wait& operator=(const variable_wait&) = default;
  ~variable_wait() = default;
};

/// Why a caller waits, for those who watch. It only refers to what the caller has at hand, and is
/// looked into only if the wait lasts.
class purpose {
public:
  enum class need : bool { all, any };
  using operations = std::vector<const operation*>;

  /// `call` must be a literal.
  explicit purpose(const char* call) : call_(call) {}
  purpose(const char* call, const schedule& plan) : call_(call), subject_(&plan) {}
  purpose(const char* call, const variable_wait& wait)
      : call_(call), subject_(&wait), is_variable_(true) {}
  purpose(const char* call, const operation& work)
      : call_(call), subject_(&work), list_([](const void* one, operations& out) {
          out.push_back(static_cast<const operation*>(one));
          return true;
        }) {}

  /// `list` adds operations to a list, with null for one that is done, and returns false if it has
  /// left some out. Other threads call it, under the rules of `condition`.
  template <class List>
  purpose(const char* call, need how_many, const List& list)
      : call_(call),
        subject_(&list),
        list_([](const void* self, operations& out) -> bool {
          return (*static_cast<const List*>(self))(out);
        }),
        need_(how_many) {}

  const char* call() const { return call_; }
  bool has_subject() const { return subject_ != nullptr; }
  bool needs_any() const { return need_ == need::any; }
  bool list(operations& out) const { return list_ == nullptr || list_(subject_, out); }

  const schedule* plan() const {
    return list_ == nullptr && !is_variable_ ? static_cast<const schedule*>(subject_) : nullptr;
  }

  const variable_wait* variable() const {
    return is_variable_ ? static_cast<const variable_wait*>(subject_) : nullptr;
  }

private:
  const char* call_;
  const void* subject_ = nullptr;
  bool (*list_)(const void*, operations&) = nullptr;
  need need_ = need::all;
  bool is_variable_ = false;
};

} // namespace herald::actors
