#pragma once

#include "portable/pasted/pasted.hpp"

WEFT_PASTED(on_gpu,
// The automatic schedule for a GPU. Give build the result of calling it with "", "gr\303\266\303\237e\\".
const auto kernel_schedule = [](const auto& t_stage, const auto& gr_e_stage) {
  auto [k0, k0o, k0i, part, turn, k0oo, k0oi, i0, k1, k1o, k1i, k1oo, k1oi, i1, i0o, i0i, i0io, i0ii, i1o, i1i, fused1,
      i0oo, i0oi, i1oo, i1oi] = weft::axes<"k0", "k0o", "k0i", "part", "turn", "k0oo", "k0oi", "i0", "k1", "k1o", "k1i",
      "k1oo", "k1oi", "i1", "i0o", "i0i", "i0io", "i0ii", "i1o", "i1i", "fused1", "i0oo", "i0oi", "i1oo", "i1oi">();
  auto gr_e_loops = weft::schedule(gr_e_stage, k0).split(k0, k0o, k0i, 4096).split(k0o, part, turn, weft::parts(1024));
  auto [gr_e_partial_stage, gr_e_total_stage] = weft::rfactor(gr_e_loops, part);
  auto sum_stage = weft::stage<float, 2>(t_stage, "#2/sum");
  auto [sum_acc_stage, sum_out_stage] = weft::cache_write(sum_stage);
  auto int_stage = weft::stage<float, 2>(sum_stage, "int");
  auto int_shared_stage = weft::cache_read(int_stage, weft::Scope::shared, sum_acc_stage);
  auto int_2_stage = weft::stage<float, 2>(t_stage, "#2/2x/int");
  auto int_shared_2_stage = weft::cache_read(int_2_stage, weft::Scope::shared, sum_acc_stage);
  auto gr_e_total_loops = weft::schedule(gr_e_total_stage, k0).split(k0, k0o, k0i, 4).split(k0o, k0oo, k0oi, 256)
      .bind(k0oi, weft::thread_x).vectorize(k0i);
  auto gr_e_partial_loops = weft::schedule(gr_e_partial_stage, i0, k0, k1).split(k1, k1o, k1i, 4)
      .split(k1o, k1oo, k1oi, 256).bind(i0, weft::block_x).bind(k1oi, weft::thread_x).vectorize(k1i);
  auto t_loops = weft::schedule(t_stage, i0, i1).split(i0, i0o, i0i, 32).split(i0i, i0io, i0ii, 4)
      .split(i1, i1o, i1i, 32).reorder(i1o, i0io, i0ii).fuse(i0o, i1o, fused1).reorder(i1i, i0ii)
      .bind(fused1, weft::block_x).bind(i0io, weft::thread_y).bind(i1i, weft::thread_x);
  auto errno_stage = weft::stage<float, 2>(t_stage, "#1");
  auto errno_loops = weft::schedule(errno_stage, i0, i1).cooperative(1).compute_at(t_loops, fused1);
  auto errno_2_stage = weft::stage<float, 2>(t_stage, "#2");
  auto errno_2_loops = weft::schedule(errno_2_stage, i0, i1).compute_inline();
  auto sum_out_loops = weft::schedule(sum_out_stage, i0, i1).split(i0, i0o, i0i, 4).split(i0o, i0oo, i0oi, 16)
      .split(i1, i1o, i1i, 4).split(i1o, i1oo, i1oi, 16).reorder(i1oo, i0oi, i1oi, i0i).bind(i0oo, weft::block_y)
      .bind(i1oo, weft::block_x).bind(i0oi, weft::thread_y).bind(i1oi, weft::thread_x);
  auto sum_acc_loops = weft::schedule(sum_acc_stage, i0, i1, k0).split(k0, k0o, k0i, 16).reorder(k0o, k0i, i0, i1)
      .compute_at(sum_out_loops, i1oi);
  auto int_shared_loops = weft::schedule(int_shared_2_stage, i0, i1).cooperative(4).compute_at(sum_acc_loops, k0o);
  auto int_shared_2_loops = weft::schedule(int_shared_stage, i0, i1).cooperative(4).compute_at(sum_acc_loops, k0o)
      .pad(4);
  auto t2x_stage = weft::stage<float, 2>(errno_2_stage, "2x");
  auto t2x_loops = weft::schedule(t2x_stage, i0, i1).compute_inline();
  return weft::Schedules{gr_e_total_loops, gr_e_partial_loops, t_loops, errno_loops, errno_2_loops, sum_out_loops,
      sum_acc_loops, int_shared_loops, int_shared_2_loops, t2x_loops};
};
)
