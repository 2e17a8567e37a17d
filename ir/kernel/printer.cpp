#include "weft/ir/kernel/printer.hpp"

#include <algorithm>
#include <functional>
#include <iomanip>
#include <set>
#include <sstream>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft::detail {
namespace {

using NodeText = std::function<std::string(NodeId)>;

std::string subscript_text(const Subscript& subscript, const NodeText& text_of) {
  std::string text;
  const auto add = [&](const std::string& term) { text += (text.empty() ? "" : " + ") + term; };
  for (int axis = 0; axis < limits::axes; ++axis) {
    const std::int64_t scale = subscript.scale[axis];
    if (scale != 0) add(concat(scale == 1 ? "" : concat(scale, " * "), "coord(", axis, ")"));
  }
  if (subscript.dynamic != no_node) add(text_of(subscript.dynamic));
  if (text.empty()) return concat(subscript.offset);
  return subscript.offset == 0 ? text : concat(text, subscript.offset < 0 ? " - " : " + ", std::abs(subscript.offset));
}

std::string place_text(const Body& body, const Place& place, const NodeText& text_of) {
  const Field& field = body.fields[place.field].field;
  std::string text = printed_name(field.name());
  if (const std::optional<Index> offset = fixed_offset(body, place)) {
    text += *offset == Index::filled(offset->size(), 0) ? "()" : concat(*offset);
  } else {
    for (int axis = 0; axis < field.rank(); ++axis) {
      text += (axis == 0 ? ".at(" : ", ") + subscript_text(place.subscripts[axis], text_of);
    }
    text += ")";
  }
  for (const Subscript& component : std::span(place.subscripts).subspan(field.rank())) {
    text += "[" + subscript_text(component, text_of) + "]";
  }
  return text;
}

/// Writes expressions inline, and gives a line of its own to what is shared, tagged or long.
class BodyPrinter {
 public:
  BodyPrinter(std::ostream& out, const Body& body)
      : out_(out), body_(body), texts_(body.nodes.size()), uses_(body.nodes.size()) {
    for (const FieldUse& use : body.fields) taken_.insert(use.field.name());
    for (const Input& input : body.inputs) {
      if (input.symbol) taken_.insert(input.symbol->name());
    }
  }

  void print() {
    const std::vector<NodeId> effects = effect_roots(body_);
    std::vector<NodeId> roots = effects;
    for (const AxisRange& range : body_.ranges) roots.insert(roots.end(), {range.start, range.stop});
    for (const NodeId root : roots) ++uses_[root];
    for (const NodeId id : reachable(body_, roots)) for_each_input(body_, id, [&](NodeId input) { ++uses_[input]; });

    for (int axis = body_.rank - 1; axis >= 0; --axis) print_loop(axis);
    define_all(evaluation_order(body_, effects));
    for (const Store& store : body_.stores) {
      line() << (store.condition == no_node ? "" : "when " + text(store.condition) + ": ")
             << place_of(body_.places[store.place]) << (store.atomic_add ? " += atomic " : " = ")
             << (store.combine ? concat(name_of(*store.combine), " over cells of ") : "") << text(store.value)
             << tag_comment(store.tags) << '\n';
    }
    for (const Reduction& reduction : body_.reductions) {
      line() << printed_name(reduction.symbol->name()) << " = " << name_of(reduction.combine) << " over cells of "
             << text(reduction.value) << tag_comment(reduction.tags) << '\n';
    }
    std::set<std::string> checks;
    for (const Complaint& complaint : body_.complaints) {
      if (checks.insert(complaint.what).second) line() << "check whether " << complaint.what << '\n';
    }
  }

  /// A place on one line, without the clamps and widenings that lowering adds, and with `...` for what is long.
  std::string as_written(const Place& place) {
    std::vector<NodeId> roots;
    for_each_input(place, [&](NodeId id) { roots.push_back(id); });
    for (const NodeId id : reachable(body_, roots)) {
      const Node& node = body_[id];
      if (is_added_by_lowering(node)) {
        texts_[id] = texts_[node.operands[0]];
      } else if (node.op != Op::reduce && node.op != Op::bound_index) {
        texts_[id] = render(node);
      }
      if (texts_[id].text.empty() || texts_[id].text.size() > longest_inline) texts_[id] = {"..."};
    }
    return place_of(place);
  }

 private:
  static constexpr int atom = 100;
  static constexpr std::size_t longest_inline = 100;

  struct Text {
    std::string text{};
    int precedence = atom;
  };

  [[nodiscard]] bool is_added_by_lowering(const Node& node) const {
    if (node.op == Op::cast) return node.type == i64 && is_integer(body_[node.operands[0]].type);
    if (node.op == Op::mul) return node.payload != 0;
    if (node.op != Op::min && node.op != Op::max) return false;
    if (node.payload != 0) return true;
    const Node& limit = body_[node.operands[1]];
    const Node& bound = limit.op == Op::sub ? body_[limit.operands[0]] : limit;
    return bound.op == Op::input && !body_.inputs[bound.payload].symbol;
  }

  std::ostream& line() { return out_ << std::string(2 * depth_, ' '); }

  [[nodiscard]] std::string text(NodeId id, int precedence = 0) const {
    return texts_[id].precedence < precedence ? "(" + texts_[id].text + ")" : texts_[id].text;
  }

