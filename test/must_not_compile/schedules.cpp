// Mistakes in schedules. Most go on after the mistake, to show that nothing cascades from it.
#include "weft/cuda.hpp"
#include "weft/weft.hpp"

using namespace weft;

void schedules() {
  const Dim n{"n"};
  const auto A = placeholder<float>({n, n}, "A");
  const auto P = compute(A.shape(), [&](auto y, auto x) { return A(y, x) * 2; }, "P");
  const auto r = reduce_axis(n);
  const auto C = compute(A.shape(), [&](auto y, auto x) { return sum(P(y, r) * A(r, x), r); }, "C");
  const auto use = [&](const auto& directives) { static_cast<void>(build(Cpu{}, args(A, C), directives)); };

  const auto [i, j, k, io, ii, jo, ji, f] = axes<"i", "j", "k", "io", "ii", "jo", "ji", "f">();
  const auto plain = schedule(C, i, j, k);
  const auto tiled = plain.tile(i, j, io, jo, ii, ji, 4, 4);
  use(tiled.fuse(io, jo, f).parallel(f).unroll(ii).vectorize(ji).prefetch(A, k));
  use(plain.reorder(k, j).reorder(k, i).fuse(i, j, f).split(f, f, ji, 4));
  use(schedule(P, i, j).compute_at(tiled, jo).store_at(tiled, io));
  use(schedule(rfactor(plain, k).first, i, j, f).parallel(f));

#ifdef TOO_FEW_NAMES // fewer loop names than the tensor has dimensions
  use(schedule(C, i).split(i, io, ii, 4).parallel(j));
#endif
#ifdef NO_NAMES // fewer loop names than the tensor has dimensions
  use(schedule(C));
#endif
#ifdef DUPLICATE_NAME // would have the same name
  use(schedule(C, i, i, k).vectorize(j));
#endif
#ifdef UNKNOWN_IN_SPLIT // has no such loop
  use(plain.split(io, jo, ji, 4).vectorize(ji));
#endif
#ifdef UNKNOWN_IN_FUSE // has no such loop
  use(plain.fuse(i, jo, io).parallel(io));
#endif
#ifdef UNKNOWN_IN_REORDER // has no such loop
  use(plain.reorder(j, io, i));
#endif
#ifdef UNKNOWN_IN_TILE // has no such loop
  use(plain.tile(f, j, io, jo, ii, ji, 4, 4).unroll(ii));
#endif
#ifdef UNKNOWN_IN_PREFETCH // has no such loop
  use(plain.prefetch(A, io).parallel(i));
#endif
#ifdef CONSUMED_BY_SPLIT // has no such loop
  use(tiled.vectorize(j).unroll(ii).parallel(i));
#endif
#ifdef CONSUMED_BY_FUSE // has no such loop
  use(plain.fuse(i, j, f).parallel(i));
#endif
#ifdef SPLIT_INTO_EXISTING // would have the same name
  use(plain.split(i, io, j, 4).parallel(io));
#endif
#ifdef SPLIT_INTO_ONE_NAME // would have the same name
  use(plain.split(i, io, io, 4).parallel(io));
#endif
#ifdef TILE_INTO_ONE_NAME // would have the same name
  use(plain.tile(i, j, io, io, ii, ji, 4, 4));
#endif
#ifdef FUSE_INTO_EXISTING // would have the same name
  use(plain.fuse(i, j, k));
#endif
#ifdef REORDERED_TWICE // reorder names a loop twice
  use(plain.reorder(j, i, j).vectorize(j));
#endif
#ifdef FUSE_APART // fuse needs adjacent loops
  use(tiled.fuse(io, ii, f).parallel(f));
#endif
#ifdef FUSE_BACKWARDS // fuse needs adjacent loops
  use(plain.fuse(j, i, f).parallel(f));
#endif
#ifdef FUSE_APART_AFTER_REORDER // fuse needs adjacent loops
  use(plain.reorder(k, j).fuse(i, j, f));
#endif
#ifdef FUSE_SPATIAL_WITH_REDUCTION // a spatial loop cannot be fused with a reduction loop
  use(plain.fuse(j, k, f).vectorize(f));
#endif
#ifdef TWO_ANNOTATIONS // already has an annotation
  use(tiled.unroll(ji).vectorize(ji).parallel(io));
#endif
#ifdef ONE_ANNOTATION_TWICE // already has an annotation
  use(plain.parallel(i).reorder(j, i).parallel(i));
#endif
#ifdef SPLIT_ANNOTATED // cannot be split or fused
  use(plain.parallel(i).split(i, io, ii, 4).unroll(ii));
#endif
#ifdef FUSE_ANNOTATED // cannot be split or fused
  use(plain.vectorize(j).fuse(i, j, f));
#endif
#ifdef PARALLEL_REDUCTION // a reduction loop cannot be parallel
  use(plain.parallel(k).vectorize(j));
#endif
#ifdef PARALLEL_SPLIT_REDUCTION // a reduction loop cannot be parallel
  use(plain.split(k, io, ii, 4).parallel(io));
#endif
#ifdef COMPUTE_AT_UNKNOWN // the consumer's schedule has no such loop
  use(schedule(P, i, j).compute_at(plain, io).vectorize(j));
#endif
#ifdef COMPUTE_AT_CONSUMED // the consumer's schedule has no such loop
  use(schedule(P, i, j).compute_at(tiled, i));
#endif
#ifdef STORE_AT_UNKNOWN // the consumer's schedule has no such loop
  use(schedule(P, i, j).compute_at(tiled, jo).store_at(tiled, f));
#endif
#ifdef RFACTOR_SPATIAL // rfactor needs a reduction loop
  use(schedule(rfactor(plain, j).first, i, j, f, k).parallel(f));
#endif
#ifdef RFACTOR_UNKNOWN // has no such loop
  use(schedule(rfactor(plain, f).second, i, j, k));
#endif
#ifdef REJECTED_SCHEDULE_IN_FURTHER_USE // a reduction loop cannot be parallel
  const auto bad = plain.parallel(k).tile(i, f, io, jo, ii, ji, 2, 2).fuse(ii, io, f).prefetch(A, i).store_root();
  const auto [partial, total] = rfactor(bad, i);
  Schedules list{bad, schedule(P, i, j).compute_at(bad, jo).store_at(bad, io), schedule(partial, i, j, f)};
  list.push_back(bad.compute_inline());
  use(list);
#endif
#ifdef TENSORIZED_ANNOTATION // none of them may have an annotation
  use(plain.vectorize(j).tensorize(j, dot_product<std::uint8_t, std::int8_t>(8)).parallel(i));
#endif
#ifdef TENSORIZED_RANK // a spatial loop for each dimension
  use(plain.tensorize(i, dot_product<std::uint8_t, std::int8_t>(8)));
#endif
#ifdef TENSORIZED_LOOP_IN_USE // has no such loop
  use(plain.tensorize(j, dot_product<std::uint8_t, std::int8_t>(8)).unroll(k));
#endif
#ifdef DOT_PRODUCT_TYPES // two 8-bit integers
  use(plain.tensorize(k, dot_product<float, float>()));
#endif
#ifdef IMPLEMENTATION_PARAMETERS // takes the result's tile
  use(plain.tensorize(i, microkernel(P, A).body([](auto c) { return c(0, 0); })));
#endif
#ifdef IMPLEMENTATION_RESULT // returns the result's elements
  use(plain.tensorize(i, microkernel(P, A).body([](auto, auto) {})));
#endif
#ifdef BOUND_TWICE // already bound to this GPU index
  use(tiled.bind(ii, thread_x).bind(ji, thread_x).bind(io, block_x));
#endif
#ifdef REDUCTION_ON_BLOCKS // cannot be bound to blocks
  use(plain.bind(k, block_x).bind(j, thread_x));
#endif
#ifdef COOPERATIVE_AND_BOUND // cooperative deals out all the spatial loops
  use(plain.bind(j, thread_x).cooperative(4));
#endif
#ifdef BIND_FOR_CPU // bind and cooperative are for GPUs
  use(tiled.bind(io, block_x).bind(ii, thread_x));
#endif
#ifdef PARALLEL_FOR_GPU // parallel is for Cpu
  static_cast<void>(build(Cuda{}, args(A, C), plain.parallel(i)));
#endif
}
