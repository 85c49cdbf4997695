// The blocks of a procedure that are still being written, and what each of them has declared.
#pragma once

#include "weft/ir/procedure.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace weft::detail {

enum class Enclosure : std::uint8_t { procedure, branch, serial_loop, other_loop, subroutine };

class OpenBlocks {
public:
  /// Identifies a block, open or not.
  using Id = std::size_t;

  /// Room for statements, in front of some that are written already.
  struct Gap {
    Id block = 0;
    std::size_t era = 0;
    If* room = nullptr;
  };

  /// The statements that `write` appends.
  Block nested(Enclosure enclosure, const Location& where, FunctionRef<void()> write) {
    headers_.push_back({enclosure, where});
    return written(headers_.size() - 1, write);
  }

  Gap leave_gap() { return {current(), era_++, append(If{Value(), {}, {}}).as<If>()}; }

  /// What `write` appends goes into `gap`, and sees only what was declared before that. `name` is what it is for.
  void fill(const Gap& gap, const std::string& name, FunctionRef<void()> write) {
    if (!is_open(gap.block)) reject_use_outside(gap.block, name);
    struct Restorer {
      ~Restorer() { era = present; }
      std::size_t& era;
      std::size_t present;
    } const later{era_, std::exchange(era_, gap.era)};
    detail::append(gap.room->then_block, written(gap.block, write));
  }

  static void close_gaps(Block& block) {
    expand(block, [](Statement& statement, Block& output) {
      for_each_block(statement, [](Block& inner) { close_gaps(inner); });
      If* gap = statement.as<If>();
      if (gap && !gap->condition) detail::append(output, std::move(gap->then_block));
      else output.push_back(std::move(statement));
    });
  }

  Id current() const {
    if (open_.empty())
      fail(
          "an array or a variable of a procedure is used after the procedure.\nRead the tensor that procedure returned.");
    return open_.back().id;
  }

  Statement& append(Statement statement) {
    current();
    return open_.back().block.emplace_back(std::move(statement));
  }

  Value named(const Value& name, const Value& value) {
    append(Let{name, value});
    declare(*name->subject);
    return name;
  }

  /// Lets the rest of the current block use `entity`.
  void declare(const Entity& entity) { homes_[&entity] = {current(), era_}; }
  bool has_declared(const Entity& entity) const { return homes_.contains(&entity); }
  bool is_visible(const Entity& entity) const {
    const auto* home = homes_.find(&entity);
    return home && is_open(home->second.block) && home->second.era <= era_;
  }

  void remember(const Value& node, const Value& name) { results_[node] = name; }

  /// The name that an earlier statement gave to `node`, if that is still visible. Otherwise null.
  Value result_of(const Value& node) const {
    const auto* found = results_.find(node);
    return found && is_visible(*found->second->subject) ? found->second : Value();
  }

  void require_visible(const Entity& entity) const {
    current();
    if (!has_declared(entity))
      fail("'{}' has no value here: it is a reduction axis outside its reduction, or it belongs to another lambda "
           "or procedure.",
           {entity.name});
    if (is_visible(entity)) return;
    const Id home = homes_.at(&entity).block;
    if (is_open(home)) reject_later_value();
    reject_use_outside(home, entity.name);
  }

  [[noreturn]] static void reject_later_value() {
    fail("a reduction reads an array before a statement, and uses a value from after it. Write it in one expression.");
  }

  /// The nearest enclosure that is not a branch.
  Enclosure nearest() const {
    current();
    const auto is_more = [&](const Open& block) { return headers_[block.id].enclosure != Enclosure::branch; };
    return headers_[detail::find_if(open_.rbegin(), open_.rend(), is_more)->id].enclosure;
  }

  bool is_inside(Enclosure enclosure) const {
    return any_of(open_, [&](const Open& block) { return headers_[block.id].enclosure == enclosure; });
  }

private:
  struct Header {
    Enclosure enclosure;
    Location where;
  };

  struct Open {
    Id id;
    Block block;
  };

  struct Home {
    Id block = 0;
    std::size_t era = 0;
  };

  Block written(Id id, FunctionRef<void()> write) {
    struct Closer {
      ~Closer() { open.pop_back(); }
      List<Open>& open;
    };
    open_.push_back({id, {}});
    const Closer closer{open_};
    write();
    return std::move(open_.back().block);
  }

  bool is_open(Id id) const {
    return any_of(open_, [&](const Open& block) { return block.id == id; });
  }

  [[noreturn]] void reject_use_outside(Id id, const std::string& name) const {
    const auto& [enclosure, where] = headers_[id];
    const char* const kind = enclosure == Enclosure::branch       ? "branch"
                             : enclosure == Enclosure::subroutine ? "subroutine"
                                                                  : "loop";
    fail(where,
         "a value that uses '{}' is used outside the {} that made it.\n"
         "Declare a variable before the {}, with b.variable(initial), and assign to that.",
         {name, kind, kind});
  }

  List<Header> headers_;
  List<Open> open_;
  HashMap<const Entity*, Home> homes_;
  ValueMap<Value> results_;
  /// How many gaps lie before the place that is being written.
  std::size_t era_ = 0;
};

} // namespace weft::detail
