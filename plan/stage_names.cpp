#include "weft/plan/stage_names.hpp"

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/accesses.hpp"

namespace weft::detail {

void name_stages(Plan& plan) {
  int number = 0;
  for_each_task<KernelTask>(plan.reference, [&](KernelTask& task) {
    task.name = kernel_name(plan, task);
    task.stages = {number++};
  });
}

std::string kernel_name(const Plan& plan, const KernelTask& task) {
  if (!task.name.empty()) return task.name;
  if (task.halo) return "ghosts_" + plan.fields[task.halo->field].field.name();
  const Body& body = task.function.body();
  const bool is_source = task.role == Role::stage && body.index_list && !has_users_list(plan, task);
  if (task.role == Role::stage && !is_source && task.function.name() != "stage") return task.function.name();
  std::string name;
  const auto add = [&](const std::string& part) { name += (name.empty() ? "" : "+") + part; };
  for (const FieldUse& use : body.fields) {
    if (use.written) add(use.field.name());
  }
  for (const Reduction& reduction : body.reductions) {
    if (reduction.symbol && !is_own_symbol(*reduction.symbol)) add(reduction.symbol->name());
  }
  if (name.empty()) return "scalar";
  return is_source ? "source_" + name : name;
}

}  // namespace weft::detail
