// Running whole Programs, from the shell and step by step in the REPL.
#include "tests/tools/weft/workshop.hpp"

namespace weft::test {
namespace {

const std::string counting_program = R"(field u, rate: f64[2D]
symbol k = 1, t = 0
fill_ghosts(rate, Periodic{})
u() += k * rate(1, 0)
set_scalar(t, t + 1)
)";

const std::string listed_sum = R"(field u: f64[2D]; index_list cells: i32[2D]; field q: f64[cells]; symbol s
stage({set_sum(s, q() * u())}, {.index_field = cells}))";

}  // namespace

BOOST_AUTO_TEST_SUITE(tool_runs, *boost::unit_test::precondition(has_tool))

BOOST_AUTO_TEST_CASE(a_table_gives_a_list_however_it_was_saved) {
  const Workshop shop;
  shop.write("k.weft", listed_sum);
  const std::string run = "weft run k.weft --size 16 'u=coord(0) + 100 * coord(1)' cells=t.csv ";
  for (const char* table :
       {"1,2\n7,9", "1 2\n7\t9\n", "\xEF\xBB\xBFi,j\r\n1,2\r\n\r\n7,9 \r\n", "# cells\n1.0e+00 2\n7 9 # last",
        "River mouths\n\nname;J;I\n\"a;b\";2;1\nc;9;7\n;;\n", "row,column\n1,2\n#3,4\n7,9"}) {
    shop.write("t.csv", table);
    BOOST_TEST(shop.output_of(run + "q=1") == "s = 1108.0\n", table);
  }
  for (const char* table : {"i,j,q\n1,2,0.5\n7,9,-2", "Q [m3/s];i;j\n0,5;1;2\n-2;7;9"}) {
    shop.write("t.csv", table);
    BOOST_TEST(shop.output_of(run + "q=t.csv") == "s = -1713.5\n", table);
  }
}

BOOST_AUTO_TEST_CASE(no_doubtful_row_of_a_table_is_guessed_or_dropped) {
  const Workshop shop;
  shop.write("k.weft", listed_sum);
  for (const auto& [table, message] :
       std::vector<std::pair<std::string, std::string>>{{"i,j\n1,2\n7,9", "line 2, '1,2', has 2 columns"},
                                                        {"i,j,q\n#DIV/0!,2,1\n7,9,1", "line 2 has '#DIV/0!'"},
                                                        {"i,j,q\n1,2,1\n#N/A,9,1", "line 3 has '#N/A'"},
                                                        {"1,O\n7,9", "line 1 has 'O'"},
                                                        {"i,j,q\n1,2.5,1", "cannot be read as i32"},
                                                        {"i,j,q\n1,2,\"1,250\"", "a fraction or thousands"},
                                                        {"i,j,q\n1,20,1", "20"},
                                                        {"", "no row of numbers"}}) {
    shop.write("t.csv", table);
    WEFT_CHECK(shop.refuses("weft run k.weft --size 16 u=1 cells=t.csv q=t.csv", message));
  }
  WEFT_CHECK(shop.refuses("weft run k.weft --size 16 u=1", "give cells=FILE.npy or cells=FILE.csv"));
}

BOOST_AUTO_TEST_CASE(points_come_from_a_table_or_an_array) {
  const Workshop shop;
  shop.write("k.weft", R"(field u: f64[2D]; field traces: f64[1, 2]
points p: [2D] {.interpolation = Interpolation::Linear}
sample(traces, p, u()))");
  // The centre of a cell lies at its coordinate plus a half.
  shop.write("p.csv", "station,y,x\nA,2.5,1.5\nB,4,3.25\n");
  save_npy(shop / "p.npy", listed(f64, {1.5, 2.5, 3.25, 4}, 2));
  for (const char* file : {"p.csv", "p.npy"}) {
    BOOST_TEST(shop.output_of(concat("weft run k.weft --size 8 'u=coord(0) + 100 * coord(1)' traces=0 p=", file)) ==
               "traces: f64 (1, 2), from 201.0 to 352.75\n");
  }
}

BOOST_AUTO_TEST_CASE(a_file_of_faces_gives_the_size) {
  const Workshop shop;
  save_npy(shop / "v.npy", listed(f64, {0, 1, 3, 6, 10}));
  const std::string text = "field p: f64[1D]; field v: f64[1D] {.stagger = {0}}; program\n";
  BOOST_TEST(shop.output_of("weft run - v=v.npy", text + "p() = partial(v(), 0)") == "p: f64 (4), from 1.0 to 4.0\n");
  BOOST_TEST(shop.output_of("weft run - v=v.npy", text + "fill_ghosts(v, Periodic{}); p() = partial(v(), 0)") ==
             "p: f64 (5), from -10.0 to 4.0\n");
}

