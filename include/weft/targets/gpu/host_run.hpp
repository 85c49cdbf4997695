// One run of the host's part of a launch plan: it checks, allocates temporaries and launches device functions.
#pragma once

#include "weft/runtime/backlog.hpp"
#include "weft/runtime/raise.hpp"
#include "weft/targets/gpu/device_code.hpp"
#include "weft/targets/gpu/host_program.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::detail::gpu {

class HostRun {
public:
  HostRun(const LaunchPlan& plan, const HostProgram& program, const DeviceCode& code, Backlog& backlog)
      : registers(program.registers), pointers(program.slots), plan_(plan), program_(program), code_(code),
        backlog_(backlog) {}

  /// The caller fills in the arguments and the constants.
  List<Bits> registers;
  List<DevicePointer> pointers;

  /// A failure on the device surfaces when the backlog is waited for. The plan must live until then.
  void run() {
    const Report report = plan_.status ? backlog_.add_report() : Report{};
    if (plan_.status) pointers[program_.status] = report.on_device;
    interpret();
    if (plan_.status) backlog_.afterwards([&plan = plan_, status = report.on_host] { raise_any(plan, status); });
  }

private:
  using Code = Instruction::Code;
  static constexpr std::int64_t status_bytes = StatusLayout::words * sizeof(std::uint32_t);
  static_assert(status_bytes <= Report::bytes);

  void interpret() {
    Bits* const all = registers.data();
    const Instruction* const first = program_.instructions.begin();
    const Instruction* const last = program_.instructions.end();
    for (const Instruction* next = first; next != last;) {
      const Instruction& instruction = *next++;
      const Register* const in = instruction.operands.data();
      const auto number = [&](std::size_t operand) { return static_cast<std::int64_t>(all[in[operand]]); };
      const Register out = instruction.result;
      switch (instruction.code) {
      case Code::copy: all[out] = all[in[0]]; break;
      case Code::add: all[out] = all[in[0]] + all[in[1]]; break;
      case Code::sub: all[out] = all[in[0]] - all[in[1]]; break;
      case Code::mul: all[out] = all[in[0]] * all[in[1]]; break;
      case Code::min: all[out] = all[in[number(0) < number(1) ? 0 : 1]]; break;
      case Code::max: all[out] = all[in[number(0) < number(1) ? 1 : 0]]; break;
      case Code::less: all[out] = number(0) < number(1) ? 1 : 0; break;
      case Code::less_equal: all[out] = number(0) <= number(1) ? 1 : 0; break;
      case Code::equal: all[out] = number(0) == number(1) ? 1 : 0; break;
      case Code::both: all[out] = all[in[0]] & all[in[1]]; break;
      case Code::either: all[out] = all[in[0]] | all[in[1]]; break;
      case Code::select: all[out] = all[in[all[in[0]] ? 1 : 2]]; break;
      case Code::general: all[out] = value_of(instruction.node, gathered(instruction)); break;
      case Code::jump: next = first + instruction.target; break;
      case Code::jump_unless: next = all[in[0]] ? next : first + instruction.target; break;
      case Code::check:
        if (!all[in[0]]) reject(*instruction.statement->as<Check>(), all[in[1]], all[in[2]]);
        break;
      case Code::address: all[out] = alignment_bits(element(instruction, number(0))); break;
      case Code::load:
        all[out] = all[in[1]] ? load(element(instruction, number(0)), instruction.node.type()) : 0;
        break;
      case Code::allocate: pointers[instruction.target] = allocate(*instruction.statement, number(0)); break;
      case Code::release: backlog_.give_back(pointers[instruction.target].allocation); break;
      case Code::dispatch: dispatch(instruction, {number(0), number(1), number(2)}); break;
      }
    }
  }

  std::span<const Bits> gathered(const Instruction& instruction) {
    operands_.clear();
    for (const Register operand : instruction.operands) operands_.push_back(registers[operand]);
    return {operands_.data(), operands_.size()};
  }

  [[noreturn]] static void reject(const Check& check, Bits first, Bits second) {
    const auto type = [](const Value& number) { return number ? number.type() : void_type; };
    raise_failure(*check.failure, {type(check.first), first}, {type(check.second), second});
  }

  DevicePointer element(const Instruction& access, std::int64_t position) const {
    return pointers[access.target] + position * subject<Buffer>(access.node).element.bytes();
  }

  static Bits alignment_bits(const DevicePointer& pointer) {
    return (pointer.allocation ? pointer.allocation->alignment_bits() : 0) + to_bits(pointer.offset);
  }

  /// After a failed check, what the device has written means nothing, so that failure comes first.
  Bits load(const DevicePointer& from, Type type) {
    Bits* const bits = new (backlog_.host_memory(sizeof(Bits))) Bits{0};
    backlog_.queue().download(bits, from, type.bytes());
    const std::uint32_t* const status = plan_.status ? fetch_status() : nullptr;
    backlog_.pause();
    if (status) raise_any(plan_, status);
    return wrap_to(type, *bits);
  }

  DevicePointer allocate(const Statement& statement, std::int64_t bytes) {
    if (bytes <= 0) return {};
    const std::string& name = statement.as<Allocate>()->tenants.front()->name;
    if (bytes >= limits::size) raise_out_of_memory(to_bits(bytes), name);
    try {
      return {backlog_.borrow(bytes)};
    } catch (const UnlocatedError& error) {
      raise_out_of_memory(to_bits(bytes), name, error.what());
    }
  }

  void dispatch(const Instruction& instruction, const Extents& blocks) {
    if (std::min({blocks[0], blocks[1], blocks[2]}) <= 0) return;
    buffers_.clear();
    for (const PointerSlot slot : program_.buffers[instruction.target]) buffers_.push_back(pointers[slot]);
    code_.launch(backlog_.queue(), instruction.target, blocks, {buffers_.data(), buffers_.size()},
                 gathered(instruction).subspan(blocks.size()));
    if (contains(instruction.operands, program_.turn)) registers[program_.turn] ^= 1;
  }

  const std::uint32_t* fetch_status() {
    void* const status = backlog_.host_memory(status_bytes);
    backlog_.queue().download(status, pointers[program_.status], status_bytes);
    return static_cast<const std::uint32_t*>(status);
  }

  static void raise_any(const LaunchPlan& plan, const std::uint32_t* status) {
    if (status[StatusLayout::claimed] == 0) return;
    const auto number = [&](std::size_t low) { return status[low] | Bits{status[low + 1]} << 32; };
    reject(plan.failures.at(status[StatusLayout::failure]), number(StatusLayout::first), number(StatusLayout::second));
  }

  const LaunchPlan& plan_;
  const HostProgram& program_;
  const DeviceCode& code_;
  Backlog& backlog_;
  List<Bits> operands_;
  List<DevicePointer> buffers_;
};

} // namespace weft::detail::gpu
