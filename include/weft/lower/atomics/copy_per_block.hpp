// On a GPU, gives each block a copy in shared memory of the small tensors that it accumulates into.
//
//   thread t: atomic_add(&h[A[i]], 1)
//   ->   thread t: { own[t] = 0;  barrier;  atomic_add(&own[A[i]], 1);  barrier;  atomic_add(&h[t], own[t]) }
#pragma once

#include "weft/lower/atomics/private_copy.hpp"
#include "weft/lower/gpu/nests.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::detail::atomics {

inline bool allocates_shared(const Statement& statement) {
  return statement.as<Allocate>() && statement.as<Allocate>()->tenants.front()->scope == Scope::shared;
}

/// Works on one kernel, in the form that `form_kernels` gives it.
class BlockCopier {
public:
  BlockCopier(Loop& kernel, const CopyPlanner& planner, const AtomicSetting& setting)
      : planner_(planner), facts_(setting.facts), code_(&kernel.body),
        spare_bytes_(setting.machine.shared_bytes - gpu::failure_flag_bytes) {
    while (code_->size() == 1 && code_->front().as<Loop>() && code_->front().as<Loop>()->style.is_for_gpu())
      enter(*code_->front().as<Loop>());
    for_each_statement(*code_, [&](Statement& statement) {
      if (allocates_shared(statement)) spare_bytes_ -= padded(as_integer(statement.as<Allocate>()->bytes).value_or(0));
    });
    // More would leave room for fewer blocks at a time, and none for later passes.
    constexpr Wide most_bytes = 16 << 10;
    spare_bytes_ = std::min(spare_bytes_ / 2, most_bytes);
  }

  void run() {
    if (threads_ == 1) return;
    const Value turns = choose_turns();
    Block before, after;
    List<Accumulated> tensors = planner_.accumulated_in(*code_);
    erase_if(tensors, [](const Accumulated& tensor) { return tensor.buffer->scope != Scope::global; });
    Wide rivals = tensors.size();
    for (const Accumulated& tensor : tensors) add_copy(tensor, spare_bytes_ / rivals--, turns, before, after);
    if (before.empty()) return;
    if (!is_true(turns)) take_turns(turns);
    Block rest;
    for (Statement& statement : *code_) (allocates_shared(statement) ? before : rest).push_back(std::move(statement));
    before.push_back(gpu::barrier());
    append(before, std::move(rest));
    before.push_back(gpu::barrier());
    append(before, std::move(after));
    *code_ = std::move(before);
  }

private:
  static Wide padded(Wide bytes) { return ceil_quotient(bytes, 64) * 64; }

  void enter(Loop& loop) {
    code_ = &loop.body;
    indices_.push_back(loop.variable);
    if (loop.style.kind == LoopKind::gpu_block) blocks_ = &loop;
    if (loop.style.kind != LoopKind::gpu_thread) return;
    const auto extent = static_cast<std::int64_t>(as_integer(loop.end).value_or(1));
    thread_ = thread_ * extent + loop.variable;
    threads_ *= extent;
  }

  /// Blocks with short work would spend much of their time on the copy, so in a large grid each stands for several.
  Value choose_turns() const {
    constexpr std::int64_t blocks_that_fill_a_device = 1'024, most_turns = 64;
    const bool is_short = !any_statement(*code_, [](Statement& statement) {
      const Loop* loop = statement.as<Loop>();
      return (loop && !loop->has_width()) || statement.as<Subroutine>() || allocates_shared(statement) ||
             gpu::is_collective(statement);
    });
    if (!blocks_ || !is_short) return index(1);
    return simplify(maximum(minimum(floor_div(blocks_->end, blocks_that_fill_a_device), most_turns), 1), facts_);
  }

  void take_turns(const Value& turns) {
    const Value turn = variable("turn");
    const Value block = blocks_->variable * turns + turn;
    transform_values(*code_, Substitution(blocks_->variable, block));
    Block guarded = gpu::only_if(lt(block, blocks_->end), std::move(*code_));
    *code_ = block_of(serial_loop({turn, index(0), turns}, std::move(guarded)));
    blocks_->end = ceil_div(blocks_->end, turns);
  }

  /// A tensor that may not fit gets only `fair_bytes`. A narrow element takes a word; see `keep_in_words`.
  void add_copy(const Accumulated& tensor, Wide fair_bytes, const Value& turns, Block& before, Block& after) {
    const std::int64_t element_bytes = tensor.buffer->element.bytes();
    const std::int64_t cell_bytes = std::max(element_bytes, word_type.bytes());
    const Wide most = facts_.upper(tensor.count);
    const Wide cells = most <= spare_bytes_ / cell_bytes ? most : fair_bytes / cell_bytes;
    const Value work = planner_.updates_in(*code_, tensor.buffer, indices_) * turns * threads_;
    const PrivateCopy copy(tensor, Scope::shared,
                           both(le(tensor.count, integer(index_type, cells)), le(tensor.count, work * 2)), facts_);
    if (cells < 1 || is_zero(copy.is_used)) return;
    spare_bytes_ -= padded(cells * cell_bytes);
    copy.redirect(*code_);
    before.push_back(Allocate{{copy.buffer}, integer(index_type, cells * element_bytes), Memory::stack});
    before.push_back(together(copy.count, [&](const Value& position) { return block_of(copy.clear(position)); }));
    after.push_back(together(copy.count, [&](const Value& position) { return copy.merge(position); }));
  }

  /// Deals the positions in [0, count) out to the threads.
  Loop together(const Value& count, FunctionRef<Block(const Value&)> work) const {
    const Value round = variable("round");
    const Value position = round * threads_ + thread_;
    return serial_loop({round, index(0), ceil_div(count, threads_)}, gpu::only_if(lt(position, count), work(position)));
  }

  const CopyPlanner& planner_;
  Facts& facts_;
  /// What each thread runs.
  Block* code_;
  Wide spare_bytes_;
  /// The innermost loop over blocks, if there is one.
  Loop* blocks_ = nullptr;
  Values indices_;
  Value thread_ = index(0);
  std::int64_t threads_ = 1;
};

inline void copy_per_block(Block& root, const CopyPlanner& planner, const AtomicSetting& setting) {
  for_each_statement(root, [&](Statement& statement) {
    if (gpu::is_loop(statement, LoopKind::gpu_kernel)) BlockCopier(*statement.as<Loop>(), planner, setting).run();
  });
}

} // namespace weft::detail::atomics
