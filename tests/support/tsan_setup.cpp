// What a program with Qt needs under the thread sanitizer. It is compiled in, since some tests start the
// dashboard with no environment.

/// These libraries are not built with the sanitizer, so it sees their memory but not their atomics. Our own
/// code is still checked, also where they call it.
extern "C" const char* suppressions_of_tsan() asm("__tsan_default_suppressions");
const char* suppressions_of_tsan() {
    return "called_from_lib:libcpp-httplib.so\n"
           "called_from_lib:libQt6Core.so\n"
           "called_from_lib:libQt6Test.so\n";
}

using ChildStart = int (*)(void*);
extern "C" int clone_of_libc(ChildStart start, void* stack, int flags, void* argument, int* pidfd, void* tls,
                             int* child) asm("__clone");

/// QProcess starts a child that shares its memory, and Clang 14's sanitizer aborts if it sees that.
extern "C" int clone(ChildStart start, void* stack, int flags, void* argument, int* pidfd, void* tls,
                     int* child) {
    return clone_of_libc(start, stack, flags, argument, pidfd, tls, child);
}
