#include "widgets/headless_export.h"

#include <QCoreApplication>
#include <QFileInfo>
#include <QThread>

#include "engine/base/error.h"
#include "engine/base/export_file.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/store/run_tables.h"
#include "widgets/models/theme.h"
#include "widgets/parts/image_export.h"
#include "widgets/parts/panel.h"
#include "widgets/review/review_export.h"
#include "widgets/state/memory.h"
#include "widgets/workspace.h"

namespace isoprobe {
namespace {

/// Until no job is left, and the charts have had their rounds of layout.
void settle() {
    for (int calm_rounds = 0; calm_rounds < 4; calm_rounds = Jobs::all_idle() ? calm_rounds + 1 : 0) {
        QCoreApplication::processEvents();
        if (!Jobs::all_idle()) QThread::msleep(2);
    }
}

int index_of_name(const std::string& name, const std::vector<std::string>& names, const std::string& kind) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
        throw InputError("there is no " + kind + " " + in_quotes(name) + ". " + suggest(name, names) + ".");
    return static_cast<int>(found - names.begin());
}

void open_for_export(Workspace& workspace, const ExportRequest& request) {
    QString fault;
    const QObject listener;
    QObject::connect(&workspace.session(), &Session::failed, &listener,
                     [&](const QString& message) { fault = message; });
    workspace.session().set_texts(request.redact ? Texts::Hidden : Texts::Shown);
    workspace.session().open(to_qt(request.run), to_qt(request.baseline.value_or("")));
    settle();
    if (!fault.isEmpty()) throw InputError(fault.toStdString());
    std::vector<std::string> evals;
    for (const Eval& eval : workspace.session().analysis()->suite->evals) evals.push_back(eval.name);
    if (!request.eval.empty()) workspace.selection().select_eval(index_of_name(request.eval, evals, "eval"));
}

/// All but the first, which shows no run.
std::span<const Workspace::TopPage> exported_pages() {
    return std::span(Workspace::pages()).subspan(1);
}

void export_panel(Workspace& workspace, const std::string& name, const QString& path) {
    std::vector<std::string> names;
    std::vector<std::pair<int, Panel*>> panels;
    for (const Workspace::TopPage& each : exported_pages()) {
        const int page = each.views[0].first;
        for (Panel* panel : panels_in(*workspace.widget(page))) {
            if (!panel->can_export()) continue;
            names.push_back(panel->name().toStdString());
            panels.emplace_back(page, panel);
        }
    }
    const auto [page, panel] = panels[index_of_name(name, names, "panel")];
    workspace.turn_to(page, false);
    settle();
    panel->export_to(path);
}

void export_whole_page(Workspace& workspace, const std::string& name, const QString& path) {
    std::vector<std::string> names;
    for (const Workspace::TopPage& page : exported_pages())
        names.push_back(page.title.toLower().toStdString());
    workspace.turn_to(exported_pages()[name.empty() ? 0 : index_of_name(name, names, "page")].views[0].first,
                      false);
    for (QAbstractButton* each : workspace.currentWidget()->findChildren<QAbstractButton*>()) each->hide();
    settle();
    export_page(*workspace.currentWidget(), path);
}

}  // namespace

void export_without_display(const ExportRequest& request) {
    require_readable(request.run);
    if (!is_meant_as_run_file(request.run))
        throw InputError({request.run}, "--export needs a run file",
                         "Make one with `isoprobe eval SUITE --out RUN`");
    const QString path = to_qt(request.path);
    const QString ending = ending_of(path);
    if (QFileInfo::exists(path) && is_meant_as_run_file(request.path))
        throw InputError({request.path}, "this is a run file, and is never overwritten", "Name another file");
    if (!request.force && holds_foreign_file(request.path))
        throw InputError({request.path}, "this file exists, and is not an unchanged export of isoprobe's",
                         "Name another file, or pass --force to replace it");
    if (ending == "pdf" || ending == "html" || ending == "htm") {
        if (!request.panel.empty() || !request.page.empty())
            throw InputError({request.path}, "PDF and HTML hold the whole review",
                             "For a page or a panel, end the name in .svg or .png");
        Incident incident = read_incident({request.run, request.baseline, request.diagnosis},
                                          request.redact ? Texts::Hidden : Texts::Shown);
        incident.receipts = check_receipts(incident);
        return export_review(review_of(incident), path);
    }
    if (ending != "png" && ending != "svg" && ending != "csv")
        throw InputError({request.path}, "its ending names no format",
                         "End it in .png, .svg, .csv, .pdf, .html or .isoprobe");
    work_without_memory();
    Workspace workspace;
    workspace.setAttribute(Qt::WA_DontShowOnScreen);
    workspace.setFixedSize(request.size);
    workspace.show();
    open_for_export(workspace, request);
    if (ending == "csv" || !request.panel.empty())
        return export_panel(workspace, request.panel.empty() ? "cases-by-route" : request.panel, path);
    export_whole_page(workspace, request.page, path);
}

}  // namespace isoprobe
