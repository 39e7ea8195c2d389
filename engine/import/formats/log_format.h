// The formats of other tools, a file each. A reader gives nothing for a file that is not in its format.
#pragma once

#include <memory>

#include "engine/import/log_files.h"

namespace isoprobe {

/// What one file of an import says about the records of another. It is whole before any row is read.
struct LogFacts {
    std::map<std::string, std::size_t> promptfoo_tests, promptfoo_prompts;  ///< numbered from 1
    std::map<std::string, std::string> batch_requests;                      ///< by custom_id
};
using SharedLogFacts = std::shared_ptr<LogFacts>;

// These know their format by the file's first JSON value.
std::optional<LogRows> read_promptfoo(const NamedFile& file, std::string_view first,
                                      const SharedLogFacts& facts);
std::optional<LogRows> read_inspect(const NamedFile& file, std::string_view first,
                                    const SharedLogFacts& facts);
std::optional<LogRows> read_deepeval(const NamedFile& file, std::string_view first,
                                     const SharedLogFacts& facts);
std::optional<LogRows> read_otlp(const NamedFile& file, std::string_view first, const SharedLogFacts& facts);
/// It has no replies. A samples file finds it by its name.
std::optional<LogRows> read_lm_eval_results(const NamedFile& file, std::string_view first,
                                            const SharedLogFacts& facts);

// These know it by the columns.
std::optional<LogRows> read_litellm(const DatasetIndex& rows, const SharedLogFacts& facts);
std::optional<LogRows> read_langfuse(const DatasetIndex& rows, const SharedLogFacts& facts);
std::optional<LogRows> read_bedrock_log(const DatasetIndex& rows, const SharedLogFacts& facts);
std::optional<LogRows> read_openai_batch(const DatasetIndex& rows, const SharedLogFacts& facts);
std::optional<LogRows> read_lm_eval(const DatasetIndex& rows, const SharedLogFacts& facts);
std::optional<LogRows> read_console_spans(const DatasetIndex& rows, const SharedLogFacts& facts);

/// An .eval file, as the .json file of the same run.
NamedFile inspect_archive_as_json(const std::string& path);

}  // namespace isoprobe
