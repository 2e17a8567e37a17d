#include "tools/bench/applications/application.hpp"

#include <optional>

#include "tools/bench/harness/arrays.hpp"
#include "weft/runtime/memory/copy.hpp"
#include "weft/sim/engine/shared_fields.hpp"

namespace weft::bench::applications {

template <typename T>
void start_on_ranks(const Application<T>& application, Simulation& sim) {
  using namespace detail;
  if (application.prepare) application.prepare(sim);
  on_all_ranks(sim, "start_on_ranks", application.name, [&](Peers& peers) {
    Problem<T> problem;
    if (peers.is_first()) problem = application.make_problem(application.shape, application.steps);
    for (const Field& field : sim.fields()) {
      const auto found = problem.arrays.find(field.name());
      const std::optional<View> source =
          found == problem.arrays.end() ? std::nullopt : std::optional(view_of(found->second));
      const Box elements = peers.gather(source ? source->buffer().box : Box{{0}, {0}}).front();
      if (elements.empty()) continue;
      const SharedArray shared = shared_array(sim, field);
      // The ghosts that the problem gives are fixed.
      if (elements != shared.elements(shared.whole)) sim.fill(field, 0, Region::Ghosts);
      const StreamLayout stream(dtype_of<T>, field.rank(), field.options().components.size(), StreamOrder::planar);
      stream_in(peers, shared, elements, StreamOrder::planar, [&](const Box& block, std::span<char> bytes) {
        copy_elements(stream.packed(bytes.data(), block), part_of(*source, block));
      });
    }
  });
}

template void start_on_ranks(const Application<float>&, Simulation&);
template void start_on_ranks(const Application<double>&, Simulation&);

}  // namespace weft::bench::applications
