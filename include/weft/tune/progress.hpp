// A progress bar, which appears only on a terminal and leaves nothing behind.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <sys/ioctl.h>
#include <unistd.h>

namespace weft {

enum class Progress : std::uint8_t {
  on_terminal, ///< a bar on the standard error, if that is a terminal
  hidden,
};

namespace detail::tuning {

class ProgressBar {
public:
  explicit ProgressBar(Progress progress, std::FILE* stream = stderr)
      : stream_(progress == Progress::on_terminal && isatty(fileno(stream)) != 0 ? stream : nullptr) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (shown_ > 0) draw("");
  }

  void show(double fraction, const std::string& status) {
    if (!stream_) return;
    constexpr std::size_t cells = 20;
    const auto filled = static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * cells);
    draw(("[" + std::string(filled, '#') + std::string(cells - filled, '-') + "] " + status).substr(0, columns() - 1));
  }

private:
  /// A line that wrapped could not be drawn over.
  std::size_t columns() const {
    winsize size{};
    return ioctl(fileno(stream_), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80U;
  }

  /// Spaces, unlike an escape sequence, erase on any terminal.
  void draw(const std::string& line) {
    std::fprintf(stream_, "\r%-*s\r", static_cast<int>(shown_), line.c_str());
    std::fflush(stream_);
    shown_ = line.size();
  }

  std::FILE* stream_;
  std::size_t shown_ = 0;
};

} // namespace detail::tuning
} // namespace weft
