// Draws speedups as an SVG chart: a line for each piece of work, and in it a bar for each number of threads.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iomanip>
#include <ostream>
#include <string>
#include <vector>

namespace bench {

/// How the automatic schedule did against the fastest peer.
struct Score {
  std::string kind;
  std::string work;
  int threads;
  std::string peer;
  double speedup;
};

/// Bars start at the peer's speed, on a logarithmic scale, so that a loss looks as large as the win that makes up for
/// it.
class Chart {
public:
  explicit Chart(const std::vector<Score>& scores) {
    for (const Score& score : scores) {
      const auto is_same = [&](const Line& line) { return line.front().work == score.work; };
      const auto line = std::find_if(lines_.begin(), lines_.end(), is_same);
      (line == lines_.end() ? lines_.emplace_back() : *line).push_back(score);
    }
  }

  void draw(std::ostream& out, const std::string& title, const std::string& footnote) const {
    const double bottom = top + line_height * static_cast<double>(lines_.size());
    out << std::fixed << std::setprecision(2) << "<svg xmlns='http://www.w3.org/2000/svg' width='" << width
        << "' height='" << bottom + 50 << "' font-family='Helvetica, Arial, sans-serif' font-size='12'>\n"
        << "<rect width='100%' height='100%' fill='#fff'/>\n";
    text(out, margin, 26, "font-size='15' font-weight='bold'") << title << "</text>\n";
    for (const int threads : {1, 2}) {
      const double left = bars_left + 90 * (threads - 1);
      box(out, left, 39, 10, 10, color_for(threads));
      text(out, left + 15, 48, "") << (threads == 1 ? "one thread" : "two threads") << "</text>\n";
    }
    text(out, width - margin, 48, "text-anchor='end' fill='#666'") << "faster peer</text>\n";
    for (std::size_t i = 0; i < lines_.size(); i += 2)
      box(out, 0, top + line_height * static_cast<double>(i), width, line_height, "#f5f6f8");
    for (const double tick : {slowest, 0.7, 1.0, 1.4, 2.0, 2.8, fastest}) {
      box(out, place(tick) - 0.5, top, 1, bottom - top, tick == 1 ? "#333" : "#ddd");
      text(out, place(tick), bottom + 16, "text-anchor='middle' fill='#666'")
          << std::setprecision(1) << tick << std::setprecision(2) << "×</text>\n";
    }
    for (std::size_t i = 0; i < lines_.size(); ++i) draw(out, lines_[i], top + line_height * static_cast<double>(i));
    text(out, margin, bottom + 40, "font-size='11' fill='#666'") << footnote << "</text>\n</svg>\n";
  }

private:
  using Line = std::vector<Score>;

  static constexpr double width = 860, margin = 12, top = 58, line_height = 28, bar_height = 11;
  static constexpr double bars_left = 290, bars_right = 700, slowest = 0.5, fastest = 4;

  static const char* color_for(int threads) { return threads == 1 ? "#2b6cb0" : "#ed8936"; }

  static double place(double speedup) {
    const double fraction = std::log(std::clamp(speedup, slowest, fastest) / slowest) / std::log(fastest / slowest);
    return bars_left + fraction * (bars_right - bars_left);
  }

  static std::ostream& text(std::ostream& out, double x, double y, const char* style) {
    return out << "<text x='" << x << "' y='" << y << "' " << style << ">";
  }

  static void box(std::ostream& out, double x, double y, double across, double down, const char* color) {
    out << "<rect x='" << x << "' y='" << y << "' width='" << across << "' height='" << down << "' fill='" << color
        << "'/>\n";
  }

  static void draw(std::ostream& out, const Line& line, double y) {
    text(out, margin, y + 18, "") << line.front().work << "</text>\n";
    text(out, width - margin, y + 18, "text-anchor='end' fill='#666'")
        << line.front().peer << (line.back().peer == line.front().peer ? "" : ", " + line.back().peer) << "</text>\n";
    for (const Score& score : line) {
      const double level = y + 2.5 + (score.threads == 1 ? 0 : bar_height + 1);
      const double end = place(score.speedup);
      const bool wins = score.speedup >= 1;
      box(out, std::min(end, place(1)), level, std::abs(end - place(1)), bar_height, color_for(score.threads));
      text(out, end + (wins ? 4 : -4), level + 9, wins ? "font-size='10'" : "font-size='10' text-anchor='end'")
          << score.speedup << "</text>\n";
    }
  }

  std::vector<Line> lines_;
};

} // namespace bench
