#include "widgets/state/memory.h"

#include <QFileInfo>
#include <QSettings>

#include "engine/base/files.h"

namespace isoprobe {
namespace {

bool has_memory = true;

QSettings memory_file() {
    return {QSettings::IniFormat, QSettings::UserScope, "isoprobe", "dashboard"};
}

}  // namespace

QVariant recall(const QString& key, const QVariant& usual) {
    return has_memory ? memory_file().value(key, usual) : usual;
}

void remember(const QString& key, const QVariant& value) {
    if (!has_memory) return;
    QSettings file = memory_file();
    make_private_folder(QFileInfo(file.fileName()).path().toStdString());
    file.setValue(key, value);
}

void forget_layout() {
    if (has_memory) memory_file().remove("layout");
}

void work_without_memory() {
    has_memory = false;
}

std::vector<RecentFile> recent_files() {
    const QStringList paths = recall("recent/paths").toStringList();
    const QStringList suites = recall("recent/suites").toStringList();
    std::vector<RecentFile> files;
    for (qsizetype index = 0; index < paths.size(); ++index) {
        if (QFileInfo::exists(paths[index])) files.push_back({paths[index], suites.value(index)});
    }
    return files;
}

void add_recent_file(const RecentFile& file) {
    constexpr qsizetype most_files = 12;
    const auto whole = [](const QString& path) {
        return path.isEmpty() ? path : QFileInfo(path).absoluteFilePath();
    };
    QStringList paths{whole(file.path)};
    QStringList suites{whole(file.suite)};
    for (const RecentFile& earlier : recent_files()) {
        if (earlier.path == paths[0] && suites[0].isEmpty()) suites[0] = earlier.suite;
        if (earlier.path == paths[0] || paths.size() == most_files) continue;
        paths.append(earlier.path);
        suites.append(earlier.suite);
    }
    remember("recent/paths", paths);
    remember("recent/suites", suites);
}

}  // namespace isoprobe
