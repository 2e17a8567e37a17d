// The C++ side of same_bits.py.
#include <cstdint>
#include <fstream>
#include <vector>
#include <weft/text.hpp>
#include <weft/weft.hpp>

using namespace weft;

int main() {
  const Script script = load_script("same_bits.weft");
  std::vector<double> start(12 * 9);
  std::ifstream("start.bin").read(reinterpret_cast<char*>(start.data()), std::ssize(start) * 8);
  const std::vector<std::int32_t> cells{3, 4, 0, 8, 11, 1};
  const std::vector<float> gain{0.5, -0.25, 2};

  Simulation sim(*script.program, Grid({12, 9}, {.spacing = {0.1, 0.125}}),
                 {.arrays = {{script.field("cells"), View(cells.data(), {3}, {.order = Order::C, .components = {2}})},
                             {script.field("gain"), View(gain)}}});
  sim.array(script.field("p")).copy_from(View(start.data(), {12, 9}, {.order = Order::Fortran}));
  sim.set(script.points("phones"), {{0.33, 0.7}, {1.05, 0.41}});
  sim.set(script.symbol("t"), 0.0);
  sim.set(script.symbol("dt"), 0.03);
  sim.set(script.symbol("pitch"), 40);
  sim.run(7);

  std::ofstream end("end.bin");
  for (const char* name : {"p", "vy", "traces", "history", "movie"}) {
    const Array array = sim.array(script.field(name));
    std::vector<double> values(array.shape().product());
    array.copy_to(View(values.data(), array.shape(), {.order = Order::Fortran}));
    end.write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * 8);
  }
  const auto energy = sim.get<double>(script.symbol("energy"));
  end.write(reinterpret_cast<const char*>(&energy), 8);
}
