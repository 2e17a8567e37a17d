#include "weft/targets/c/checks.hpp"

namespace weft::detail {
namespace {

void define_report(Prelude& prelude) {
  SourceWriter out;
  out.open("{} void weft_report(u64* words, u64 report)", prelude.dialect().function_qualifiers);
  out.line("if (report == {}ull) return;", no_report);
  out.open("for (u64 seen = *(volatile u64*)words; report < seen;)");
  out.line("const u64 found = atomicCAS(words, seen, report);");
  out.line("if (found == {}ull) *(volatile u32*)words[1] = 1;", no_report);
  out.line("seen = found == seen ? report : found;");
  out.close(2);
  prelude.define("weft_report", out.text());
}

void print_report(const Check& check, CellPrinter cell, Prelude& prelude, SourceWriter& out) {
  define_report(prelude);
  cell.evaluate(std::array{check.report, check.address});
  out.line("weft_report((u64*){}, (u64){});", cell.value(check.address), cell.value(check.report));
}

}  // namespace

void print_checks(const Body& body, const CellPrinter& cell, Prelude& prelude, SourceWriter& out,
                  std::string_view counts) {
  for (const Check& check : body.checks) {
    CellPrinter inner = cell;
    counts.empty() ? out.open_scope() : out.open("if ({})", counts);
    for (const NodeId condition : {check.possible, check.strays}) {
      inner.evaluate(std::array{condition});
      out.open("if ({})", inner.value(condition));
    }
    print_report(check, inner, prelude, out);
    out.close(3);
  }
}

void open_row_checks(const Body& body, CellPrinter& cell, Prelude& prelude, SourceWriter& out) {
  // Loads first, so that they are under way together.
  for (const Check& check : body.row_checks) cell.evaluate(std::array{check.strays});
  for (const Check& check : body.row_checks) {
    out.open("if ({})", cell.value(check.strays));
    print_report(check, cell, prelude, out);
    out.open_else();
  }
}

}  // namespace weft::detail