BOOST_AUTO_TEST_CASE(a_run_restarts_and_goes_on_with_its_series, *needs_component("io")) {
  const Workshop shop;
  shop.write("k.weft", counting_program);
  const std::string run =
      "weft run k.weft --size 8 u=0 --checkpoint k.h5 --series u=k.pvd --picture u=u.png --every 2 ";
  const detail::Outcome first = shop.shell(run + "rate=1 --steps 3 --progress");
  BOOST_TEST(first.output == "u: f64 (8, 8), from 3.0 to 3.0\nt = 3.0\n");
  WEFT_CHECK(has_part(first.errors, "step 3 of 3"));

  // What the Program only reads follows the command line, though its ghosts are filled.
  const detail::Outcome second = shop.shell(run + "rate=5 k=2 --steps 2 --restart k.h5");
  BOOST_TEST(second.output == "after step 5\nu: f64 (8, 8), from 23.0 to 23.0\nt = 5.0\n");
  BOOST_TEST(second.errors == "note: 'u' comes from the checkpoint\n");
  BOOST_TEST(shop.output_of("grep -o 'timestep=\"[0-9]*' k.pvd | cut -c 11- | xargs") == "0 2 3 4 5\n");
  BOOST_TEST(shop.output_of("echo u_*") == "u_000000.png u_000002.png u_000003.png u_000004.png u_000005.png\n");
  BOOST_TEST(shop.read("u_000005.png").starts_with("\x89PNG"));

  shop.write("more.weft", counting_program + "field age: f64[2D]\nage() += 1");
  const std::string more = "weft run more.weft --size 8 --restart k.h5";
  WEFT_CHECK(shop.refuses(more, "add --add-fields"));
  WEFT_CHECK(has_part(shop.output_of(more + " --add-fields --checkpoint more.h5"), "u: f64 (8, 8), from 33.0"));
  WEFT_CHECK(shop.refuses("weft run k.weft --size 8 --restart more.h5", "add --drop-fields"));
}

BOOST_AUTO_TEST_CASE(a_restart_keeps_what_was_computed_from_the_first_state, *needs_component("io")) {
  const Workshop shop;
  shop.write("k.weft", counting_program);
  for (const char* rate : {"u()", "1 + t"}) {
    const std::string run = concat("weft run k.weft --size 4 u=1 'rate=", rate, "' --steps 2 --checkpoint k.h5");
    BOOST_TEST(shop.output_of(run) == "u: f64 (4, 4), from 3.0 to 3.0\nt = 2.0\n");
    const detail::Outcome second = shop.shell(run + " --restart k.h5");
    BOOST_TEST(second.output == "after step 4\nu: f64 (4, 4), from 5.0 to 5.0\nt = 4.0\n");
    WEFT_CHECK(has_part(second.errors, "'rate'"));
  }
  const detail::Outcome edited = shop.shell("sed 's/k = 1/k = 9/' k.weft | weft run - --size 4 --restart k.h5");
  BOOST_TEST(edited.errors == "note: 'k' comes from the checkpoint\n");
  WEFT_CHECK(has_part(edited.output, "from 6.0 to 6.0"));
}

BOOST_AUTO_TEST_CASE(a_restart_takes_the_points_from_its_checkpoint, *needs_component("io")) {
  const Workshop shop;
  shop.write("k.weft", "field u: f64[1D]; points p: [1D] {.interpolation = Interpolation::Linear}; inject(u(), p, 1)");
  WEFT_CHECK(shop.refuses("weft run k.weft --size 4 u=0", "have no positions"));
  WEFT_CHECK(has_part(shop.output_of("weft run k.weft --size 4 u=0 'p={{1.5}}' --checkpoint k.h5"), "from 0.0 to 1.0"));
  WEFT_CHECK(has_part(shop.output_of("weft run k.weft --size 4 --restart k.h5"), "from 0.0 to 2.0"));
}

BOOST_AUTO_TEST_CASE(positions_and_their_derivatives_are_no_integers) {
  const Workshop shop;
  shop.write("k.weft", "program; field u: f64[1D]; u() += 1");
  WEFT_CHECK(has_part(shop.output_of("weft run k.weft --size 4 'u=(position(0)-1)/4'"), "from 0.875 to 1.625"));
  WEFT_CHECK(has_part(shop.output_of("weft run k.weft --size 4 'u=partial(position(0),0)/4'"), "from 1.25 to 1.25"));
}