  [[nodiscard]] std::string place_of(const Place& place) const {
    return place_text(body_, place, [&](NodeId id) { return text(id, info(Op::add).precedence); });
  }

  std::string fresh_name(char prefix) {
    std::string name;
    while (name.empty() || taken_.contains(name)) name = concat(prefix, next_name_++);
    return name;
  }

  void print_loop(int axis) {
    const AxisRange& range = body_.ranges[axis];
    define_all(evaluation_order(body_, std::array{range.start, range.stop}));
    line() << "for coord(" << axis << ") in " << text(range.start, atom) << ':' << text(range.stop, atom);
    if (range.step != 1) out_ << ':' << range.step;
    if (body_.is_ordered(axis) && !body_.reduces_into_field) out_ << (body_.backward ? ", backward" : ", in order");
    if (body_.index_list) out_ << ", the rows of " << printed_name(body_.fields[*body_.index_list].field.name());
    out_ << '\n';
    ++depth_;
  }

  void define_all(std::span<const NodeId> order) {
    for (const NodeId id : order) {
      if (texts_[id].text.empty()) define(id);
    }
  }

  void define(NodeId id) {
    const Node& node = body_[id];
    if (node.op == Op::reduce) {
      define_loop(id);
      return;
    }
    texts_[id] = render(node);
    const auto tags = body_.tags.find(id);
    const bool shared = uses_[id] > 1 && node.operands[0] != no_node;
    if (!shared && tags == body_.tags.end() && texts_[id].text.size() <= longest_inline) return;
    const std::string name = fresh_name('t');
    line() << name << ": " << node.type << " = " << text(id)
           << (tags == body_.tags.end() ? "" : tag_comment(tags->second)) << '\n';
    texts_[id] = {name};
  }

  void define_loop(NodeId id) {
    const Node& node = body_[id];
    const auto [index, value, unused] = node.operands;
    const auto tags = body_.tags.find(id);
    texts_[id] = {fresh_name('t')};
    texts_[index] = {fresh_name('k')};
    line() << text(id) << ": " << node.type << " = " << name_of(static_cast<Combine>(node.payload)) << " over "
           << text(index) << " in " << text(body_[index].operands[0], atom) << ':'
           << text(body_[index].operands[1], atom) << " of"
           << (tags == body_.tags.end() ? "" : tag_comment(tags->second)) << '\n';
    ++depth_;
    for (const NodeId inner : loop_body(body_, id)) define(inner);
    line() << text(value) << '\n';
    --depth_;
  }

  [[nodiscard]] std::string input_text(const Input& input) const {
    switch (input.kind) {
      case Input::Kind::frame_lower: return concat("lower(", input.axis, ")");
      case Input::Kind::frame_upper: return concat("upper(", input.axis, ")");
      default:
        if (input.symbol) return printed_name(input.symbol->name());
        return concat(printed_name(body_.fields[input.field].field.name()),
                      input.kind == Input::Kind::array_lower ? ".lower(" : ".upper(", input.axis, ")");
    }
  }

  [[nodiscard]] Text render(const Node& node) const {
    const auto [a, b, c] = node.operands;
    const OpInfo& about = info(node.op);
    switch (node.op) {
      case Op::constant: return {concat(node.constant())};
      case Op::input: return {input_text(body_.inputs[node.payload])};
      case Op::coord: return {concat("coord(", node.payload, ")")};
      case Op::load: return {place_of(body_.places[node.payload])};
      case Op::lookup: return {concat(printed_name(body_.tables[node.payload].name), "[", text(a), "]")};
      case Op::cast: return {concat("cast(", node.type, ", ", text(a), ")")};
      default: break;
    }
    const int precedence = about.precedence;
    if (precedence == 0) {
      return {concat(about.spelling, "(", text(a), b == no_node ? "" : ", " + text(b),
                     c == no_node ? "" : ", " + text(c), ")")};
    }
    if (b == no_node) return {concat(about.spelling, text(a, atom)), precedence};
    return {concat(text(a, precedence), ' ', about.spelling, ' ', text(b, precedence + 1)), precedence};
  }

  std::ostream& out_;
  const Body& body_;
  std::vector<Text> texts_;
  std::vector<int> uses_;
  std::set<std::string> taken_;
  std::size_t depth_ = 1;
  int next_name_ = 0;
};

}  // namespace

std::string describe(const Body& body, const Place& place) {
  std::ostringstream unused;
  return BodyPrinter(unused, body).as_written(place);
}

std::string printed_name(const std::string& name) {
  const auto is_word = [](unsigned char c) { return c >= 0x80 || c == '_' || std::isalnum(c) != 0; };
  if (!name.empty() && std::ranges::all_of(name, is_word) && (name[0] < '0' || name[0] > '9')) return name;
  std::string text = concat(std::quoted(name));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, '?');
  return text;
}

std::string tag_comment(const TagSet& tags, std::string_view opening) {
  std::string text;
  for (const Tag& tag : tags) {
    text += concat(text.empty() ? opening : ", ", printed_name(tag.kind), '=', printed_name(tag.value));
  }
  return text;
}

std::ostream& operator<<(std::ostream& out, const Body& body) {
  BodyPrinter(out, body).print();
  return out;
}

}  // namespace weft::detail
