#pragma once

#include <array>
#include <vector>

#include "weft/targets/cpu/llvm/operations.hpp"
#include "weft/targets/cpu/variant.hpp"

namespace weft::detail {

/// How often a value is computed: once for each call, for each row of the outer loops, or for each vector of cells.
enum class Level : std::uint8_t { call, row, cell };

/// Where the emission of one function stands. The parts of the emitter share it.
struct Emission {
  const Body& body;
  const Variant& variant;
  bool hoist;
  IrBuilder& builder;
  Operations operations;

  std::vector<llvm::Value*> values = std::vector<llvm::Value*>(body.nodes.size());  ///< scalars unless `is_vector`
  std::array<llvm::Value*, limits::axes> coordinates{};                             ///< of the first lane
  llvm::Value* mask = nullptr;                                                      ///< null while all lanes are cells
  std::array<llvm::Instruction*, 2> ends{};  ///< of the call's and the row's own code, once that is emitted

  [[nodiscard]] bool is_vector(Varies varies) const {
    return variant.lanes > 1 && (varies & with_axis(variant.lane_axis)) != 0;
  }

  [[nodiscard]] Level level_of(Varies varies) const {
    Varies inner = with_written | with_any_bound_index;
    for (const int axis : {variant.lane_axis, variant.march_axis}) inner |= axis == no_axis ? 0 : with_axis(axis);
    if (!hoist || (varies & inner) != 0) return Level::cell;
    return varies == 0 ? Level::call : Level::row;
  }

  /// Whether the code of that level is complete, so that more can be added at its end.
  [[nodiscard]] bool can_hoist_to(Level level) const {
    return hoist && level != Level::cell && ends[static_cast<int>(level)] != nullptr;
  }

  /// The value that `emit` makes, at the end of the level's code and only once if that is possible, or else here.
  template <class Emit>
  llvm::Value* hoisted(Level level, llvm::Value*& cached, const Emit& emit) {
    if (!can_hoist_to(level)) return emit();
    if (cached == nullptr) {
      const IrBuilder::InsertPointGuard guard(builder);
      builder.SetInsertPoint(ends[static_cast<int>(level)]);
      cached = emit();
    }
    return cached;
  }

  llvm::Value* splat(llvm::Value* value) {
    return variant.lanes == 1 || value->getType()->isVectorTy() ? value
                                                                : builder.CreateVectorSplat(variant.lanes, value);
  }

  /// The constants 0, step, 2 * step, ... in the lanes.
  [[nodiscard]] llvm::Constant* lane_numbers(llvm::Type* type, std::int64_t step = 1) const {
    llvm::SmallVector<llvm::Constant*> numbers;
    for (std::uint64_t lane = 0; lane < static_cast<std::uint64_t>(variant.lanes); ++lane)
      numbers.push_back(llvm::ConstantInt::get(type, lane * step));
    return llvm::ConstantVector::get(numbers);
  }
};

}  // namespace weft::detail
