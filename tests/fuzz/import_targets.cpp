#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/import/import.h"
#include "engine/scoring/eval_baseline.h"
#include "engine/store/run_reader.h"
#include "tests/fuzz/reportable.h"
#include "tests/fuzz/target.h"

namespace isoprobe::fuzz {
namespace {

/// Its first line is the file's extension.
bool fuzz_import(std::string_view input) {
    const std::string extension(take_part(input));
    if (extension != "csv" && extension != "json" && extension != "jsonl" && extension != "xlsx" &&
        extension != "eval")
        return false;
    const std::string path = fresh_path("imported.isoprobe");
    try {
        import_run({{scratch_file("log." + extension, input)}}, path);
    } catch (const InputError&) {
        require(!std::filesystem::exists(path), "an import that is refused leaves no file");
        throw;
    }
    try {
        require_reportable(RunReader(path).run(), input);
    } catch (const InputError& error) {
        throw std::logic_error(std::string("what was imported cannot be read: ") + error.what());
    }
    return true;
}

Run run_to_hold_to_baselines() {
    std::string log = "case,prompt,route,output,expected\n";
    for (int rollout = 0; rollout < 6; ++rollout) {
        for (const std::string route : {"us", "eu"}) {
            for (const std::string name : {"a", "b", "c"})
                log += join({name, name + "?", route,
                             rollout == 2 && name == "b" ? "x" : R"("{""total"": 1}")", "x\n"},
                            ",");
        }
    }
    const std::string path = fresh_path("held.isoprobe");
    import_run({{scratch_file("held.csv", log)}}, path);
    return RunReader(path).take();
}

bool fuzz_baseline(std::string_view input) {
    static const Run run = run_to_hold_to_baselines();
    const std::string stored = encode_baseline(decode_baseline(std::string(input), "baseline.json"));
    require(encode_baseline(decode_baseline(stored, "baseline.json")) == stored, "a baseline reads back");
    Run held = with_evals(run, [&](Eval& eval) {
        eval.baseline = stored;
        eval.baseline_file = "baseline.json";
    });
    held.declared = declare_checks(*held.suite);
    require_reportable(held, input);
    return true;
}

}  // namespace

Targets import_targets() {
    // Other tools' logs have a corpus of their own, since they are long and would crowd out the tables.
    return {{"import", fuzz_import}, {"logs", fuzz_import}, {"baseline", fuzz_baseline}};
}

}  // namespace isoprobe::fuzz
