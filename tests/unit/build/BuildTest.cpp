#include "build/CrateInputs.h"
#include "build/Invocation.h"
#include "support/Diagnostic.h"

#include <gmock/gmock.h>

namespace rutile::build {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Path scratch() {
  Path folder = Path(testing::TempDir()) / ("rutile test " + std::to_string(getpid()));
  std::filesystem::remove_all(folder);
  return folder;
}

TEST(Invocation, ReadsEverySpellingOfAFlag) {
  Invocation call({"clippy-driver", "/bin/rustc", "--crate-name", "a", "-C", "opt-level=1",
                   "-Copt_level=2", "--codegen", "lto", "--emit=dep-info,link", "-L", "native=a b",
                   "--cfg", R"(feature="x=y")", "--test", "src/lib.rs"});
  EXPECT_EQ(call.value("-Copt-level"), "2");
  EXPECT_TRUE(call.has("-Clto") && call.lists("--emit", "link") && !call.lists("--emit", "dep"));
  call.set("-Copt-level", "3");
  EXPECT_THAT(call.command("").arguments,
              ElementsAre("clippy-driver", "/bin/rustc", "--crate-name=a", "-Clto",
                          "--emit=dep-info,link", "-Lnative=a b", R"(--cfg=feature="x=y")",
                          "--test", "src/lib.rs", "-Copt-level=3"));
}

TEST(Invocation, GoesThroughAFileWhenItIsLong) {
  Invocation call({"rustc"});
  for (int i = 0; i < 20'000; ++i)
    call.add("--cfg", "feature_" + std::to_string(i));
  Path folder = scratch();
  Command command = call.command(folder / "arguments");
  ASSERT_EQ(command.arguments.size(), 2U);
  EXPECT_EQ(Invocation(command.arguments).values("--cfg"), call.values("--cfg"));
  std::filesystem::remove_all(folder);
}

TEST(CrateInputs, ComeBeforeTheirDependenciesAndSurviveAMove) {
  Path folder = scratch(), from = folder / "old", to = folder / "new";
  CrateFiles(from, "base").writeInputs({from / "base.bc"});
  CrateFiles(from, "middle").writeInputs({from / "middle.bc", from / "base.bc"});
  std::filesystem::rename(from, to);
  CrateFiles base = CrateFiles::ofLibrary(to / "libbase.rmeta"), middle(to, "middle");
  EXPECT_THAT(gatherInputs({base, middle}), ElementsAre(to / "middle.bc", to / "base.bc"));
  EXPECT_THAT(gatherInputs({middle, base}), ElementsAre(to / "middle.bc", to / "base.bc"));
  std::filesystem::remove_all(folder);
}

TEST(Diagnostic, KeepsTextAsText) {
  Diagnostic diagnostic{.message = "a \"b\"\n\\", .location = {"no such file.rs", 3, 4}};
  EXPECT_THAT(diagnostic.json(), HasSubstr(R"("message":"a \u0022b\u0022\u000a\u005c")"));
  EXPECT_THAT(diagnostic.render(), HasSubstr(" --> no such file.rs:3:4\n"));
}

} // namespace
} // namespace rutile::build