BOOST_AUTO_TEST_CASE(more_steps_than_a_log_holds_are_refused_before_the_run) {
  const Workshop shop;
  const std::string run = "weft run k.weft --size 4 u=0 --steps ";
  for (const char* log :
       {"field log: f64[3]; record(log, u.at(1))", "field log: f64[3]; symbol s; set_sum(s, u()); record(log, s)",
        "field log: f64[3, 1]; points p: [1D] {.interpolation = Interpolation::Linear} = {{1.5}}; sample(log, p, "
        "u())"}) {
    shop.write("k.weft", concat("field u: f64[1D]; u() += 1\n", log));
    WEFT_CHECK(has_part(shop.output_of(run + "3"), "u: f64 (4), from 3.0"));
    WEFT_CHECK(shop.refuses(run + "4", "'log' has room for 3 steps, but the run would reach 4"));
  }
  WEFT_CHECK(has_part(shop.output_of(run + "9 --until 'time_step() == 3'"), "u: f64 (4), from 3.0"));
  WEFT_CHECK(shop.refuses(run + "9 --until 'time_step() == 4'", "that axis counts the steps"));
  WEFT_CHECK(!has_part(shop.shell(run + "9 --until 'time_step() == 4'").errors, "weft::"));
}

BOOST_AUTO_TEST_CASE(a_slip_in_an_output_is_refused_before_the_run) {
  const Workshop shop;
  shop.write("k.weft", counting_program);
  shop.write("notes", "mine");
  for (const auto& [flags, message] :
       std::vector<std::pair<std::string, std::string>>{{"--checkpoint notes", "which Weft did not write"},
                                                        {"--checkpoint k.weft", "would replace the input"},
                                                        {"--checkpoint absent/k.h5", "absent/k.h5"},
                                                        {"--series k.vtk", "must end in .pvd"},
                                                        {"--series uu=k.pvd", "no array for 'uu'"},
                                                        {"--picture 'u[:, 3]=u.png'", "along two axes"},
                                                        {"--every 5", "none of them is given"}}) {
    WEFT_CHECK(shop.refuses("weft run k.weft --size 8 u=0 rate=1 --steps 1000000000 " + flags, message));
  }
  WEFT_CHECK(shop.refuses("weft run heat.weft --size 8 u=0 --checkpoint k.h5", "is for a Program"));
}

BOOST_AUTO_TEST_CASE(remedies_are_in_the_tools_words) {
  const Workshop shop;
  for (const auto& [text, remedy] : std::vector<std::pair<std::string, std::string>>{
           {"field u, v: f64[1D]\nv() = u(1)\nswap_buffers(u, v)", "give the field a number or a formula"},
           {"field u, v: f64[1D]\nv() = u.at(cast(i32, u()))", "set 'option checked = false'"},
           {"field u: f64[1D]; index_list c: i32[1D]; field q: f64[c]\nu() = q()", "set 'option index_field'"}}) {
    shop.write("k.weft", text);
    WEFT_CHECK(
        shop.refuses(concat("weft run k.weft --size 4 u=100", text.ends_with("v)") ? " --steps 2" : ""), remedy));
  }
}

BOOST_AUTO_TEST_CASE(the_repl_writes_a_bare_formula_out) {
  BOOST_TEST(Workshop().output_of("weft", "field u: f64[1D]\nauto d = u(1) - u()\n2 * 3\n2 * d\n:list") ==
             "6\n2 * (u(1) - u())\nfield u: f64[1D]\nauto d = u(1) - u()\n");
}

BOOST_AUTO_TEST_CASE(the_repl_steps_its_simulation_under_the_text_as_it_is) {
  const Workshop shop;
  shop.write("k.weft", counting_program);
  const detail::Outcome session = shop.shell("weft", R"(:load k.weft
:step
:run u=0 rate=1 --size 4 --steps 2
:step 3 k=10
:step 1 kk=1
u() * 2
field age: f64[2D]; temporary half: f64[2D]
half() = u() / 2; age() += half()
:step
half()
t + 1
:stop
:step)");
  BOOST_TEST(session.output == R"(u: f64 (4, 4), from 2.0 to 2.0
t = 2.0
after step 5
u: f64 (4, 4), from 32.0 to 32.0
t = 5.0
u() * 2
  from 64.0 to 64.0, sum 1024.0
after step 6
u: f64 (4, 4), from 42.0 to 42.0
age: f64 (4, 4), from 21.0 to 21.0
t = 6.0
half()
t + 1
  = 7.0
)");
  BOOST_TEST(session.errors.starts_with("error: no Simulation is alive"));
  WEFT_CHECK(has_part(session.errors, "no field or symbol 'kk'"));
  WEFT_CHECK(has_part(session.errors, "'half' is a temporary"));
  BOOST_TEST(session.errors.ends_with("start one with ':run' on a Program\n"));
}

BOOST_AUTO_TEST_CASE(an_edit_does_not_go_on_from_half_a_step) {
  const detail::Outcome session = Workshop().shell("weft", R"(field u, v: f64[1D]; symbol k = 1; program
u() += 1; v() += 1 / k
:run u=0 v=0 --size 4
:step 1 k=0 --check-finite
option tile = false
:step 1 k=1)");
  BOOST_TEST(session.output.find("after step") == std::string::npos);
  BOOST_TEST(session.errors.ends_with("between two steps; start anew with ':run'\n"), session.errors);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
