// Lets heat spread through a box for 1,000 steps, on every device that is here. The temperatures stay on the device,
// and the host waits only once.
#include <weft/weft.hpp>

#include <cmath>
#include <cstdio>
#include <numbers>

using namespace weft;

int main() {
  const Dim depth{"depth"}, height{"height"}, width{"width"};
  const auto now = placeholder<float>({depth, height, width}, "now");
  const auto rate = param<float>("rate");
  const auto box = constant_exterior(now, 0.f); // the walls stay cold
  const auto next = compute(
      now.shape(),
      [&](auto z, auto y, auto x) {
        const auto neighbours = box(z - 1, y, x) + box(z + 1, y, x) + box(z, y - 1, x) + box(z, y + 1, x) +
                                box(z, y, x - 1) + box(z, y, x + 1);
        return now(z, y, x) + rate * (neighbours - 6 * now(z, y, x));
      },
      "next");

  // Half a sine wave along each axis keeps its shape, and shrinks by a known factor in each step.
  constexpr int side = 15, middle = side / 2, steps = 1000;
  constexpr float diffusion = 0.01f;
  constexpr double angle = std::numbers::pi / (side + 1);
  const double expected = std::pow(1 - diffusion * 6 * (1 - std::cos(angle)), steps);
  const auto wave = [](int position) { return static_cast<float>(std::sin(angle * (position + 1))); };
  Array<float, 3> start({side, side, side});
  for (int z = 0; z < side; ++z)
    for (int y = 0; y < side; ++y)
      for (int x = 0; x < side; ++x) start(z, y, x) = wave(z) * wave(y) * wave(x);

  for (const Target& target : devices()) {
    const auto diffuse = build(target, args(now, rate, next));
    DeviceArray<float, 3> before(target, start.shape()), after(target, start.shape());
    before.upload(start);

    Stream stream(target);
    const Event began = stream.record();
    for (int step = 0; step < steps; ++step) {
      diffuse.launch(stream, before, diffusion, after);
      swap(before, after);
    }
    const Event ended = stream.record();
    stream.wait();

    const float centre = before.download()(middle, middle, middle);
    std::printf("%s: the centre cooled from 1 to %.5f, and should be %.5f; that took %.1f ms\n", target.name().c_str(),
                centre, expected, 1e3 * ended.seconds_since(began));
    if (!(std::abs(centre - expected) < 1e-4)) return 1;
  }
  return 0;
}
