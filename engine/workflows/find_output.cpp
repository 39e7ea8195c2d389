#include "engine/workflows/find_output.h"

#include <algorithm>
#include <filesystem>

#include "engine/analysis/changes/history.h"
#include "engine/analysis/replies.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/store/run_reader.h"

namespace isoprobe {
namespace {

void add_once(std::vector<std::string>& names, const std::string& name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
}

void search_case(const Replies& replies, int index, Search& search) {
    std::map<int, FoundOutput> by_form;
    for (int route = 0; route < std::ssize(replies.suite().routes); ++route) {
        const std::string& name = replies.suite().routes[route].name;
        const std::span<const int> forms = replies.forms(route, index, Level::Bytes);
        const auto given = static_cast<int>(std::ssize(forms) - std::ranges::count(forms, Replies::missing));
        search.replies += given;
        if (given > 0) add_once(search.other_routes, name);
        for (const Tally& variant : tally(forms)) {
            const std::string& text = replies.form_text(variant.form);
            if (text.find(search.text) == std::string::npos) continue;
            const FoundOutput first{replies.run().path, replies.eval().name, replies.eval().cases[index].name,
                                    text, trim(text) == search.text};
            by_form.try_emplace(variant.form, first)
                .first->second.routes.push_back({name, variant.count, given});
            add_once(search.routes, name);
        }
    }
    for (auto& [form, output] : by_form) search.by_case.push_back(std::move(output));
}

void search_run(const Run& run, Search& search) {
    ++search.runs;
    for (int eval = 0; eval < std::ssize(run.grids); ++eval) {
        const Replies replies(run, eval);
        for (int index = 0; index < replies.cases(); ++index) search_case(replies, index, search);
    }
}

}  // namespace

Search find_output(const std::string& path, const std::string& text) {
    Search search{std::string(trim(text))};
    if (search.text.empty()) throw InputError("--find needs some text. Give the output, or a part of it.");
    for (const std::string& file : run_files_in({path})) {
        try {
            search_run(RunReader(file).run(), search);
        } catch (const InputError& error) {
            if (file == path) throw;
            search.unreadable.emplace_back(error.what());
        }
    }
    if (search.runs == 0)
        throw InputError({path}, "there is no run here", "Name a run file, or .isoprobe/runs");
    std::erase_if(search.other_routes,
                  [&](const auto& name) { return std::ranges::count(search.routes, name) > 0; });
    std::ranges::stable_sort(search.by_case, std::greater{}, &FoundOutput::exact);
    return search;
}

}  // namespace isoprobe
