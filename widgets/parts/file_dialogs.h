// They start in the folder that was last used. Each gives nothing if it is cancelled.
#pragma once

#include <QStringList>
#include <functional>

class QWidget;

namespace isoprobe {

inline constexpr const char* suite_files = "Suites (*.yml *.yaml)";
inline constexpr const char* run_files = "Runs (*.isoprobe)";
inline constexpr const char* data_files =
    "Tables and logs (*.csv *.tsv *.xlsx *.json *.jsonl *.ndjson *.eval *.gz *.xz *.zst *.zip *.tar *.tgz)";

QStringList ask_for_files(QWidget& from, const QString& title, const QString& filter);
QString ask_for_file(QWidget& from, const QString& title, const QString& filter, const QString& folder = {});
/// A name without an ending gets that of the chosen filter. It asks before it gives a name that is taken.
QString ask_where_to_save(QWidget& from, const QString& name, const QStringList& filters);
/// Also runs `write`, and announces how it went.
void save_as(QWidget& from, const QString& name, const QStringList& filters,
             const std::function<void(const QString& path)>& write);

}  // namespace isoprobe
