// The small Programs behind Simulation::fill, sum, min and max.
#pragma once

#include "weft/ir/formula/combine.hpp"
#include "weft/plan/plan.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail {

Program fill_program(const Plan& plan, const FieldPart& target, const Expr& value, Region region, ProgramConfig config);

Program reduction_program(const Plan& plan, Combine combine, const Symbol& result, const Expr& value,
                          ProgramConfig config);

/// Equal for Programs that are known to do the same, although they were built apart. It keeps what it names alive.
class ProgramKey {
 public:
  explicit ProgramKey(const Program& program);
  friend bool operator==(const ProgramKey& a, const ProgramKey& b) { return a.words_ == b.words_; }

 private:
  void add(const Program& program);
  bool add_plain_stage(const Stage& stage);
  void add(const Expr& expr);
  void add(const Index& index);
  void add_identity(const void* identity);

  Program program_;
  std::vector<std::uint64_t> words_;
};

}  // namespace weft::detail
