// Random programs under random legal schedules, on the target under test, against the reference evaluator.
//
//   WEFT_SEED=1234 WEFT_PROGRAMS=1 weft_tests -tc='random programs*'     repeats one failure
#include "differential/describe.hpp"
#include "differential/fenced_tensor.hpp"
#include "differential/random_program.hpp"
#include "differential/random_schedule.hpp"
#include "differential/settings.hpp"
#include "support/target.hpp"
#include "weft/ir/evaluate.hpp"
#include "weft/weft.hpp"

#include <array>
#include <cstdint>
#include <cstdlib>
#include <doctest/doctest.h>
#include <string>

namespace weft::test::differential {
namespace {

constexpr int calls_per_kernel = 3;

bool is_on_cpu() { return target().name() == "cpu"; }

/// Whether a GPU refuses the schedule for a reason that only lowering can find.
bool is_fair_refusal(const std::string& message) {
  const auto says = [&](const char* reason) { return message.find(reason) != std::string::npos; };
  return !is_on_cpu() &&
         any_of(std::array{"bytes of shared memory", "with no known limit", "has no constant size",
                           "cannot double-buffer", "cannot share a stage inside it", "cannot order the loops"},
                says);
}

/// The arguments are the dims, the parameters, the inputs and the outputs, in that order.
Program scheduled(const RandomProgram& drawn, Random& random) {
  Program program;
  program.where = Location::current();
  program.options.math = Math::strict;
  for (const Dimension& dimension : drawn.dimensions)
    program.parameters.push_back({.direction = Direction::scalar, .scalar = dimension.variable});
  for (const Value& scalar : drawn.parameters)
    program.parameters.push_back({.direction = Direction::scalar, .scalar = scalar});
  for (const RandomTensor& input : drawn.inputs)
    program.parameters.push_back(tensor_parameter(Direction::input, input.handle));
  Stages outputs;
  for (const RandomTensor& output : drawn.outputs) {
    program.parameters.push_back(tensor_parameter(Direction::output, output.handle));
    outputs.push_back(output.handle.stage);
  }
  if (random.chance(85))
    program.plans = RandomSchedule(random, outputs, is_on_cpu() ? Processor::cpu : Processor::gpu).plans();
  return program;
}

/// One call, with sizes and data of its own.
class Trial {
public:
  Trial(const RandomProgram& program, Random& random) : program_(program) {
    for (const auto& [dim, least, most] : program.dimensions)
      add_scalar(dim, to_bits(random.chance(15) ? least : random.chance(25) ? most : random.between(least, most)));
    for (const Value& parameter : program.parameters)
      for (int lane = 0; lane < parameter.type().lanes; ++lane)
        add_scalar(extract_lane(parameter, lane), random_element(random, parameter.type()));
    for (const RandomTensor& input : program.inputs) {
      FencedTensor& memory = add_tensor(inputs_, input, random);
      Evaluator::Tuple elements;
      for (std::size_t i = 0; i < memory.count(); ++i) {
        elements.push_back(input.below ? random.below(reference_(input.below->value()))
                                       : random_element(random, input.type()));
        memory.set(i, elements.back());
      }
      reference_.bind(input.handle.stage, std::move(elements));
    }
    for (const RandomTensor& output : program.outputs) add_tensor(outputs_, output, random);
  }

  std::string scalars() const { return join(scalars_); }

  /// Says what went wrong, if anything did. A kernel may refuse a read out of range that no output needs.
  std::string run(const Built& kernel) {
    try {
      call_kernel(&kernel, words_.data());
    } catch (const Error& error) {
      return program_.is_reckless && !is_in_range(program_.tensors) ? "" : error.what();
    }
    if (program_.is_reckless && !is_in_range(program_.outputs)) return "a read out of range was not refused";
    return first_difference();
  }

private:
  bool is_in_range(const List<RandomTensor>& tensors) const {
    try {
      for (Evaluator evaluator = reference_; const RandomTensor& tensor : tensors)
        evaluator.elements(tensor.handle.stage, tensor.handle.slot);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  std::string first_difference() {
    for (std::size_t which = 0; which < outputs_.size(); ++which) {
      const auto& [stage, slot, carried] = program_.outputs[which].handle;
      const Type type = stage->types[slot];
      const Evaluator::Tuple expected = reference_.elements(stage, slot);
      for (std::size_t i = 0; i < expected.size(); ++i)
        if (const Bits actual = outputs_[which].take(i); !agree(type, actual, expected[i]))
          return text("element {} of {} (slot {}) is {}, not {}",
                      {i, stage->name, slot, constant_text(type, actual), constant_text(type, expected[i])});
      if (!outputs_[which].holds_only_sentinels()) return "memory beside " + stage->name + " was written";
    }
    return {};
  }

  static bool agree(Type type, Bits a, Bits b) {
    return a == b || (type.is_float() && is_nan(floating_value(type, a)) && is_nan(floating_value(type, b)));
  }

  void add_scalar(const Value& scalar, Bits bits) {
    reference_.bind(scalar, bits);
    words_.push_back(bits);
    scalars_.push_back(name_of(scalar) + " = " + constant_text(scalar.type(), bits));
  }

  FencedTensor& add_tensor(List<FencedTensor>& list, const RandomTensor& tensor, Random& random) {
    list.emplace_back(random, tensor.type(), reference_.shape_of(*tensor.handle.stage)).append_to(words_);
    return list.back();
  }

  const RandomProgram& program_;
  Evaluator reference_;
  List<Bits> words_;
  List<std::string> scalars_;
  List<FencedTensor> inputs_;
  List<FencedTensor> outputs_;
};

/// Returns whether the program was built. What doctest's INFO holds is printed after a crash too.
bool check_program(std::uint64_t seed) {
  INFO("WEFT_SEED=", seed);
  Random random(seed);
  const RandomProgram drawn(random);
  const Program program = scheduled(drawn, random);
  INFO(describe_program(program));
  Ref<Built> kernel;
  try {
    kernel = build_program(is_on_cpu() ? target(random.pick({1, 2, 3})) : target(), program);
  } catch (const Error& error) {
    CHECK_MESSAGE(is_fair_refusal(error.what()), std::string(error.what()));
    return false;
  }
  INFO(kernel->compiled.executable->loops());
  for (int call = 0; call < calls_per_kernel; ++call) {
    Trial trial(drawn, random);
    INFO(trial.scalars());
    const std::string failure = trial.run(*kernel);
    CHECK_MESSAGE(failure.empty(), failure);
    if (!failure.empty()) break;
  }
  return true;
}

} // namespace

TEST_CASE("random programs under random schedules match the reference evaluator" * doctest::test_suite("portable")) {
  const std::uint64_t first = setting("WEFT_SEED", 0);
  const std::uint64_t count = setting("WEFT_PROGRAMS", is_on_cpu() ? 120 : 15);
  std::uint64_t refused = 0;
  for (std::uint64_t i = 0; i < count; ++i) refused += check_program(first + i) ? 0U : 1U;
  CHECK(refused <= 2 + count / 8);
}

} // namespace weft::test::differential
