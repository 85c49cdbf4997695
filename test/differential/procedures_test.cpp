// Compares random procedures with a plain interpreter. WEFT_SEED and WEFT_PROGRAMS choose others than the usual ones.
#include "differential/random_procedure.hpp"
#include "differential/settings.hpp"
#include "support/target.hpp"
#include "support/thrown.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

namespace weft::test::procedures {
namespace {

using Ints = std::vector<int>;

constexpr int most_iterations = 4;

int wrapped(std::int64_t value, std::size_t extent) {
  const auto count = static_cast<std::int64_t>(extent);
  return static_cast<int>((value % count + count) % count);
}

class Interpreter {
public:
  struct Failed {};

  Interpreter(int slots, const Ints& a) : slots_(static_cast<std::size_t>(slots)) {
    at(input).array = at(second_output).array = a;
    for (const int x : a) at(derived).array.push_back(x * 3 - 1);
    at(first_output).array = at(tallies).array = Ints(a.size());
  }

  const Ints& array(int slot) { return at(slot).array; }

  /// Returns false after a `leave`.
  bool run(const Tree& tree) {
    const std::vector<Tree>& parts = tree.parts;
    Slot& slot = at(tree.slot);
    switch (tree.op) {
    case Op::block: return std::all_of(parts.begin(), parts.end(), [&](const Tree& part) { return run(part); });
    case Op::hold: slot.value = evaluate(parts[0]); break;
    case Op::variable:
    case Op::assign: slot.value = use(parts[0]); break;
    case Op::array: slot.array = Ints(local_extent); break;
    case Op::subroutine: slot.subroutine = &tree; break;
    case Op::branch: return run(parts[use(parts[0]) % 2 != 0 ? 1 : 2]);
    case Op::leave: return false;
    case Op::require:
      if (use(parts[0]) == 5) throw Failed{};
      break;
    case Op::store:
    case Op::store_raw:
    case Op::tally: store(tree); break;
    default:
      const int count =
          tree.op >= Op::parallel ? static_cast<int>(array(input).size()) : use(parts[0]) % most_iterations;
      for (int i = 0; i < count; ++i)
        if (slot.value = i; !run(parts[1])) break;
    }
    return true;
  }

private:
  /// Nothing stands for an element that is out of range, which is no failure until it is used.
  using Number = std::optional<int>;

  struct Slot {
    Number value;
    Ints array;
    const Tree* subroutine = nullptr;
  };

  Slot& at(int slot) { return slots_[static_cast<std::size_t>(slot)]; }
  static int used(const Number& number) { return number ? *number : throw Failed{}; }
  int use(const Tree& tree) { return used(evaluate(tree)); }

  void store(const Tree& tree) {
    const Number position = evaluate(tree.parts[0]), value = evaluate(tree.parts[1]);
    Ints& elements = at(tree.slot).array;
    const int inside = wrapped(used(position), elements.size());
    if (tree.op == Op::store_raw && inside != position) throw Failed{};
    int& element = elements[static_cast<std::size_t>(inside)];
    element = static_cast<int>((tree.op == Op::tally ? std::int64_t{element} : 0) + used(value));
  }

  Number evaluate(const Tree& tree) {
    if (tree.op == Op::number) return tree.slot;
    std::vector<Number> x;
    for (const Tree& part : tree.parts) x.push_back(evaluate(part));
    const Slot& slot = at(tree.slot);
    if (tree.op == Op::name) return slot.value;
    if (tree.op == Op::choose) return x[0] ? x[*x[0] % 2 != 0 ? 1 : 2] : Number();
    if (tree.op == Op::call) {
      at(tree.slot + 1).value = used(x[0]);
      run(slot.subroutine->parts[0]);
      return use(slot.subroutine->parts[1]);
    }
    if (!x.front() || !x.back()) return {};
    const std::int64_t a = *x.front(), b = *x.back();
    switch (tree.op) {
    case Op::add: return static_cast<int>(a + b);
    case Op::multiply: return static_cast<int>(a * b);
    case Op::divide: return b == 0 ? 0 : static_cast<int>(a / b);
    case Op::less: return a < b ? 1 : 0;
    case Op::total: {
      std::int64_t total = 0, weight = a;
      for (const int element : slot.array) total += element * weight++;
      return static_cast<int>(total);
    }
    default:
      const int inside = wrapped(a, slot.array.size());
      if (tree.op == Op::element || inside == a) return slot.array[static_cast<std::size_t>(inside)];
      return tree.op == Op::guarded ? Number(-7) : Number();
    }
  }

  std::vector<Slot> slots_;
};

class Writer {
public:
  struct Slot {
    std::function<Expr<int>()> value;
    std::optional<Variable<int>> variable;
    Tensor<int, 1> tensor;
    std::optional<Mutable<int, 1>> array;
    std::function<Expr<int>(const Expr<int>&)> subroutine;

    Index extent() const { return (array ? array->shape() : tensor.shape())[0]; }
    Expr<int> element(const Index& i) const { return array ? Expr<int>((*array)[i]) : tensor[i]; }
  };

  Writer(Builder& builder, int slots) : b_(builder), slots_(static_cast<std::size_t>(slots)) {}

  Slot& at(int slot) { return slots_[static_cast<std::size_t>(slot)]; }

