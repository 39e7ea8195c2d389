#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace isoprobe::kernels {

/// A library opened at run time and never closed. A failure is a std::runtime_error that begins with
/// `problem`.
class SharedLibrary {
public:
    SharedLibrary(const std::string& file, std::string problem)
        : problem_(std::move(problem)), handle_(found(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL))) {}

    template <class Function>
    void bind(const char* name, Function*& function) const {
        function = reinterpret_cast<Function*>(found(dlsym(handle_, name)));
    }

private:
    void* found(void* address) const {
        if (address == nullptr) throw std::runtime_error(problem_ + ": " + dlerror());
        return address;
    }

    std::string problem_;
    void* handle_;
};

}  // namespace isoprobe::kernels
