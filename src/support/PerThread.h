// Thread-local state that the destructors of other thread-locals may still use.
#pragma once

namespace rutile {

/// This thread's `T`; each `Tag` has its own. A plain `thread_local` is dead once its destructor
/// has run, and a caller's thread-local stream may be dropped later than that. This one is then
/// made anew, and leaks.
template <typename T, typename Tag>
T &perThread() {
  static thread_local T *value = nullptr;
  if (!value) {
    value = new T();
    static thread_local struct Reaper {
      ~Reaper() {
        delete value;
        value = nullptr;
      }
    } reaper;
  }
  return *value;
}

} // namespace rutile
