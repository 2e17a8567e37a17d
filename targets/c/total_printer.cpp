#include "weft/targets/c/total_printer.hpp"

#include <algorithm>
#include <array>

namespace weft::detail {
namespace {

// The text below spells these out. It indexes the bins by constants alone, which keeps them in a GPU's registers.
static_assert(BinnedSum::bins == 3 && BinnedSum::bin_bits == 40 && BinnedSum::most_uncarried_terms == 4194304);
static_assert(BinnedSum::scale_exponent == 2037 && BinnedSum::unit_exponent == -60 &&
              BinnedSum::unshifted_exponent == 28 && BinnedSum::scaled_limit == 576460752303423488.0);
static_assert(BinnedSum::rounders == std::array{0.005859375, 6442450944.0, 7083549724304467820544.0});

struct BinsFunction {
  std::string_view name;
  std::string_view result;
  std::string_view parameters;
  std::string_view body;
};

constexpr auto bins_functions = std::to_array<BinsFunction>({
    {"weft_empty_bins", c_bins_type, "void", "const weft_bins a = {{0, 0, 0}, {0, 0, 0}, 0, 0, 0};\nreturn a;"},
    {"weft_carry_bins", "void", "weft_bins* a", R"(a->high[0] += a->low[0] >> 40, a->low[0] &= 0xffffffffffll;
a->high[1] += a->low[1] >> 40, a->low[1] &= 0xffffffffffll;
a->high[2] += a->low[2] >> 40, a->low[2] &= 0xffffffffffll;
a->uncarried = 0;)"},
    {"weft_drop_bins", "void", "i64* a, i32 rise", R"(const i64 lowest = a[0], middle = a[1], highest = a[2];
a[0] = rise == 0 ? lowest : rise == 40 ? middle : rise == 80 ? highest : 0;
a[1] = rise == 0 ? middle : rise == 40 ? highest : 0;
a[2] = rise == 0 ? highest : 0;)"},
    {"weft_raise_bins", "void", "weft_bins* a, i32 shift", R"(const i32 rise = shift > a->shift ? shift - a->shift : 0;
weft_drop_bins(a->low, rise);
weft_drop_bins(a->high, rise);
a->shift += rise;)"},
    {"weft_add_to_bins", "void", "weft_bins* a, f64 term",
     R"(f64 rest = term * weft_from_bits_f64((u64)(2037 - a->shift) << 52);
if (!(fabs(rest) < 576460752303423488.0) || a->uncarried == 4194304) {
  const i32 exponent = (i32)(weft_bits_f64(term) >> 52) & 0x7ff;
  if (exponent == 0x7ff) a->infinities |= (term < 0 ? 0 : 1) | (term > 0 ? 0 : 2);
  weft_carry_bins(a);
  weft_raise_bins(a, exponent == 0x7ff ? 0 : (exponent - 28) / 40 * 40);
  rest = exponent == 0x7ff ? 0 : term * weft_from_bits_f64((u64)(2037 - a->shift) << 52);
}
const f64 highest = rest + 7083549724304467820544.0;
rest -= highest - 7083549724304467820544.0;
const f64 middle = rest + 6442450944.0;
rest -= middle - 6442450944.0;
a->low[2] += (i64)(weft_bits_f64(highest) - weft_bits_f64(7083549724304467820544.0));
a->low[1] += (i64)(weft_bits_f64(middle) - weft_bits_f64(6442450944.0));
a->low[0] += (i64)(weft_bits_f64(rest + 0.005859375) - weft_bits_f64(0.005859375));
++a->uncarried;)"},
    {"weft_join_bins", "void", "weft_bins* a, weft_bins b", R"(weft_raise_bins(a, b.shift);
weft_raise_bins(&b, a->shift);
a->low[0] += b.low[0], a->low[1] += b.low[1], a->low[2] += b.low[2];
a->high[0] += b.high[0], a->high[1] += b.high[1], a->high[2] += b.high[2];
a->infinities |= b.infinities;
weft_carry_bins(a);)"},
    {"weft_load_bins", c_bins_type, "const u64* a, i64 stride", R"(const weft_bins b = {
    {(i64)a[0], (i64)a[stride], (i64)a[2 * stride]}, {(i64)a[3 * stride], (i64)a[4 * stride], (i64)a[5 * stride]},
    (i32)a[6 * stride], (i32)a[7 * stride], 4194304};
return b;)"},
    {"weft_store_bins", "void", "u64* a, i64 stride, weft_bins b",
     R"(a[0] = (u64)b.low[0], a[stride] = (u64)b.low[1], a[2 * stride] = (u64)b.low[2];
a[3 * stride] = (u64)b.high[0], a[4 * stride] = (u64)b.high[1], a[5 * stride] = (u64)b.high[2];
a[6 * stride] = (u64)b.shift, a[7 * stride] = (u64)b.infinities;)"},
    // The leading 56 bits or more are made odd if others follow, so that converting them rounds as the whole would.
    {"weft_round_bins", "f64", "weft_bins a",
     R"(if (a.infinities == 3) return weft_from_bits_f64(0x7ff8000000000000ull);
if (a.infinities != 0) return weft_from_bits_f64(a.infinities == 1 ? 0x7ff0000000000000ull : 0xfff0000000000000ull);
weft_carry_bins(&a);
const i64 second = a.low[1] + a.high[0], third = a.low[2] + a.high[1] + (second >> 40);
i64 leading = a.high[2] + (third >> 40);
u64 next = (u64)third << 24 | ((u64)second >> 16 & 0xffffff), last = (u64)second << 48 | (u64)a.low[0] << 8;
i32 left = 120;
for (; left > 0 && leading > -(1ll << 55) && leading < 1ll << 55; left -= 8) {
  leading = leading * 256 + (i64)(next >> 56);
  next = next << 8 | last >> 56;
  last <<= 8;
}
const f64 scaled = (f64)(leading | ((next | last) != 0)) * weft_from_bits_f64((u64)(1023 - 60 + left) << 52);
return scaled * weft_from_bits_f64((u64)(2046 - 2037 + a.shift) << 52);)"},
});

/// Defines the function on first use, after all that it needs, and returns its name.
std::string bins_function(Prelude& prelude, const std::string& name) {
  if (prelude.defines(name)) return name;
  const BinsFunction& row = *std::ranges::find(bins_functions, name, &BinsFunction::name);
  const auto calls = [&](std::string_view callee) { return row.body.find(callee) != std::string_view::npos; };
  prelude.define(c_bins_type, c_bins_definition);
  for (const BinsFunction& other : bins_functions) {
    if (calls(other.name)) bins_function(prelude, std::string(other.name));
  }
  for (const char* helper : {"bits", "from_bits"}) {
    if (calls(fmt::format("weft_{}_f64", helper))) prelude.helper(helper, f64);
  }
  SourceWriter function;
  function.open("{} {} {}({})", prelude.dialect().function_qualifiers, row.result, name, row.parameters);
  function.lines(row.body);
  function.close();
  prelude.define(name, function.text());
  return name;
}

}  // namespace

