#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace herald::memory {

/// A library that is loaded at run time, for good. Its failures are `std::runtime_error`s that end
/// with `advice`.
class shared_library {
public:
  /// Converts to whichever function's type it initialises.
  struct symbol {
    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }

    void* address;
  };

  /// Its failures begin with `subject`, or else with the file's name.
  shared_library(const char* file, const char* advice, const char* subject = nullptr)
      : subject_(subject != nullptr ? subject : file),
        advice_(advice),
        handle_(::dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) fail(std::string("cannot be loaded (") + ::dlerror() + ')');
  }

  /// Also looks in the libraries that this one needs.
  symbol find(const char* name) const {
    void* const address = ::dlsym(handle_, name);
    if (address == nullptr) fail(std::string("lacks ") + name);
    return {address};
  }

private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(std::string(subject_) + ' ' + cause + "; " + advice_);
  }

  const char* subject_;
  const char* advice_;
  void* handle_;
};

} // namespace herald::memory
