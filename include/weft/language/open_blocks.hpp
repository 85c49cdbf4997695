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

  /// The statements that `write` appends.
  Block nested(Enclosure enclosure, const Location& where, FunctionRef<void()> write) {
    headers_.push_back({enclosure, where});
    return reopened(headers_.size() - 1, write);
  }

  /// The same, for statements that will go into the block `id`.
  Block reopened(Id id, FunctionRef<void()> write) {
    struct Closer {
      ~Closer() { open.pop_back(); }
      List<Open>& open;
    };
    open_.push_back({id, {}});
    const Closer closer{open_};
    write();
    return std::move(open_.back().block);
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

  /// Lets the rest of the current block use `entity`.
  void declare(const Entity& entity) { homes_[&entity] = current(); }
  bool has_declared(const Entity& entity) const { return homes_.contains(&entity); }
  bool is_open(Id id) const {
    return any_of(open_, [&](const Open& block) { return block.id == id; });
  }
  bool is_visible(const Entity& entity) const { return has_declared(entity) && is_open(homes_.at(&entity)); }

  void require_visible(const Entity& entity) const {
    current();
    if (!has_declared(entity))
      fail("'{}' has no value here: it is a reduction axis outside its reduction, or it belongs to another lambda.",
           {entity.name});
    if (!is_visible(entity)) reject_use_outside(homes_.at(&entity), entity.name);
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

  List<Header> headers_;
  List<Open> open_;
  HashMap<const Entity*, Id> homes_;
};

} // namespace weft::detail
