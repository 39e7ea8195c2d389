// What the dashboard remembers between launches. It never holds a key, a prompt or a reply.
#pragma once

#include <QVariant>
#include <vector>

namespace isoprobe {

QVariant recall(const QString& key, const QVariant& usual = {});
void remember(const QString& key, const QVariant& value);
/// Splitters, columns and chart options: every key under "layout/".
void forget_layout();
/// For the rest of this process nothing is recalled or kept, so that an export is the same for everyone.
void work_without_memory();

struct RecentFile {
    QString path;
    QString suite;  ///< of a run that was made here
};
/// Those that still exist, the newest first.
std::vector<RecentFile> recent_files();
/// It keeps a suite that is known for the path.
void add_recent_file(const RecentFile& file);

}  // namespace isoprobe
