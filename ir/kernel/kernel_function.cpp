#include "weft/ir/kernel/kernel_function.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/function_data.hpp"
#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/printer.hpp"

namespace weft {

using detail::concat;
using detail::quote;

namespace {

class RefusingJit final : public Jit {
 public:
  [[nodiscard]] std::shared_ptr<const Executable> load(const KernelFunction& function) const override {
    detail::fail("kernel ", quote(function.name()), " was created with 'no_jit', so it cannot be compiled; ",
                 "leave .jit out of its config");
  }
};

/// As in `f64[2D][3]`, or `f64[64, 64]` for a fixed shape.
std::string field_type_text(const Field& field, DType dtype) {
  const FieldOptions& options = field.options();
  std::string text = concat(dtype, '[');
  if (options.shape.empty()) text += concat(field.rank(), 'D');
  for (int axis = 0; axis < options.shape.size(); ++axis) text += concat(axis > 0 ? ", " : "", options.shape[axis]);
  text += ']';
  for (const std::int64_t count : options.components) text += concat('[', count, ']');
  return options.axes.empty() ? text : concat(text, " on axes ", options.axes);
}

}  // namespace

std::shared_ptr<const Jit> detail::refusing_jit() {
  static const auto jit = std::make_shared<const RefusingJit>();
  return jit;
}

KernelFunction detail::function_of(Body body, CreateKernelConfig config) {
  using Data = KernelFunction::Data;
  return KernelFunction(std::make_shared<Data>(std::vector<Assignment>{}, std::move(config), std::move(body)));
}

const CreateKernelConfig& KernelFunction::config() const { return data_->config; }
const std::vector<Assignment>& KernelFunction::assignments() const { return data_->assignments; }
const detail::Body& KernelFunction::body() const { return data_->body; }

std::vector<Parameter> KernelFunction::parameters() const {
  std::vector<Parameter> result;
  for (const detail::FieldUse& use : body().fields)
    result.push_back({use.field, use.field.name(), use.dtype, use.written});
  for (const detail::Input& input : body().inputs) {
    if (input.symbol) result.push_back({*input.symbol, input.symbol->name(), input.type});
  }
  return result;
}

std::vector<std::string> KernelFunction::required_headers() const {
  if (target() == Target::Hip) return {"<hip/hip_runtime.h>"};
  if (target() == Target::Cuda) return {"<cuda_runtime.h>"};
  const bool has_floats = std::ranges::any_of(body().nodes, is_float, &detail::Node::type);
  if (has_floats) return {"<math.h>", "<stdint.h>"};
  return {"<stdint.h>"};
}

std::vector<std::string> KernelFunction::constraints() const {
  const detail::Body& lowered = body();
  std::vector<std::string> result;
  std::string by_offset;
  for (const Footprint& footprint : footprints()) {
    const Field& field = footprint.field;
    std::vector<CellAccess> accesses = footprint.reads;
    accesses.insert(accesses.end(), footprint.may_write.begin(), footprint.may_write.end());
    result.push_back(concat(quote(field.name()), " is ", field_type_text(field, footprint.dtype)));
    const bool fixed =
        std::ranges::all_of(accesses, [](const CellAccess& element) { return element.offset.has_value(); });
    result.push_back(concat(quote(field.name()), " holds ",
                            fixed ? concat("the offsets ", reach_of(accesses, field.rank()), " of every cell")
                                  : "every index that does not depend on data"));
  }
  for (const detail::FieldUse& use : lowered.fields) {
    if (use.written) result.push_back(quote(use.field.name()) + " is writable and overlaps no other argument");
    if (use.by_offset) by_offset += (by_offset.empty() ? "" : ", ") + quote(use.field.name());
  }
  if (by_offset.find("', '") != std::string::npos)
    result.push_back(by_offset + " have one interior, unless a box is given");
  result.push_back(concat(config().index_dtype, " holds every coordinate and offset"));
  for (const detail::Requirement& requirement : lowered.requirements) {
    if (result.back() != requirement.description) result.push_back(requirement.description);
  }
  for (const int field : lowered.unproved_races) {
    result.push_back("no cell touches an element of " + quote(lowered.fields[field].field.name()) +
                     " that another writes");
  }
  return result;
}

TagSet KernelFunction::tags() const {
  TagSet result;
  const auto add = [&](const TagSet& tags) { result.insert(tags.begin(), tags.end()); };
  for (const auto& [node, tags] : body().tags) add(tags);
  for (const detail::Store& store : body().stores) add(store.tags);
  for (const detail::Reduction& reduction : body().reductions) add(reduction.tags);
  return result;
}

std::ostream& operator<<(std::ostream& out, const KernelFunction& function) {
  out << "kernel " << detail::printed_name(function.name()) << " for " << function.target() << '\n';
  for (const Parameter& parameter : function.parameters()) {
    const auto* field = std::get_if<Field>(&parameter.handle);
    out << (field != nullptr ? "  field " : "  symbol ") << detail::printed_name(parameter.name) << ": "
        << (field != nullptr ? field_type_text(*field, parameter.dtype) : concat(parameter.dtype))
        << (parameter.written ? ", written\n" : "\n");
  }
  return out << function.body();
}

}  // namespace weft