  void write(const Tree& tree) {
    const std::vector<Tree>& parts = tree.parts;
    Slot& slot = at(tree.slot);
    const auto iteration = [&](const Index& i) {
      slot.value = [i] { return cast<int>(i); };
      write(parts[1]);
    };
    switch (tree.op) {
    case Op::block:
      for (const Tree& part : parts) write(part);
      break;
    case Op::hold: slot.value = [held = evaluate(parts[0])] { return held; }; break;
    case Op::variable:
      slot.variable.emplace(b_.variable(evaluate(parts[0])));
      slot.value = [&slot] { return Expr<int>(*slot.variable); };
      break;
    case Op::assign: *slot.variable = evaluate(parts[0]); break;
    case Op::array: slot.array = b_.local<int>({local_extent}); break;
    case Op::subroutine:
      slot.subroutine = b_.subroutine<int(int)>([&](const Expr<int>& x) {
        at(tree.slot + 1).value = [x] { return x; };
        write(parts[0]);
        return evaluate(parts[1]);
      });
      break;
    case Op::branch:
      b_.if_then_else(evaluate(parts[0]) % 2 != 0, [&] { write(parts[1]); }, [&] { write(parts[2]); });
      break;
    case Op::leave: b_.break_loop(); break;
    case Op::require: b_.require(evaluate(parts[0]) != 5, "five"); break;
    case Op::serial: b_.for_each(evaluate(parts[0]) % most_iterations, iteration); break;
    case Op::parallel: b_.parallel_for(at(input).extent(), iteration); break;
    case Op::vector: b_.vector_for(at(input).extent(), parts[0].slot, iteration); break;
    case Op::repeat: {
      const Expr<int> count = b_.run(evaluate(parts[0]) % most_iterations);
      auto next = b_.variable(0);
      b_.while_loop([&] { return next < count; }, [&] { iteration(Expr<int>(next += 1) - 1); });
      break;
    }
    default:
      const Index position = evaluate(parts[0]);
      const Expr<int> value = evaluate(parts[1]);
      if (tree.op == Op::tally) atomic_add((*slot.array)[floormod(position, slot.extent())], value);
      else (*slot.array)[tree.op == Op::store ? floormod(position, slot.extent()) : position] = value;
    }
  }

private:
  Expr<int> evaluate(const Tree& tree) {
    if (tree.op == Op::number) return tree.slot;
    std::vector<Expr<int>> x;
    for (const Tree& part : tree.parts) x.push_back(evaluate(part));
    const Slot& slot = at(tree.slot);
    switch (tree.op) {
    case Op::name: return slot.value();
    case Op::add: return x[0] + x[1];
    case Op::multiply: return x[0] * x[1];
    case Op::divide: return x[0] / x[1];
    case Op::less: return cast<int>(x[0] < x[1]);
    case Op::choose: return select(x[0] % 2 != 0, x[1], x[2]);
    case Op::element: return slot.element(floormod(x[0], slot.extent()));
    case Op::raw: return slot.element(x[0]);
    case Op::guarded: return select(0 <= x[0] && x[0] < slot.extent(), slot.element(x[0]), -7);
    case Op::call: return slot.subroutine(x[0]);
    default: const auto k = reduce_axis(slot.extent()); return sum(slot.element(k) * (cast<int>(k) + x[0]), k);
    }
  }

  Builder& b_;
  std::vector<Slot> slots_;
};

/// Returns how many calls ran to their end.
int check_procedure(std::uint64_t seed) {
  Generator generator(seed);
  const Tree tree = generator.procedure();
  INFO("WEFT_SEED=", seed, "\n", to_string(tree));
  const auto A = placeholder<int>({Dim("n")}, "A");
  const auto D = compute(A.shape(), [&](auto i) { return A[i] * 3 - 1; }, "D");
  const auto [first, second, tallied] =
      procedure(std::tuple{zeros<int>(A.shape()), A, zeros<int>(A.shape())}, [&](Builder& b, auto... outputs) {
        Writer writer(b, generator.slots());
        writer.at(input).tensor = A;
        writer.at(derived).tensor = D;
        int slot = first_output;
        ((writer.at(slot++).array = outputs), ...);
        writer.write(tree);
      });
  const auto kernel = build(target(seed % 3 == 0 ? 1 : 2), args(in_out(A, second), first, tallied));
  INFO(kernel.loops());
  differential::Random random(seed);
  int finished = 0;
  for (const std::size_t n : {1U, 11U, 16U, 70U}) {
    Ints a(n), found(n, 99), counts(n, 99);
    for (int& x : a) x = static_cast<int>(random.between(-4, 12));
    Interpreter reference(generator.slots(), a);
    INFO("n = ", n);
    try {
      reference.run(tree);
    } catch (const Interpreter::Failed&) {
      CHECK_THROWS_AS(kernel(a, found, counts), Error);
      continue;
    }
    kernel(a, found, counts);
    CHECK(found == reference.array(first_output));
    CHECK(a == reference.array(second_output));
    CHECK(counts == reference.array(tallies));
    ++finished;
  }
  return finished;
}

} // namespace

TEST_CASE("random procedures match an interpreter" * doctest::test_suite("portable")) {
  const std::uint64_t first = differential::setting("WEFT_SEED", 0);
  const std::uint64_t count = differential::setting("WEFT_PROGRAMS", target().name() == "cpu" ? 60 : 4);
  std::uint64_t finished = 0;
  for (std::uint64_t i = 0; i < count; ++i) finished += static_cast<std::uint64_t>(check_procedure(first + i));
  CHECK(finished + 8 >= 2 * count);
}

} // namespace weft::test::procedures
