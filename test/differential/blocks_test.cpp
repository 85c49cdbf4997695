// Compares random procedures of blocks and threads with an interpreter in which the threads go in lock-step. WEFT_SEED
// and WEFT_PROGRAMS choose others than the usual ones.
#include "differential/random.hpp"
#include "differential/settings.hpp"
#include "support/target.hpp"

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <utility>
#include <vector>

namespace weft::test::blocks {
namespace {

using Word = std::uint32_t;
using Words = std::vector<Word>;

constexpr Word cells = 64, table_size = 16;

/// What the statements of one block work on. Outside the thread loops there is one thread, and `own` is null.
struct Staged {
  Builder& b;
  Input<Word, 1> table;
  Mutable<Word, 2> output;
  Mutable<Word, 1> shared;
  Index block, thread;
  Variable<Word>*common, *own;
};

struct State {
  const Words& table;
  Word* output;
  Words shared;
  Word common;
  Words own;
};

struct Step {
  std::function<void(const Staged&)> write;
  /// Returns whether it breaks.
  std::function<bool(State&)> run;
};

/// No program races: threads write shared memory only between two barriers.
class Generator {
public:
  explicit Generator(std::uint64_t seed) : random_(seed) {}

  enum Context : std::uint8_t { in_threads = 1, in_loop = 2 };

  Step sequence(int depth, int context) {
    std::vector<Step> steps;
    for (Word count = 2 + below(3); count > 0; --count) steps.push_back(statement(depth, context));
    return {[=](const Staged& s) {
              for (const Step& step : steps) step.write(s);
            },
            [=](State& s) {
              for (const Step& step : steps)
                if (step.run(s)) return true;
              return false;
            }};
  }

private:
  Word below(Word limit) { return static_cast<Word>(random_.between(0, limit - 1)); }

  static Step plain(std::function<void(const Staged&)> write, std::function<void(State&)> run) {
    return {std::move(write), [action = std::move(run)](State& s) { return action(s), false; }};
  }

  /// `next` gives a thread's variable from the state as it was before any changed.
  static Step each(std::function<void(const Staged&)> write, std::function<Word(State&, Word)> next) {
    return plain(std::move(write), [update = std::move(next)](State& s) {
      Words own;
      for (Word t = 0; t < s.own.size(); ++t) own.push_back(update(s, t));
      s.own = std::move(own);
    });
  }

  Step statement(int depth, int context) {
    const Word c = below(cells), bit = Word{1} << below(4), kind = below(10);
    if (kind == 0 && (context & in_loop))
      return {[=](const Staged& s) { s.b.if_then((*s.common & bit) != 0, [&] { s.b.break_loop(); }); },
              [=](State& s) { return (s.common & bit) != 0; }};
    if (kind == 1 && depth > 0) {
      const Step first = sequence(depth - 1, context), second = sequence(0, context);
      return {[=](const Staged& s) {
                s.b.if_then_else((*s.common & bit) != 0, [&] { first.write(s); }, [&] { second.write(s); });
              },
              [=](State& s) { return (s.common & bit ? first : second).run(s); }};
    }
    if (kind == 2 && depth > 0) {
      const Step body = sequence(depth - 1, context | in_loop);
      return plain([=](const Staged& s) { s.b.for_each((*s.common + c) % 4, [&](auto) { body.write(s); }); },
                   [=](State& s) {
                     for (Word count = (s.common + c) % 4; count > 0 && !body.run(s);) --count;
                   });
    }
    if (kind == 3)
      return plain([=](const Staged& s) { *s.common = *s.common * 5 + s.shared[c] + c; },
                   [=](State& s) { s.common = s.common * 5 + s.shared[c] + c; });
    if (context & in_threads) return of_threads(c, bit);
    if (kind == 4)
      return plain([=](const Staged& s) { s.shared[c] = *s.common + s.output(s.block, c % 8); },
                   [=](State& s) { s.shared[c] = s.common + s.output[c % 8]; });
    return threads(depth);
  }

