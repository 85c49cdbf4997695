// The emitter's memory accesses, scopes, checks, temporaries and launches.
#include "support/hand_built.hpp"

#include <doctest/doctest.h>

#include <numeric>
#include <sys/mman.h>
#include <unistd.h>

namespace weft::detail::hand_built {
namespace {

using Numbers = std::vector<std::int64_t>;

/// One page between two that fault.
class FencedPage {
public:
  FencedPage() { REQUIRE(mprotect(begin(), size_, PROT_READ | PROT_WRITE) == 0); }
  FencedPage(const FencedPage&) = delete;
  FencedPage& operator=(const FencedPage&) = delete;
  ~FencedPage() { munmap(mapping_, 3 * size_); }

  std::byte* begin() const { return static_cast<std::byte*>(mapping_) + size_; }
  template <class T> T* last(std::size_t count) const { return reinterpret_cast<T*>(begin() + size_) - count; }

private:
  std::size_t size_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* mapping_ = mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

/// Lane l of `position` is `first + l * stride`. Loads it, and then stores 1, wherever it is below 5.
template <class T> void check_guarded_access(const Value& position, const Value& first, std::int64_t stride) {
  constexpr std::int64_t size = 5;
  const int lanes = position.type().lanes;
  const Ref<Buffer> data = buffer(type_of<T>), seen = buffer(type_of<T>);
  const Value guard = stride == 0 ? broadcast(lt(first, size), lanes) : lt(position, size);
  const auto kernel = compiled(entry_only({data, seen}, {first},
                                          {Store{seen, dense(index(0), lanes), load(data, position, guard)},
                                           Store{data, position, broadcast(literal(T{1}), lanes), guard}}));
  for (const std::int64_t start : {0, 3, 5}) {
    const FencedPage page;
    T* elements = page.last<T>(size);
    std::iota(elements, elements + size, T{10});
    std::vector<T> after(elements, elements + size), expected, loaded(static_cast<std::size_t>(lanes), T{99});
    for (std::int64_t lane = 0, at = start; lane < lanes; ++lane, at += stride) {
      expected.push_back(at < size ? elements[at] : T{0});
      if (at < size) after[static_cast<std::size_t>(at)] = T{1};
    }
    run(*kernel, elements, loaded, start);
    CHECK(loaded == expected);
    CHECK(std::vector<T>(elements, elements + size) == after);
  }
}

TEST_CASE_TEMPLATE("cpu emitter: a false guard touches no memory, and loads zero", T, std::uint8_t, float, double) {
  const Value first = variable("first");
  check_guarded_access<T>(first, first, 1);
  for (const int lanes : {3, 8, 19}) {
    const Value offsets = convert(index_type.with_lanes(lanes), ramp(literal(0), literal(3), lanes));
    check_guarded_access<T>(dense(first, lanes), first, 1);
    check_guarded_access<T>(ramp(first, index(2), lanes), first, 2);
    check_guarded_access<T>(broadcast(first, lanes), first, 0);
    check_guarded_access<T>(broadcast(first, lanes) + offsets, first, 3);
  }
}

TEST_CASE("cpu emitter: strided, gathered, scattered and streaming accesses") {
  const Ref<Buffer> input = buffer(index_type), output = buffer(index_type);
  const Value stride = variable("stride");
  const Value indices = load(input, dense(index(0), 4));
  const Numbers source{3, 0, 2, 1, 40, 50, 60};
  Numbers result(12);
  const Value backwards = load(input, ramp(index(6), stride, 4));
  run(*compiled(entry_only(
          {input, output}, {stride},
          {Store{output, indices, backwards}, Store{output, ramp(index(7), index(-1), 4), load(input, indices + 3)},
           Store{output, dense(index(8), 4), indices, always(4), Caching::streaming},
           Evaluate{call(share(Operation("stream_fence", Linkage::native, Effect::memory)), void_type, {})}})),
      source, result, std::int64_t{-2});
  CHECK(result == Numbers{40, 3, 2, 60, 40, 50, 1, 60, 3, 0, 2, 1});
}

TEST_CASE("cpu emitter: a load is not reused across a store, a loop's top or a branch") {
  const Ref<Buffer> data = buffer(index_type);
  const Value n = variable("n");
  const Value head = load(data, index(0));
  const Value square = n * n;
  Numbers result{1, 0, 0, 0};
  run(*compiled(entry_only(
          {data}, {n},
          {Let{variable("before"), head + head}, repeat(variable("i"), n, block_of(Store{data, index(0), head + head})),
           If{lt(n, 0), block_of(Store{data, index(1), square}), block_of(Store{data, index(2), square + head})},
           Store{data, index(3), square}})),
      result, std::int64_t{3});
  CHECK(result == Numbers{8, 0, 17, 9});
}

TEST_CASE("cpu emitter: a variable may be defined again") {
  const Ref<Buffer> data = buffer(index_type);
  const Value x = variable("x");
  Numbers result(4);
  const Store note{data, x, x + 10};
  run(*compiled(entry_only(
          {data}, {}, {Let{x, index(0)}, note, Let{x, index(1)}, If{always(), {Let{x, index(2)}, note}, {}}, note})),
      result);
  CHECK(result == Numbers{10, 11, 12, 0});
}

TEST_CASE("cpu emitter: aliased arguments and tenants see each other's stores") {
  const Ref<Buffer> a = buffer(index_type), b = buffer(index_type), output = buffer(index_type);
  const Value n = variable("n"), i = variable("i");
  // If the two were taken for distinct, the load would move out of the loop.
  const Block doubling{Store{a, index(0), index(1)},
                       repeat(i, n, block_of(Store{b, binary(Kind::div, i, n), load(a, index(0)) * 2})),
                       Store{output, index(0), load(b, index(0))}};
  Numbers shared(1), result(1);

  Module in_place = entry_only({a, b, output}, {n}, doubling);
  in_place.aliases.emplace_back(a, b);
  run(*compiled(in_place), shared, shared, result, std::int64_t{5});
  CHECK(result[0] == 32);

  Block body = block_of(Allocate{{a, b}, index(8), Memory::heap});
  append(body, doubling);
  run(*compiled(entry_only({output}, {n}, body)), result, std::int64_t{6});
  CHECK(result[0] == 64);
}

TEST_CASE("cpu emitter: a check reports its first failing lane, and stops the kernel") {
  const Ref<Buffer> data = buffer(index_type);
  const Value limit = variable("limit");
  const Value values = load(data, dense(index(0), 5));
  const Ref<Failure> failure = share(Failure("in 'a{}', {} is not below {}.", Location::current()));
  const auto kernel = compiled(entry_only(
      {data}, {limit}, {Check{lt(values, broadcast(limit, 5)), failure, values, limit}, Store{data, index(0), limit}}));
  Numbers numbers{-9, -8, -2, 7, -9};
  CHECK_THROWS_WITH_AS(run(*kernel, numbers, std::int64_t{-5}),
                       (describe(failure->where) + ": in 'a{}', -2 is not below -5.").c_str(), Error);
  CHECK(numbers[0] == -9);
  run(*kernel, numbers, std::int64_t{8});
  CHECK(numbers[0] == 8);
}

TEST_CASE("cpu emitter: accumulators stay in registers, even under a mask") {
  constexpr int lanes = 8, vectors = 12;
  const Ref<Buffer> data = buffer(type_of<float>), sums = buffer(type_of<float>, "sums", BufferRole::accumulator);
  const Value n = variable("n"), k = variable("k");
  const Value mask = lt(dense(index(0), lanes), broadcast(n, lanes));
  Block body = block_of(Allocate{{sums}, index(type_of<float>.with_lanes(lanes).bytes() * vectors), Memory::stack}),
        step, finish;
  for (int v = 0; v < vectors; ++v) {
    const Value at = dense(index(std::int64_t{v} * lanes), lanes);
    body.push_back(Store{sums, at, zero(type_of<float>.with_lanes(lanes))});
    step.push_back(Store{sums, at, load(sums, at, mask) + load(data, at), mask});
    finish.push_back(Store{data, at, load(sums, at)});
  }
  body.push_back(repeat(k, n, step));
  append(body, finish);
  const auto kernel = compiled(entry_only({data}, {n}, body));
  CHECK(kernel->source().find("alloca") == std::string::npos);
  std::vector<float> values(std::size_t{lanes} * vectors, 2);
  run(*kernel, values, std::int64_t{3});
  for (std::size_t i = 0; i < values.size(); ++i) CHECK(values[i] == (i % lanes < 3 ? 6 : 0));
}

TEST_CASE("cpu emitter: a temporary on the heap grows with its loop, and running out of memory throws") {
  const Ref<Buffer> output = buffer(index_type), scratch = buffer(index_type, "scratch", BufferRole::temporary);
  const Value scale = variable("scale"), i = variable("i"), j = variable("j");
  const Value count = i * scale + 1;
  const auto kernel = compiled(entry_only(
      {output}, {scale},
      block_of(repeat(i, index(3),
                      {Allocate{{scratch}, count * 8, Memory::heap}, repeat(j, count, block_of(Store{scratch, j, j})),
                       Store{output, i, load(scratch, count - 1)}}))));
  Numbers result(3, -1);
  CHECK_THROWS_WITH_AS(run(*kernel, result, std::int64_t{1} << 50),
                       doctest::Contains("cannot allocate 9007199254741000 bytes for 'scratch'"), Error);
  run(*kernel, result, std::int64_t{100'000});
  CHECK(result == Numbers{0, 100'000, 200'000});
}

TEST_CASE("cpu heap: keeps large blocks for the next call, up to a bound") {
  using cpu::Heap;
  Heap heap;
  void* large = heap.allocate(2 * Heap::smallest_kept);
  CHECK(word(large) % Heap::alignment == 0);
  heap.release(large);
  heap.release(heap.allocate(Heap::smallest_kept - 1));
  CHECK(heap.kept_bytes() == 2 * Heap::smallest_kept);
  CHECK(heap.allocate(Heap::smallest_kept) == large);
  CHECK(heap.kept_bytes() == 0);
  heap.release(large);

  for (const std::size_t bytes : {Heap::smallest_kept, Heap::most_bytes_kept / 2}) {
    std::vector<void*> blocks(bytes == Heap::smallest_kept ? Heap::most_blocks_kept + 9 : 3);
    for (void*& block : blocks) block = heap.allocate(bytes);
    for (void* block : blocks) heap.release(block);
    CHECK(heap.kept_bytes() == std::min(bytes * Heap::most_blocks_kept, Heap::most_bytes_kept));
  }
}

TEST_CASE("cpu emitter: phases capture values, run in order, and pass failures on") {
  const Ref<Buffer> first = buffer(index_type), second = buffer(index_type);
  const Value n = variable("n"), limit = variable("limit"), flag = variable("flag", bool_type);
  const Values part{variable("first"), variable("count"), variable("step")};
  const Value turn = variable("turn");
  const Value i = part[0] + turn * part[2];
  const Ref<Failure> failure = share(Failure("reached {}.", Location::current()));
  const LoopStyle interleaved{LoopKind::parallel, Distribution::interleaved, index(2)};
  Module module = entry_only({first, second}, {n, limit},
                             {Let{flag, lt(index(0), n)}, Launch{{{1, n, interleaved}, {2, n, {LoopKind::parallel}}}}});
  module.functions.push_back(
      {"fill",
       {first},
       {flag, limit},
       part,
       block_of(
           repeat(turn, part[1], {Check{ne(i, limit), failure, i, {}}, Store{first, i, choose(flag, i, index(-1))}}))});
  module.functions.push_back({"reverse",
                              {second, first},
                              {n},
                              part,
                              block_of(repeat(turn, part[1], block_of(Store{second, i, load(first, n - i - 1)})))});
  constexpr std::int64_t size = 1'001;
  Numbers reversed(size);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  for (const int threads : {1, 2, 8}) {
    const auto kernel = compiled(module, threads);
    Numbers middle(size), result(size);
    CHECK_THROWS_WITH_AS(run(*kernel, middle, result, size, std::int64_t{700}), doctest::Contains("reached 700."),
                         Error);
    CHECK(result == Numbers(size));
    run(*kernel, middle, result, size, size);
    CHECK(result == reversed);
  }
}

} // namespace
} // namespace weft::detail::hand_built