std::string TotalPrinter::type() const {
  if (!is_binned()) return std::string(scalars_.prelude().value_type(type_));
  scalars_.prelude().define(c_bins_type, c_bins_definition);
  return c_bins_type;
}

std::string TotalPrinter::empty() const {
  if (!is_binned()) return scalars_.literal(identity_of(combine_, type_));
  return bins_function(scalars_.prelude(), "weft_empty_bins") + "()";
}

std::string TotalPrinter::result(const std::string& total) const {
  if (!is_binned()) return total;
  return scalars_.flushed(fmt::format("{}({})", bins_function(scalars_.prelude(), "weft_round_bins"), total), f64);
}

std::string TotalPrinter::load(const std::string& first, const std::string& stride) const {
  if (!is_binned()) return value_in_word(fmt::format("*({})", first), type_, scalars_.prelude());
  return fmt::format("{}({}, {})", bins_function(scalars_.prelude(), "weft_load_bins"), first, stride);
}

std::string TotalPrinter::add(const std::string& total, const std::string& term) const {
  if (!is_binned()) return join(total, term);
  return fmt::format("{}(&{}, {});", bins_function(scalars_.prelude(), "weft_add_to_bins"), total,
                     scalars_.flushed(term, f64));
}

std::string TotalPrinter::join(const std::string& total, const std::string& other) const {
  if (!is_binned()) return fmt::format("{} = {};", total, scalars_.combine(combine_, type_, total, other));
  return fmt::format("{}(&{}, {});", bins_function(scalars_.prelude(), "weft_join_bins"), total, other);
}

std::string TotalPrinter::store(const std::string& total, const std::string& first, const std::string& stride) const {
  if (!is_binned()) return fmt::format("*({}) = {};", first, word_of(total, type_, scalars_.prelude()));
  return fmt::format("{}({}, {}, {});", bins_function(scalars_.prelude(), "weft_store_bins"), first, stride, total);
}

std::string word_of(const std::string& value, DType type, Prelude& prelude) {
  return is_float(type) ? fmt::format("{}({})", prelude.helper("bits", type), value) : "(u64)" + value;
}

std::string value_in_word(const std::string& word, DType type, Prelude& prelude) {
  return is_float(type) ? fmt::format("{}({})", prelude.helper("from_bits", type), word)
                        : fmt::format("({})({})", prelude.value_type(type), word);
}

}  // namespace weft::detail