  Step threads(int depth) {
    const Word columns = 8 * (1 + below(4)), rows = 1 + below(2);
    const Step body = sequence(depth, in_threads);
    const auto write = [=](const Staged& outer) {
      const auto run = [&](const Index& thread) {
        auto common = outer.b.variable(Expr<Word>(*outer.common));
        auto own = outer.b.variable(cast<Word>(thread) * 7 + common);
        body.write({outer.b, outer.table, outer.output, outer.shared, outer.block, thread, &common, &own});
        outer.output(outer.block, thread) += own + common;
      };
      if (rows == 1) return outer.b.for_each(columns, thread_x, run);
      outer.b.for_each(rows, thread_y,
                       [&](auto y) { outer.b.for_each(columns, thread_x, [&](auto x) { run(y * columns + x); }); });
    };
    return plain(write, [=](State& s) {
      const Word outer = s.common;
      s.own.clear();
      for (Word t = 0; t < rows * columns; ++t) s.own.push_back(t * 7 + outer);
      body.run(s);
      for (Word t = 0; t < rows * columns; ++t) s.output[t] += s.own[t] + s.common;
      s.common = outer;
    });
  }

  Step of_threads(Word c, Word bit) {
    switch (below(6)) {
    case 0:
      return plain(
          [](const Staged& s) {
            s.b.barrier();
            s.shared[s.thread] = *s.own;
            s.b.barrier();
          },
          [](State& s) {
            for (Word t = 0; t < s.own.size(); ++t) s.shared[t] = s.own[t];
          });
    case 1:
      return each([=](const Staged& s) { *s.own += s.shared[(*s.own + c) % cells]; },
                  [=](State& s, Word t) { return s.own[t] + s.shared[(s.own[t] + c) % cells]; });
    case 2:
      return each([](const Staged& s) { *s.own = *s.own * 3 + s.b.shuffle(*s.own, *s.own / 2, 8); },
                  [](State& s, Word t) { return s.own[t] * 3 + s.own[t / 8 * 8 + s.own[t] / 2 % 8]; });
    case 3:
      return each(
          [=](const Staged& s) { *s.own += cast<Word>(s.b.ballot((*s.own & bit) != 0, 2)); },
          [=](State& s, Word t) { return s.own[t] + (s.own[t & ~1U] & bit ? 1 : 0) + (s.own[t | 1] & bit ? 2 : 0); });
    case 4:
      return each([](const Staged& s) { s.b.for_each(*s.own % 3, [&](auto) { *s.own = *s.own * 3 + 1; }); },
                  [](State& s, Word t) {
                    Word own = s.own[t];
                    for (Word count = own % 3; count > 0; --count) own = own * 3 + 1;
                    return own;
                  });
    default:
      return each(
          [=](const Staged& s) { s.b.if_then((*s.own & bit) != 0, [&] { *s.own += s.table[*s.own % table_size]; }); },
          [=](State& s, Word t) { return s.own[t] + (s.own[t] & bit ? s.table.at(s.own[t] % table_size) : 0); });
    }
  }

  differential::Random random_;
};

void check_blocks(std::uint64_t seed) {
  constexpr Word blocks = 3;
  INFO("WEFT_SEED=", seed);
  const Step program = Generator(seed).sequence(2, 0);
  const auto table = placeholder<Word>({Dim("n")}, "table");
  const auto result = procedure<Word>({blocks, cells}, [&](Builder& b, auto output) {
    b.for_each(blocks, block_x, [&](auto block) {
      auto common = b.variable(cast<Word>(block) * 5 + table[0]);
      program.write({b, table, output, b.shared<Word>({cells}), block, block, &common, nullptr});
      output(block, 0) += common;
    });
  });
  const auto kernel = build(target(2), args(table, result));
  INFO(kernel.loops());
  for (const Word size : {table_size, table_size - 1}) {
    Words data, wanted(std::size_t{blocks} * cells), found(wanted.size(), 99);
    for (Word i = 0; i < size; ++i) data.push_back(i * i * 31 + size);
    const auto run = [&] { kernel(data, view(found.data(), {blocks, cells})); };
    try {
      for (Word block = 0; block < blocks; ++block) {
        State state{data, &wanted[std::size_t{block} * cells], Words(cells), block * 5 + data[0], {}};
        program.run(state);
        state.output[0] += state.common;
      }
    } catch (const std::out_of_range&) {
      CHECK_THROWS_AS(run(), Error);
      continue;
    }
    run();
    CHECK(found == wanted);
  }
}

} // namespace

TEST_CASE("random blocks of threads match an interpreter" * doctest::test_suite("portable")) {
  const std::uint64_t first = differential::setting("WEFT_SEED", 0);
  const std::uint64_t count = differential::setting("WEFT_PROGRAMS", target().name() == "cpu" ? 10 : 2);
  for (std::uint64_t i = 0; i < count; ++i) check_blocks(first + i);
}

} // namespace weft::test::blocks
