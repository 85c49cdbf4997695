// The search, the final round, the count of operations, and tuning records.
#include "support/loops.hpp"
#include "support/thrown.hpp"
#include "weft/tune.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <set>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace weft::test {
namespace {

namespace tuning = detail::tuning;

std::string contents_of(const std::string& path) {
  const detail::OwnedFile file(std::fopen(path.c_str(), "rb"));
  REQUIRE(file.get() != nullptr);
  std::string contents(std::size_t{1} << 16, '\0');
  contents.resize(std::fread(contents.data(), 1, contents.size(), file.get()));
  return contents;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

struct Scratch {
  Scratch() { close(mkstemp(path.data())); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::remove(path.c_str()); }

  void write(const std::string& contents) const {
    std::fwrite(contents.data(), 1, contents.size(), detail::OwnedFile(std::fopen(path.c_str(), "wb")).get());
  }

  TuningRecords records_of(const std::string& contents) const {
    write(contents);
    return TuningRecords(path);
  }

  std::string path = P_tmpdir "/weft-records-XXXXXX";
};

template <class Designer> tuning::Key key_of(Designer designer, int threads = 1) {
  return tuning::key_of(Cpu{.threads = threads}, tuning::design_of(designer));
}

/// Sums a vector in runs of `width`, which is right only where that divides 48. A `repeat` wastes time.
auto sum_in_runs(Space& space) {
  const int width = space.choose("width", {4, 8, 5, 0});
  const int repeat = width == 8 ? space.choose("repeat", {1, 100'000}) : 1;
  const auto a = placeholder<float>({48}, "A");
  const auto k = reduce_axis(48 / std::max(width, 1));
  const auto lane = reduce_axis(width);
  const auto again = reduce_axis(repeat);
  const auto runs = compute({repeat, width}, [&](auto, auto j) { return sum(a[k * width + j], k); }, "runs");
  const auto total =
      compute({}, [&] { return sum(runs(again, lane) * cast<float>(again == 0), again, lane); }, "total");
  const auto [r, j, jo, ji, step] = axes<"r", "j", "jo", "ji", "step">();
  return Candidate(args(a, total), schedule(runs, r, j, step).split(j, jo, ji, width), schedule(total, r, j));
}

TEST_CASE_FIXTURE(Scratch, "tune: tries a whole space, skips what it must, and resumes") {
  const auto tuned = tune(Cpu{.threads = 1}, sum_in_runs, {.trials = 100, .records = path});
  CHECK(tuned.trials == 5);
  CHECK(tuned.illegal == 1);
  CHECK(tuned.wrong == 1);
  CHECK(tuned.slow == 1);
  const std::string skipped = detail::join({tuned.skipped.begin(), tuned.skipped.end()}, "\n");
  CHECK(has_all(skipped, {"width=0: tune_test.cpp", "factor of 0", "width=5: 'total' holds", "repeat=100000"}));
  CHECK(tuned.gflops * tuned.seconds == doctest::Approx((48 + 8) * 1e-9).scale(0));
  float total = 0;
  tuned.kernel(std::vector<float>(48, 2), total);
  CHECK(total == 96);
  CHECK(build(Cpu{.threads = 1}, sum_in_runs, TuningRecords(path).required()).loops() == tuned.kernel.loops());

  // As if it had been killed while it wrote its fourth trial.
  std::string lines = contents_of(path);
  std::size_t end = 0;
  for (int line = 0; line < 5; ++line) end = lines.find('\n', end + 1);
  write(lines.substr(0, end - 2));
  const auto resumed = tune(Cpu{.threads = 1}, sum_in_runs, {.trials = 100, .records = path});
  CHECK(resumed.resumed == 3);
  CHECK(resumed.trials == 2);
  REQUIRE(resumed.damaged_lines.size() == 1);
  CHECK(resumed.damaged_lines[0].number == 5);
  CHECK(TuningRecords(path).damaged_lines().size() == 1);
}

TEST_CASE("tune: a candidate that would take hours is not run") {
  const auto normalize = [](Space& space) {
    const Dim n{"n"};
    const auto a = placeholder<float>({n}, "A");
    const auto r = reduce_axis(n);
    const auto total = compute({}, [&] { return sum(a[r], r); }, "total");
    const auto b = compute({n}, [&](auto x) { return a[x] / total(); }, "B");
    const auto [i, k] = axes<"i", "k">();
    const auto outer = schedule(b, i).parallel(i);
    const auto inner = schedule(total, k);
    return Candidate(args(a, b), outer, space.choose("repeats", {true, false}) ? inner.compute_at(outer, i) : inner);
  };
  std::vector<float> data(1 << 21, 1);
  const auto tuned = tune(Cpu{}, normalize, {.arguments = {data, data}});
  CHECK(tuned.choices == "repeats=0");
  CHECK(tuned.default_seconds == 0);
  CHECK(has_all(tuned.skipped.at(0), {"repeats=1", "not run"}));
}

TEST_CASE_FIXTURE(Scratch, "tune: run-time sizes take sample arguments, and build applies the record to any size") {
  const auto scale = [](Space& space) {
    const Dim n{"n"};
    const auto factor = param<int>("factor");
    const auto a = placeholder<int>({n}, "A");
    const auto b = compute({n}, [&](auto i) { return a[i] * factor; }, "B");
    const auto [i, io, ii] = axes<"i", "io", "ii">();
    return Candidate(args(a, factor, b), schedule(b, i).split(i, io, ii, space.choose("lanes", {0, 3})).vectorize(ii));
  };
  CHECK_ERROR_HAS(tune(Cpu{}, scale), "factor of 0");

  const Dim n{"n"};
  const auto a = placeholder<int>({n}, "A");
  const auto b = compute({n}, [&](auto i) { return a[i] * 3; }, "B");
  const std::vector<int> input(100, 2);
  std::vector<int> output(100, -1);
  CHECK_ERROR_HAS(tune(Cpu{}, args(a, b)), "tune_test.cpp", "'A' is not fixed", "arguments");
  CHECK_ERROR_HAS(tune(Cpu{}, args(a, b), {.arguments = {input}}), "1 argument", "takes 2");
  CHECK_ERROR_HAS(tune(Cpu{}, args(a, b), {.trials = 0}), "0 trials");
  const auto tuned = tune(Cpu{}, args(a, b), {.trials = 3, .records = path, .arguments = {input, output}});
  CHECK(output[0] == -1);
  CHECK(tuned.gflops * tuned.seconds == doctest::Approx(100e-9).scale(0));
  const TuningRecords records = TuningRecords(path).required();
  const auto kernel = build(Cpu{}, args(a, b), records);
  CHECK(kernel.loops() == tuned.kernel.loops());
  CHECK(automatic_schedule(Cpu{}, args(a, b), records) == tuned.schedule);
  output.resize(2);
  kernel(std::vector{1, 2}, output);
  CHECK(output == std::vector{3, 6});
  CHECK_ERROR_HAS(build(Cpu{}, args(a, b), records, Options{.math = Math::fast}), "none for this computation");
}

TEST_CASE("tune: made-up inputs leave no NaN for a wrong candidate to hide behind") {
  const auto roots = [](Space& space) {
    const auto a = placeholder<float>({64}, "A");
    const auto k = reduce_axis(space.choose("terms", {64, 60}));
    return Candidate(args(a, compute({}, [&] { return sum(sqrt(a[k]), k); })));
  };
  const auto tuned = tune(Cpu{.threads = 1}, roots, {.trials = 8});
  CHECK(tuned.wrong > 0);
  CHECK(tuned.choices.starts_with("terms=64"));
}

TEST_CASE("tune: each timed call finds an in_out argument as it was given") {
  const auto stack = placeholder<int>({4}, "stack");
  const auto pushed = procedure(stack, [](Builder&, auto s) {
    s[0] += 1;
    s[s[0]] = 7;
  });
  std::vector<int> data(4);
  const auto tuned = tune(Cpu{.threads = 1}, args(in_out(stack, pushed)), {.trials = 1, .arguments = {data}});
  tuned.kernel(data);
  CHECK(data == std::vector{1, 7, 0, 0});
}

TEST_CASE("tune: a space offers factors and values, and refuses mistakes") {
  tuning::Chooser chooser({{"rows.2", 6}, {"rows.1", 7}, {"tail.1", 16}, {"name", 1}});
  auto space = detail::Access::make<Space>(&chooser);
  CHECK(space.split<3>("rows", 60) == std::array<std::int64_t, 3>{2, 5, 6}); // 5 is the nearest divisor of 10 to 7
  CHECK(space.split<2>("tail", 97, Factors::covering) == std::array<std::int64_t, 2>{7, 16});
  CHECK(space.split<2>("prime", 97) == std::array<std::int64_t, 2>{97, 1});
  CHECK(space.choose("name", std::vector<std::string>{"first", "second"}) == "second");
  CHECK(space.choose("flag", {true, false}));
  CHECK(tuning::to_text(chooser.made()) == "rows.2=6 rows.1=5 tail.1=16 prime.1=1 name=1 flag=1");
  CHECK_ERROR_HAS(space.choose("flag", {1}), "two choices are named 'flag'");
  CHECK_ERROR_HAS(space.choose("a b", {1}), "'a b'", "letters");
  CHECK_ERROR_HAS(space.choose("none", std::vector<int>{}), "no values");
  CHECK_ERROR_HAS(space.split<2>("open", Dim{"n"}), "not a fixed size");
}

TEST_CASE("tune: the model finds in 60 trials what chance would not") {
  // Of 10^5 points, one in 1,200 is within 15% of the best. Two choices matter only by their product.
  const auto evaluate = [](tuning::Chooser& chooser) {
    double at[5];
    for (int i = 0; i < 5; ++i)
      at[i] = std::log2(chooser.pick("x" + std::to_string(i), {1, 2, 4, 8, 16, 32, 64, 128, 256, 512}));
    return 1 + 0.1 * (std::abs(at[0] + at[1] - 9) + std::abs(at[2] - 6) + std::abs(at[3] - 3) + std::abs(at[4] - 8));
  };
  int successes = 0;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    tuning::Search search(seed);
    tuning::Settings wanted;
    double best = tuning::forever;
    for (int trial = 0; trial < 60 && best > 1.15; ++trial, wanted = *search.propose()) {
      tuning::Chooser chooser(wanted);
      const double seconds = evaluate(chooser);
      REQUIRE(!search.has_tried(chooser.made()));
      search.note(chooser.made(), seconds);
      best = std::min(best, seconds);
    }
    successes += best <= 1.15 ? 1 : 0;
  }
  CHECK(successes >= 3);
}

TEST_CASE("tune: noise and drift crown no loser") {
  tuning::Random random(1);
  const auto winner_of = [&](const std::vector<double>& seconds) {
    double drift = 1;
    int rounds = 0;
    const auto time_one = [&](std::size_t which) {
      drift *= 0.995;
      return seconds[which] * drift * (1 + 0.05 * random.fraction()) * (random.one_in(8) ? 3 : 1);
    };
    return tuning::hold_final_round(seconds.size(), time_one, [&] { return ++rounds < 24; }).winner;
  };
  for (int attempt = 0; attempt < 20; ++attempt) {
    CHECK(winner_of({1, 1.03, 1.04, 1.03, 1.05}) == 0);
    CHECK(winner_of({1, 1.05, 0.95, 0.85, 1.2}) == 3);
  }
}

TEST_CASE("tune: an output is compared by its type") {
  const auto differs = []<class T>(const std::vector<T>& expected, const std::vector<T>& actual) {
    const auto bytes = [](const std::vector<T>& values) {
      const auto* const first = reinterpret_cast<const unsigned char*>(values.data());
      return tuning::Bytes(first, first + values.size() * sizeof(T));
    };
    const tuning::ExpectedOutput output(bytes(expected), detail::type_of<T>, 1e-4);
    CHECK(!output.difference(output.opposite()).empty());
    return !output.difference(bytes(actual)).empty();
  };
  using Floats = std::vector<float>;
  CHECK(!differs(Floats{100, 0, NAN, INFINITY}, Floats{100.001f, 0.001f, -NAN, INFINITY}));
  CHECK(differs(Floats{100, 0}, Floats{100, 0.1f}));
  CHECK(differs(Floats{1}, Floats{NAN}));
  CHECK(differs(Floats{-INFINITY}, Floats{-1e38f}));
  CHECK(differs(std::vector{1'000'000'000}, std::vector{1'000'000'001}));
}

TEST_CASE("tune: the progress bar appears only on a terminal") {
  const auto draw = [](Progress progress, std::FILE* stream) {
    tuning::ProgressBar(progress, stream).show(0.5, "7 trials");
  };
  const detail::OwnedFile file(std::tmpfile());
  draw(Progress::on_terminal, file.get());
  CHECK(std::ftell(file.get()) == 0);

  const detail::OwnedFile master(fdopen(posix_openpt(O_RDWR | O_NOCTTY), "r"));
  REQUIRE((master && grantpt(fileno(master.get())) == 0 && unlockpt(fileno(master.get())) == 0));
  const detail::OwnedFile terminal(fdopen(open(ptsname(fileno(master.get())), O_WRONLY | O_NOCTTY), "w"));
  draw(Progress::hidden, terminal.get());
  draw(Progress::on_terminal, terminal.get());
  std::fputs("\n", terminal.get());
  std::string shown(256, '\0');
  REQUIRE(std::fgets(shown.data(), 256, master.get()) != nullptr);
  CHECK(shown.starts_with("\r[##########----------] 7 trials\r\r" + std::string(31, ' ') + "\r\r\n"));
}

TEST_CASE("count_flops counts the arithmetic on data") {
  const Dim n{"n"};
  const auto a = placeholder<float>({n, 8}, "A");
  const auto k = reduce_axis(8);
  const auto product = compute({n, n}, [&](auto y, auto x) { return max(sum(a(y, k) * a(x, k), k) / 4, 0); }, "C");
  CHECK(count_flops(product, {{n, 10}}) == 100 * (16 + 2));
  CHECK(count_flops(args(a, product), {{n, 0}}) == 0);
  CHECK_ERROR_HAS(count_flops(product), "tune_test.cpp", "'n'");

  const auto dy = reduce_axis(3);
  const auto dx = reduce_axis(2);
  const auto inside = compute({5, 4}, [&](auto y, auto x) { return sum(a(y + dy, 2 * x + dx) / 6, dy, dx); });
  const auto outside = compute({5, 4}, [&](auto y, auto x) { return sum(a(y + dy, 2 * x + dx), dy, dx) / 6; });
  CHECK(count_flops(inside) == 20 * 6 * 2);
  CHECK(count_flops(outside) == 20 * 6 * 2);

  const auto bytes = placeholder<std::int8_t>({9}, "bytes");
  CHECK(count_flops(compute({}, [&] { return cast<float>(sum<int>(bytes[k], k)) / 8; })) == 8 * 2);
  const auto causal = compute({4}, [&](auto i) {
    const auto j = reduce_axis(i + 1);
    return reduce_max(sum(cast<int>(bytes[j + k]) * 3, k), j);
  });
  CHECK(count_flops(causal) == 10 * (16 + 1));
  const auto loaded = compute({4}, [&](auto i) {
    const auto j = reduce_axis(bytes[i]);
    return sum(a(j, 0), j);
  });
  CHECK_ERROR_HAS(count_flops(loaded), "depends on data");
}

TEST_CASE("records: the key ignores labels, and nothing else") {
  const auto scaled = [](const char* label, int size, float factor, bool swaps, bool is_scheduled) {
    return [=](Space&) {
      const auto a = placeholder<float>({size}, label);
      const auto b = placeholder<float>({size}, label);
      const auto c = compute({size}, [&](auto i) { return (swaps ? b : a)[i] - (swaps ? a : b)[i] * factor; }, label);
      return Candidate(args(a, b, c), is_scheduled ? Schedules{schedule(c, Axis<"i">())} : Schedules{},
                       Options{.name = label});
    };
  };
  const tuning::Key key = key_of(scaled("A", 8, 2, false, false));
  CHECK(key == key_of(scaled("other", 8, 2, false, false)));
  CHECK(key.machine != key_of(scaled("A", 8, 2, false, false), 2).machine);
  std::set<std::string> computations{key.computation};
  for (const auto& other : {scaled("A", 9, 2, false, false), scaled("A", 8, 3, false, false),
                            scaled("A", 8, 2, true, false), scaled("A", 8, 2, false, true)})
    CHECK(computations.insert(key_of(other).computation).second);
}

TEST_CASE("records: the key tells apart scans, in_out, and the details of schedules") {
  const auto a = placeholder<float>({8, 8}, "A");
  const auto b = compute(a.shape(), [&](auto y, auto x) { return a(y, x) + 1; });
  const auto c = compute(a.shape(), [&](auto y, auto x) { return a(y, x) * 2; });
  const auto [i, j] = axes<"i", "j">();
  std::set<std::string> computations;
  const auto is_new = [&](const auto&... parts) {
    return computations.insert(key_of([&](Space&) { return Candidate(parts...); }).computation).second;
  };
  CHECK(is_new(args(a, prefix_scan(a, Combine::sum, {0}))));
  CHECK(is_new(args(a, prefix_scan(a, Combine::sum, {1}))));
  CHECK(is_new(args(a, b)));
  CHECK(is_new(args(in_out(a, b), c)));
  CHECK(is_new(args(b, in_out(a, c))));
  CHECK(is_new(args(a, b), schedule(b, i, j).parallel(i)));
  CHECK(is_new(args(a, b), schedule(b, i, j).parallel(i, Distribution::interleaved)));
  CHECK(is_new(args(a, b), schedule(b, i, j).parallel(i).prefetch(a, i)));
}

TEST_CASE("records: the key of a procedure follows its statements, in whichever order a compiler loads operands") {
  const auto key = [](const auto& body) {
    return key_of([&](Space&) { return Candidate(args(procedure<int>({8}, body))); }).computation;
  };
  const auto difference = [&](int first, int minuend) {
    return key([=](Builder&, auto h) {
      Expr<int> loaded[2];
      for (const int i : {first, 1 - first}) loaded[i] = h[i];
      h[2] = loaded[minuend] - loaded[1 - minuend];
    });
  };
  CHECK(difference(0, 0) == difference(1, 0));
  CHECK(difference(0, 0) != difference(0, 1));

  const auto copy = [&](bool is_late, bool is_first) {
    return key([=](Builder& b, auto h) {
      auto first = b.variable(1), second = b.variable(2);
      const Expr<int> early = is_first ? first : second;
      first = 3;
      h[0] = is_late ? Expr<int>(first) : early;
    });
  };
  CHECK(copy(false, true) != copy(true, true));
  CHECK(copy(false, true) != copy(false, false));

  CHECK(key([](Builder& b, auto h) { b.for_each(8, [&](auto i) { h[i] = 1; }); }) !=
        key([](Builder& b, auto h) { b.parallel_for(8, [&](auto i) { h[i] = 1; }); }));
  const auto called = [&](const char* label) {
    return key([=](Builder& b, auto h) { h[0] = b.subroutine<int(int)>([](auto x) { return x + 1; }, label)(2); });
  };
  CHECK(called("next") == called("successor"));
}

/// The computations of version1.tsv. Neither they nor that file may ever change.
auto declared_sample(Space& space) {
  const auto a = placeholder<float>({12, 24}, "A");
  const auto k = reduce_axis(24);
  const auto b = compute({12}, [&](auto i) { return sum(sqrt(a(i, k)) * 2, k); }, "B");
  const auto [i, io, ii, r] = axes<"i", "io", "ii", "r">();
  return Candidate(args(a, b), schedule(b, i, r).split(i, io, ii, space.split<2>("rows", 12)[1]).vectorize(ii));
}

auto automatic_sample(Space&) {
  const Dim n{"n"};
  const auto a = placeholder<int>({n}, "A");
  return Candidate(args(a, compute({n - 1}, [&](auto i) { return max(a[i], a[i + 1]); }, "B")));
}

struct Sample : Scratch {
  std::string lines = replaced(contents_of(replaced(__FILE__, "tune_test.cpp", "version1.tsv")),
                               "cpu znver3 256-bit 1 thread", key_of(declared_sample).machine);

  /// The choices that `build` takes.
  std::string applied(const std::string& contents) const {
    const TuningRecords records = records_of(contents);
    const tuning::Record* best =
        tuning::best_record(detail::Access::inside(records).loaded->list.records, key_of(declared_sample));
    std::string result = best ? tuning::to_text(best->settings) : "none";
    for (const DamagedLine& line : records.damaged_lines()) result += " !" + std::to_string(line.number);
    return result;
  }
};

TEST_CASE_FIXTURE(Sample, "records: a file of version 1 still applies") {
  const TuningRecords records = records_of(lines);
  CHECK(records.damaged_lines().empty());
  const Cpu cpu{.threads = 1};
  CHECK(occurrences(build(cpu, declared_sample, records.required()).loops(), "ramp<4>") > 0);
  CHECK(occurrences(build(cpu, declared_sample).loops(), "ramp<4>") == 0);
  // The automatic schedule has no such knob, as if a release had dropped it.
  CHECK_ERROR_HAS(build(cpu, automatic_sample, records.required()), "s1.retired=4", "no longer");
  CHECK(build(cpu, automatic_sample, records).loops() == build(cpu, automatic_sample).loops());
  CHECK_ERROR_HAS(build(cpu, declared_sample, records_of(replaced(lines, "rows.1=4", "rows.1=5")).required()),
                  "no longer");
}

TEST_CASE_FIXTURE(Sample, "records: a file reads the same however it was saved, and damage costs only its line") {
  for (const std::string& variant :
       {lines, "\xEF\xBB\xBF" + lines, replaced(lines, "\n", "\r\n"), replaced(lines, "\n", "\r"),
        replaced(lines, "\n", "\t\n\n \t\n"), replaced(lines, "\t", "\"\t\""), lines.substr(0, lines.size() - 1),
        lines + "\xEF\xBB\xBF" + lines})
    CHECK(applied(variant) == "rows.1=4");
  // Without the winner, the fastest trial.
  CHECK(applied(replaced(replaced(lines, "211\tbest", "211\tbe"), "\n", "\r\n")) == "rows.1=12 !8");
  CHECK(applied(replaced(lines, "\t310\t", "\t3l0\t")) == "rows.1=4 !2");
  CHECK(applied(replaced(lines, "rows.1=6", "rows.1=")) == "rows.1=4 !2");
  CHECK(applied("\n" + std::string(3, '\0') + "\n" + lines) == "rows.1=4 !2");
  CHECK(has_all(records_of(lines + "2\tmore\n").damaged_lines().at(0).message, {path + ":11", "version 2", "newer"}));
  const std::size_t last = lines.rfind('\n', lines.size() - 2) + 1;
  for (std::size_t length = last + 1; length + 1 < lines.size(); ++length)
    CHECK(records_of(lines.substr(0, length)).damaged_lines().size() == 1);

  CHECK(applied("") == "none");
  CHECK_ERROR_HAS(TuningRecords(path + ".missing"), "tune_test.cpp", "cannot read", "No such file");
  CHECK_ERROR_HAS(records_of("\xFF\xFEv"), "UTF-16");
  write("int main() {}\n");
  CHECK_ERROR_HAS(tune(Cpu{}, declared_sample, {.records = path}), "holds no tuning records");
  CHECK(contents_of(path) == "int main() {}\n");
}

TEST_CASE_FIXTURE(Scratch, "records: several processes append at once") {
  constexpr int writers = 4;
  constexpr int each = 100;
  const tuning::Key key{"k0123456789abcdef", "cpu"};
  std::vector<pid_t> children;
  for (int writer = 0; writer < writers; ++writer) {
    if (children.emplace_back(fork()) != 0) continue;
    for (int i = 0; i < each; ++i)
      tuning::RecordFile(path, tuning::RecordFile::Use::append, {})
          .append({key, "8", {{"i", writer * each + i}}, tuning::Outcome::timed, 1});
    _exit(0);
  }
  for (const pid_t child : children) waitpid(child, nullptr, 0);
  const tuning::RecordList list = tuning::RecordFile(path, tuning::RecordFile::Use::read, {}).read();
  std::set<std::int64_t> seen;
  for (const tuning::Record& record : list.records) seen.insert(record.settings[0].value);
  CHECK(seen.size() == writers * each);
  CHECK(list.damaged.empty());
  CHECK(occurrences(contents_of(path), "version") == 1);
}

} // namespace
} // namespace weft::test
