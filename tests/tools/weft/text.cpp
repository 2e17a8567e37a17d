#include "weft/text.hpp"

#include "tests/tools/weft/workshop.hpp"

namespace weft::test {
namespace {

const std::string two_fields = "field u, next: f64[2D]\n";

std::string ir_of(const std::string& text) { return concat(*parse_script(text).kernel); }

std::string many_times(const std::string& part, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += part;
  return text;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(text_language)

BOOST_AUTO_TEST_CASE(a_file_builds_what_cpp_builds) {
  const Field u("u", 2, {.dtype = f64}), next("next", 2, {.dtype = f64});
  const Symbol alpha("alpha");
  const Script script = load_script(source_path("tests/api/heat.weft"));
  BOOST_TEST(concat(*script.kernel) ==
             concat(create_kernel(next() = u() + alpha * (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1) - 4 * u()))));
  BOOST_TEST(script.values.at(0).second.as<double>() == 0.125);

  const Array a = filled({5, 4}, {.ghost = 1}), b({5, 4}, {.ghost = 1});
  compile (*script.kernel)({{script.field("u"), a}, {script.field("next"), b}, {script.symbol("alpha"), 0.25}});
  WEFT_CHECK(holds(b, [&](const Index& at) {
    const auto x = at[0], y = at[1];
    const double around =
        scattered_at(x + 1, y) + scattered_at(x - 1, y) + scattered_at(x, y + 1) + scattered_at(x, y - 1);
    return in_interior(b, at) ? around / 4 : 0;
  }));
}

BOOST_AUTO_TEST_CASE(operators_bind_as_in_cpp) {
  const Field n("n", 1, {.dtype = i32}), m("m", 1, {.dtype = i32});
  const Expr a = n(), b = n(1);
  BOOST_TEST(ir_of("field n, m: i32[1D]; auto a = n(); auto b = n(1)\n"
                   "m() = where(a < b == b > 2 || !a && b, a - b - 1 << 2 + a % 3, -a * b | a & b ^ ~b)") ==
             concat(create_kernel(m() = where(((a < b) == (b > 2)) || (!a && b), ((a - b) - 1) << (2 + (a % 3)),
                                              (-a * b) | ((a & b) ^ ~b)))));
}

BOOST_AUTO_TEST_CASE(a_caret_that_reads_as_a_power_is_refused) {
  const std::string start = "field n, m: i32[1D]; auto k = 4\nm() = ";
  for (const char* power :
       {"10^-3", "10 ^ (−3)", "2^3", "5 ^ 3", "3*10^8+1", "n()^2", "n() ^ 2 + 1", "k^3", "2^n()", "(-1)^coord(0)"}) {
    WEFT_CHECK_REFUSED("for a power, write pow(a, b)", parse_script(start + power));
  }
  WEFT_CHECK_REFUSED("for a power", parse_script("weft 1\nsymbol a = 10^-3"));
  for (const char* bits :
       {"n()^n(1)", "k^1", "n() ^ 3", "n()^0x2", "0x6 ^ 0x3", "n() % 2 ^ n(1) % 2", "n() >> 2 ^ n()"}) {
    BOOST_TEST(parse_script(start + bits).kernel.has_value(), bits);
  }
}

BOOST_AUTO_TEST_CASE(a_power_of_named_numbers_is_refused_too) {
  const std::string start = "field y: f64[1D]; auto b = 10; auto n = 3; auto m = -3\n";
  for (const char* power :
       {"y() = b ^ -n", "y() = b^n", "y() = b ^ m", "y() = coord(0) ^ (-n)", "for q in 1:3 { n += b ^ -q }"}) {
    WEFT_CHECK_REFUSED("for a power", parse_script(start + power));
  }
  for (const char* bits : {"y() = b ^ 0x3", "y() = b ^ ~n", "for q in 0:12 { n += q ^ 1 }; y() = n"}) {
    BOOST_TEST(parse_script(start + bits).kernel.has_value(), bits);
  }
}

BOOST_AUTO_TEST_CASE(numbers_are_not_folded_to_zero_or_infinity) {
  const std::string start = "field u, y: f64[1D]\ny() = u() * ";
  for (const char* lost : {"(1e-200*1e-200)", "(1e200*1e200)", "pow(10.0, -400)", "(1e-200/1e200)", "exp(1000)"}) {
    WEFT_CHECK_REFUSED("would become", parse_script(start + lost));
  }
  for (const char* exact : {"(0*1e-200)", "(1.5 - 1.5)", "(2 * inf)", "(1 / 0.0)", "log(1)", "(1e-160*1e-160)"}) {
    BOOST_TEST(parse_script(start + exact).kernel.has_value(), exact);
  }
}

BOOST_AUTO_TEST_CASE(a_saved_exclusive_or_keeps_its_meaning) {
  const Field n("n", 1, {.dtype = i32}), m("m", 1, {.dtype = i32});
  const KernelFunction function = create_kernel(m() = (n() ^ 2) + (10 ^ n()) + (Expr(10) ^ -3) + (n() * 2 ^ 2));
  BOOST_TEST(ir_of("weft 1\nfield n, m: i32[1D]\nm() = (n() ^ 2) + (10 ^ n()) + (Expr(10) ^ -3) + (n() * 2 ^ 2)") ==
             concat(function));
  BOOST_TEST(ir_of(to_text(function)) == concat(function));
}

BOOST_AUTO_TEST_CASE(a_saved_text_keeps_checked) {
  const Field u("u", 1);
  for (const bool checked : {false, true}) {
    BOOST_TEST(parse_script(to_text(create_kernel(u() = 1, {.checked = checked}))).kernel->config().checked == checked);
    const Program program(std::vector<Statement>{u() = 1}, {.checked = checked});
    WEFT_CHECK(parse_script(to_text(program)).program->config().checked == checked);
  }
}

BOOST_AUTO_TEST_CASE(loops_and_variables_write_formulas_out) {
  BOOST_TEST(
      ir_of(two_fields + "auto w = {0.5, 0.25}\nauto s = u()\nfor k in 1:3 { s += w[k - 1] * u(k, 0) }\nnext() = s") ==
      ir_of(two_fields + "next() = u() + 0.5 * u(1, 0) + 0.25 * u(2, 0)"));
}

BOOST_AUTO_TEST_CASE(files_as_people_save_them_mean_the_same) {
  const std::string wanted = ir_of("field ρ, next: f64[2D]\nsymbol Δt\nnext() = ρ() - Δt * ρ(1, 0)\n");
  for (const char* text :
       {"field ρ, next: f64[2D]\r\nsymbol Δt\r\nnext() = ρ() - Δt * ρ(1, 0)\r\n",
        "field ρ, next: f64[2D]\rsymbol Δt # step\rnext() = ρ() - Δt * ρ(1, 0)",
        "\xEF\xBB\xBFweft 1\nfield\tρ,\tnext:\tf64[2D];\n\tsymbol Δt;;\nnext() = ρ() - Δt * ρ(1, 0);",
        "field ρ,\n  next: f64[2d]\nsymbol Δt\nnext() =\n  ρ()  // here\n  - Δt *\n ρ(1,\n 0)\n\n\n",
        "/* a\nb */ field ρ, next: f64[2D]; symbol Δt; next() = ρ() \\\n− Δt\u00A0* ρ(+1, 0)"}) {
    BOOST_TEST(ir_of(text) == wanted);
  }
  WEFT_CHECK_REFUSED("is UTF-16; save it as UTF-8", parse_script(std::string("\xFF\xFE"
                                                                             "f\0",
                                                                             4)));
  WEFT_CHECK_REFUSED("save the file as UTF-8", parse_script("symbol \xB5"));
  WEFT_CHECK_REFUSED("holds no assignment", parse_script(""));
}

BOOST_AUTO_TEST_CASE(errors_show_the_line_a_caret_and_a_guess) {
  WEFT_CHECK_REFUSED(
      "a.weft:3:10: 'alhpa' is not declared; did you mean 'alpha'?\n"
      "  next() = alhpa * ρ()\n"
      "           ^~~~~",
      parse_script("field ρ, next: f64[2D]\r\nsymbol alpha\r\nnext() = alhpa * ρ()\r\n", "a.weft"));
  for (const auto& [line, message] : std::vector<std::pair<std::string, std::string>>{
           {"next() = sqr(u())", "did you mean 'sqrt'?"},
           {"feild v: f64[2D]", "did you mean 'field'?"},
           {"field v: F64[2D]", "did you mean 'f64'?"},
           {"option lanes = 4", "did you mean 'cpu_optim.lanes'?"},
           {"option math = Math::Fats", "did you mean 'Fast'?"},
           {"option cpu_optim.lanes = 3\nnext() = 1", "text:2:18: 'lanes'"},
           {"next() = u", "write 'u()'"},
           {"next() = u(1)", "text:2:10"},
           {"next() = u[1, 0]", "offsets go in parentheses"},
           {"next() = u() ** 2", "write pow(a, b)"},
           {"next() = u() ^ 2", "text:2:1"},
           {"next() = 1 / 3 * u()", "write 1.0 / 3"},
           {"next() = 2u()", "text:2:10"},
           {"next() = 0,5 * u()", "text:2:12"},
           {"next() = 010", "octal"},
           {"next() = (u() + 1\nsymbol a", "this '(' has no ')'"},
           {"field u: f32[1D]", "'u' is already declared"},
           {"next() = 1\nu() = u(1, 0)\nsymbol s; set_sum(s, 1)", "text:3:1"},
           {"option tile_steps = 2\nnext() = 1", "is for Programs"}}) {
    WEFT_CHECK_REFUSED(message, parse_script(two_fields + line));
  }
  WEFT_CHECK_REFUSED("cannot read 'absent.weft'", load_script("absent.weft"));
  WEFT_CHECK_REFUSED("cannot read", load_script(source_path("tests")));
}

BOOST_AUTO_TEST_CASE(input_past_a_limit_is_refused) {
  for (const char* opening : {"(", "-", "{", "abs(", "u()["}) {
    WEFT_CHECK_REFUSED("limit of 128", parse_script(two_fields + "next() = " + many_times(opening, 100'000)));
  }
  WEFT_CHECK_REFUSED("limit of 8 MiB", parse_script(std::string(9 << 20, ' ')));
  WEFT_CHECK_REFUSED("limit of 8 MiB", load_script("/dev/zero"));
  WEFT_CHECK_REFUSED("tokens", parse_script("for a_long_name_for_a_counter in 0:1000000000000 {}"));
  WEFT_CHECK_REFUSED("a list nests at most", parse_script("auto a = {1}\nfor i in 0:100 { a = {a, a} }"));
  WEFT_CHECK_REFUSED("", parse_script("program\nauto p = Program{}\nfor i in 0:100 { p = Program{p, p} }\np"));
  WEFT_CHECK_REFUSED("", parse_script(two_fields + "auto a = (next() = 1)\nfor i in 0:50 { a = in_order({a, a}) }\na"));
  BOOST_TEST(parse_script(two_fields + "next() = u()" + many_times(" + u(1, 0)", 5000)).kernel.has_value());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
