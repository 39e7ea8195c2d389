#include "engine/import/log_files.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/json_text.h"
#include "engine/import/formats/log_format.h"
#include "engine/table/json_rows.h"

namespace isoprobe {
namespace {

using DocumentFormat = std::optional<LogRows> (*)(const NamedFile&, std::string_view, const SharedLogFacts&);
using RowFormat = std::optional<LogRows> (*)(const DatasetIndex&, const SharedLogFacts&);

LogRows read_log(const NamedFile& file, const std::vector<std::string>& wanted, const SharedLogFacts& facts) {
    if (is_json_file(file)) {
        const std::string_view first = first_json_value(file.text.view());
        for (const DocumentFormat read :
             {read_promptfoo, read_inspect, read_deepeval, read_otlp, read_lm_eval_results}) {
            if (std::optional<LogRows> log = read(file, first, facts)) return std::move(*log);
        }
    }
    DatasetIndex rows = index_dataset(file, wanted);
    // A table that was made for us is read as it stands, whatever else it holds.
    if (rows.outline.find_column("case") && rows.outline.find_column("output")) return {std::move(rows)};
    for (const RowFormat read : {read_litellm, read_langfuse, read_bedrock_log, read_openai_batch,
                                 read_lm_eval, read_console_spans}) {
        if (std::optional<LogRows> log = read(rows, facts)) return std::move(*log);
    }
    return {std::move(rows)};
}

/// Twice the same replies would look like perfect agreement.
void require_named_once(const std::string& path, const std::vector<std::string>& paths) {
    const auto is_this_file = [&](const std::string& other) {
        std::error_code missing;
        return std::filesystem::equivalent(path, other, missing);
    };
    if (std::ranges::count_if(paths, is_this_file) > 1)
        throw InputError({path}, "this file is named twice", "Name it once");
}

}  // namespace

std::vector<LogRows> read_logs(const std::vector<std::string>& paths, const std::string& encoding,
                               const std::vector<std::string>& wanted) {
    constexpr std::size_t most_bytes = std::size_t{8} << 30U;
    const auto facts = std::make_shared<LogFacts>();
    std::size_t bytes = 0, records = 0;
    std::vector<LogRows> logs;
    for (const std::string& path : paths) {
        require_named_once(path, paths);
        const bool is_inspect = extension_of(path) == ".eval";
        for (const NamedFile& file :
             is_inspect ? std::vector{inspect_archive_as_json(path)} : read_table_files(path, encoding)) {
            LogRows log = read_log(file, wanted, facts);
            bytes += file.text.view().size();
            records += log.rows.size;
            if (bytes > most_bytes || records > most_dataset_rows)
                throw InputError({file.name},
                                 "with this file, the import is over 8 GiB or 20 million records",
                                 "Import the files in parts");
            if (log.rows.size > 0) logs.push_back(std::move(log));
        }
    }
    if (logs.empty())
        throw InputError({paths.at(0)}, "there is no reply here", "Name a file that holds replies");
    return logs;
}

}  // namespace isoprobe
