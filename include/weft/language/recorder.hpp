// The untyped face of a procedure that is being written. `language/record_procedure.hpp` implements it.
#pragma once

#include "weft/ir/procedure.hpp"
#include "weft/language/tensor.hpp"
#include "weft/support/entry.hpp"

#include <cstdint>
#include <string>

namespace weft::detail {

/// Each function appends statements to the innermost block that is open.
class Recorder : public Counted {
public:
  /// A place is the read of an array's element, or what `declare_variable` returned.
  virtual Value load(const Value& place) = 0;
  virtual void store(const Value& place, const Value& value) = 0;
  /// `first` is a read. These take it and its neighbours in the row as one vector.
  virtual Value load_row(const Value& first, int lanes) = 0;
  virtual void store_row(const Value& first, const Value& vector) = 0;

  /// Evaluates `value` once, here. Returns a name for the result, unless that is void.
  virtual Value run(const Value& value) = 0;
  virtual void require(const Value& condition, const std::string& message, const Values& numbers,
                       const Location& where) = 0;

  virtual Value declare_variable(const Value& initial, const std::string& name) = 0;
  /// `array` has no definition yet. It starts as zeros.
  virtual Ref<Stage> declare_array(Stage array) = 0;

  /// `lanes` is for a vectorized loop.
  virtual void loop(const LoopStyle& style, const Value& begin, const Value& end, std::int64_t lanes,
                    FunctionRef<void(const Value& counter)> body, const Location& where) = 0;
  virtual void branch(const Value& condition, FunctionRef<void()> if_true, FunctionRef<void()> if_false,
                      const Location& where) = 0;
  virtual void leave_loop(const Location& where) = 0;
  /// `body` returns the result, or null. Returns what calls refer to.
  virtual Ref<Operation> define_subroutine(const std::string& name, const List<Type>& parameters,
                                           FunctionRef<Value(const Values&)> body, const Location& where) = 0;
  virtual void run_threads_with(ThreadLowering lowering) = 0;
};

/// Shares a recorder, so that a handle which outlives its procedure can say so.
class Recording {
public:
  Recording() = default;
  explicit Recording(Recorder* recorder) : owner_(recorder), recorder_(recorder) {}
  explicit operator bool() const { return recorder_ != nullptr; }
  Recorder* operator->() const { return recorder_; }

private:
  Ref<Recorder> owner_;
  Recorder* recorder_ = nullptr;
};

struct Recorded {
  Ref<Stage> procedure;
  /// One for each start.
  List<TensorHandle> results;
};

/// `body` receives the stages that it may change, which begin as copies of `starts`. An empty `name` leaves each result
/// that of its start.
WEFT_ENTRY Recorded record_procedure(const List<TensorHandle>& starts,
                                     FunctionRef<void(const Recording&, const Stages&)> body, const std::string& name,
                                     const Location& where);

} // namespace weft::detail
