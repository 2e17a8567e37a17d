#include "weft/ir/call/call_checks.hpp"

#include "weft/ir/call/check_builder.hpp"
#include "weft/ir/kernel/function_data.hpp"

namespace weft::detail {

std::optional<Fact> fact_of(const Input& input) {
  switch (input.kind) {
    case Input::Kind::frame_lower: return Fact{Fact::Kind::box_lower, 0, input.axis};
    case Input::Kind::frame_upper: return Fact{Fact::Kind::box_upper, 0, input.axis};
    case Input::Kind::array_lower: return Fact{Fact::Kind::lower, input.field, input.axis};
    case Input::Kind::array_upper: return Fact{Fact::Kind::upper, input.field, input.axis};
    default: return std::nullopt;
  }
}

CallChecks::CallChecks(Body kernel, const CreateKernelConfig& config) : body(std::move(kernel)) {
  CheckBuilder builder(body, config);
  arrays = builder.stage(describe_arrays);
  interior = builder.stage(describe_interior);
  frame = builder.stage(describe_frame);
  cells = builder.stage(describe_cells);
  domain = builder.stage(describe_domain);
  elements = builder.stage(describe_elements_used);
}

const CallChecks& call_checks(const KernelFunction& function) {
  const auto& data = *function.data_;
  std::call_once(data.once, [&] { data.call_checks = std::make_shared<const CallChecks>(data.body, data.config); });
  return *data.call_checks;
}

}  // namespace weft::detail
