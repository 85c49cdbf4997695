// State that lasts as long as the process.
#pragma once

namespace weft::detail {

/// The one `T` of the process. It is never destroyed, because kernels in static variables may be
/// built or dropped at any point of the program's exit.
template <class T> T& immortal() {
  static T* const instance = new T;
  return *instance;
}

} // namespace weft::detail
