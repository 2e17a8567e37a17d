// A chain of kernels as the flow of values that one GPU kernel follows. Each store makes a new value of its array:
// what it computes within its box, and the value before it elsewhere. So walls and slabs are stages like any other.
//
//   h() += e(1) - e()          on [0:n]           h1 = h0 + e0(1) - e0()     in [0:n], and else h0
//   h() *= damping             on [0:8]           h2 = h1 * damping          in [0:8], and else h1
//   e() += h() - h(-1)         on [0:n]           e1 = e0 + h2() - h2(-1)    in [0:n], and else e0
//
// Only h2 and e1 are stored. Tiles overlap and do not wait for each other, so those two go to spare memory.
//
// Several steps are written out one after the other, and another step must follow them: what that overwrites unread is
// not stored, and no reduction is computed. An array goes by the field that has it at the start. The host computes the
// scalars ahead. A rank stores its own elements alone.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/plan/chain_links.hpp"
#include "weft/plan/plan.hpp"
#include "weft/plan/refusal.hpp"

namespace weft::detail {

/// All boxes are in positions. A stage runs at the position of the element that it stores.
struct Pipeline {
  static constexpr int none = -1;

  struct Value {
    Variable variable;
    int stage = none;     ///< none for what the array holds at the start
    int previous = none;  ///< what it is where its stage does not run, if it is needed there
    BoxSet needed{};
    BoxSet stored{};
    BoxSet checked{};  ///< where its stage checks indices, which the tile that has the position reports

    [[nodiscard]] bool is_loaded() const { return stage == none; }
  };

  struct Read {
    NodeId load = no_node;
    int value = none;
    Index offset{};
  };

  struct Write {
    int value = none;
    NodeId result = no_node;  ///< no_node if it is needed only where the stage does not run
  };

  /// The stores of a kernel that have one offset. A stage without a kernel only hands values on.
  struct Stage {
    const KernelTask* kernel = nullptr;
    int step = 0;
    Index shift{};  ///< from a cell to its position
    std::vector<Box> boxes{};
    std::vector<Read> reads{};  ///< the other loads are of fields that the chain leaves as they are
    std::vector<Write> writes{};

    [[nodiscard]] std::vector<NodeId> results() const;
  };

  Index axes{};  ///< from the fastest in memory. Tiles walk along the last.
  Box domain{};  ///< around all that is stored or checked
  std::vector<Value> values{};
  std::vector<Stage> stages{};
  std::map<int, Index> anchors{};  ///< by written array: the element at position 0, which a slab has elsewhere
  std::set<int> doubled{};         ///< the arrays that one tile would overwrite while another still reads them

  std::vector<PeriodicAxis> periods{};      ///< cells beyond them have the coordinates of their owners
  std::set<std::pair<int, int>> wrapped{};  ///< the arrays and axes whose elements there are loaded from their owners

  [[nodiscard]] Index anchor_of(int array) const;

  /// Whether it runs in most positions, unlike a wall or a slab.
  [[nodiscard]] bool is_whole(const Stage& stage) const;
};

/// Whether each step of a pipeline takes the symbol as a parameter of its own.
bool differs_by_step(const Symbol& symbol, const Block& step);

/// Why the task cannot be a part of any pipeline, if it cannot. With `repeats`, that is one of several steps.
std::optional<Refusal> refusal_by_pipelines(const Task& task, bool repeats = false);

/// The task must outlive the result.
OrRefusal<Pipeline> pipeline_of(const Plan& plan, const TiledTask& tiled);

}  // namespace weft::detail
