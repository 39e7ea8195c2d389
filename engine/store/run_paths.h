// The names that a run file takes: its own, its drafts' and its log's.
#pragma once

#include <functional>
#include <string>

#include "engine/suite/suite.h"

namespace isoprobe {

/// Throws InputError if the path is taken, since a run is never overwritten, or if a name that SQLite needs
/// beside it holds a file of another kind.
void require_unused(const std::string& path);
/// Makes the folder that the file is to lie in, if it can. A `.isoprobe` on the way is made private.
const std::string& with_its_folder(const std::string& path);

/// Makes an empty file beside `path`, under a name that nothing else has, and returns that name.
std::string begin_draft(const std::string& path);
/// Gives the draft its real name.
void publish_draft(const std::string& draft, const std::string& path);

/// For a run that is worth nothing in part. `fill` writes it at the path that it is given, and it gets its
/// own name only once it is whole. Throws InputError, and then leaves nothing behind.
void write_whole_run(const std::string& path, const std::function<void(const std::string& draft)>& fill);

/// The folder in which the runs of a suite in `folder` are kept.
std::string runs_folder(const std::string& folder);
/// A name that is not taken yet, in that folder.
std::string new_run_path(const std::string& folder, const Suite& suite);

/// Beneath a suite's runs, where its history does not take a diagnosis for one of them.
inline constexpr const char* diagnoses_folder = "diagnoses";
std::string new_diagnosis_path(const std::string& folder, const Suite& suite);

}  // namespace isoprobe
