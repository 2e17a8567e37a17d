#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/weft/execute/job.hpp"

namespace weft::tool {

class ProgramJob final : public Job {
 public:
  /// With an `earlier` job of another text, it goes on from that one's step, fields and results, by their names.
  ProgramJob(const Subject& subject, const Request& request, Purpose purpose, ProgramJob* earlier = nullptr);

  /// Gives the living Simulation what the request names.
  void assign(const Request& request);

  /// Its --until and --check-finite.
  [[nodiscard]] RunOptions run_options(const Request& request) const;

  /// Throws if traces or a history would be full before the last of so many steps.
  void check_room_for(std::int64_t steps) const;

  void start() override;
  void wait() override { simulation_->synchronize(); }
  [[nodiscard]] std::vector<std::pair<Field, bool>> fields() const override;
  [[nodiscard]] Array array(const Field& field) override { return simulation_->array(field); }
  [[nodiscard]] std::vector<std::pair<std::string, Scalar>> results() const override;
  [[nodiscard]] double cells() const override { return static_cast<double>(grid_cells(simulation_->plan())); }
  [[nodiscard]] Simulation* simulation() override { return &*simulation_; }

  /// Gives the text's values to the symbols of the formula that have none yet.
  void complete_symbols(const Expr& formula);

 private:
  [[nodiscard]] const detail::FieldPlan& plan_of(const Field& field) const;
  [[nodiscard]] bool is_written(const Field& field) const;
  [[nodiscard]] bool is_assigned(const Symbol& symbol) const;
  [[nodiscard]] bool holds_state(const Field& field, const Inputs& inputs) const;
  [[nodiscard]] std::optional<Array> array_named(const std::string& name);
  [[nodiscard]] Lists lists_for(const Inputs& inputs, ProgramJob* earlier) const;
  void check_used(const Request& request, const Inputs& inputs) const;

  void set_symbols(const Inputs& inputs, bool may_lack_values);
  void set_condition_symbols(const Request& request, const Inputs& inputs);
  void set_points(const Inputs& inputs, bool only_given);
  void set_field(const Field& field, const Inputs& inputs);
  void set_given_fields(const Inputs& inputs, bool only_constants);
  void clear_fields(const Inputs& inputs);
  void check_points(const Inputs& inputs) const;
  void check_missing_fields(const Inputs& inputs, ProgramJob* earlier) const;
  void restart(const Request& request, const Inputs& inputs);
  void go_on_from(ProgramJob& earlier);

  const Subject& subject_;
  Purpose purpose_;
  OffloadPlan uses_;
  std::optional<Simulation> simulation_;
};

}  // namespace weft::tool
