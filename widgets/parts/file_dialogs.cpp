#include "widgets/parts/file_dialogs.h"

#include <QFileDialog>
#include <QMessageBox>

#include "engine/base/export_file.h"
#include "widgets/parts/message_bar.h"
#include "widgets/state/memory.h"

namespace isoprobe {
namespace {

QStringList chosen_in(QFileDialog& dialog) {
    if (dialog.exec() != QDialog::Accepted || dialog.selectedFiles().isEmpty()) return {};
    remember("folder", QFileInfo(dialog.selectedFiles()[0]).absolutePath());
    return dialog.selectedFiles();
}

bool may_replace(QWidget& from, const QString& path) {
    QMessageBox box(QMessageBox::Warning, "Replace this file?", "", QMessageBox::Yes | QMessageBox::Cancel,
                    from.window());
    box.setTextFormat(Qt::PlainText);
    box.setText(path + " exists. Replace it?");
    box.setDefaultButton(QMessageBox::Cancel);
    return box.exec() == QMessageBox::Yes;
}

}  // namespace

QStringList ask_for_files(QWidget& from, const QString& title, const QString& filter) {
    QFileDialog dialog(from.window(), title, recall("folder").toString(), filter + ";;All files (*)");
    dialog.setFileMode(QFileDialog::ExistingFiles);
    return chosen_in(dialog);
}

QString ask_for_file(QWidget& from, const QString& title, const QString& filter, const QString& folder) {
    QFileDialog dialog(from.window(), title, folder.isEmpty() ? recall("folder").toString() : folder,
                       filter + ";;All files (*)");
    dialog.setFileMode(QFileDialog::ExistingFile);
    return chosen_in(dialog).value(0);
}

QString ask_where_to_save(QWidget& from, const QString& name, const QStringList& filters) {
    QFileDialog dialog(from.window(), "Save", recall("folder").toString(), filters.join(";;"));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    // A desktop's own dialog would ask about the name as it was typed, before the ending is added.
    dialog.setOption(QFileDialog::DontConfirmOverwrite);
    const auto take_ending = [&](const QString& filter) {
        dialog.setDefaultSuffix(filter.section("*.", 1, 1).remove(')').trimmed());
    };
    QObject::connect(&dialog, &QFileDialog::filterSelected, take_ending);
    take_ending(filters[0]);
    dialog.selectFile(name + "." + dialog.defaultSuffix());
    const QString path = chosen_in(dialog).value(0);
    return !is_name_taken(path.toStdString()) || may_replace(from, path) ? path : QString();
}

void save_as(QWidget& from, const QString& name, const QStringList& filters,
             const std::function<void(const QString&)>& write) {
    const QString path = ask_where_to_save(from, name, filters);
    if (!path.isEmpty() && attempt(from, [&] { write(path); })) announce(from, "Wrote " + path);
}

}  // namespace isoprobe
