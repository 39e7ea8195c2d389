#include "widgets/setup/suite_form.h"

#include <QCheckBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QRegularExpression>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/providers/catalog.h"
#include "engine/scoring/scorer.h"
#include "engine/suite/starter.h"
#include "widgets/models/plain_text.h"
#include "widgets/parts/file_dialogs.h"
#include "widgets/parts/panel.h"

namespace isoprobe {
namespace {

const QRegularExpression& template_variable() {
    static const QRegularExpression pattern(R"(\{\{\s*(.*?)\s*\}\})");
    return pattern;
}

QStringList qt_list(const std::vector<std::string>& names) {
    QStringList list;
    for (const std::string& name : names) list.append(to_qt(name));
    return list;
}

/// One or two fields a row, each after its name.
QWidget* field_grid(const std::vector<std::vector<QWidget*>>& rows) {
    auto* box = new QWidget;
    auto* grid = new QGridLayout(box);
    grid->setContentsMargins(0, 2, 0, 4);
    grid->setVerticalSpacing(4);
    for (int row = 0; row < std::ssize(rows); ++row) {
        for (int place = 0; place < std::ssize(rows[row]); ++place) {
            QWidget* field = rows[row][place];
            const bool is_named =
                !field->accessibleName().isEmpty() && dynamic_cast<QCheckBox*>(field) == nullptr;
            if (is_named) grid->addWidget(short_label("caption", field->accessibleName()), row, 2 * place);
            grid->addWidget(field, row, 2 * place + int{is_named}, 1,
                            (rows[row].size() == 1 ? 4 : 2) - int{is_named});
        }
    }
    for (const int column : {1, 3}) grid->setColumnStretch(column, 1);
    grid->setColumnMinimumWidth(0, box->fontMetrics().horizontalAdvance("System prompt"));
    grid->setColumnMinimumWidth(2, box->fontMetrics().horizontalAdvance("Expected column"));
    return box;
}

QWidget* with_buttons(QWidget* field, std::vector<QWidget*> buttons) {
    buttons.insert(buttons.begin(), field);
    QWidget* row = row_of(buttons);
    row->setAccessibleName(field->accessibleName());
    return row;
}

}  // namespace

SuiteForm::SuiteForm() {
    find_places();
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(panel_gap - 2);
    for (QWidget* part : {build_routes(), build_data(), build_gate()}) layout->addWidget(part);
    layout->addStretch(1);
}

QWidget* SuiteForm::first_field() const {
    return provider_;
}

QWidget* SuiteForm::build_routes() {
    routes_ = choice_box("Route to edit", {}, 12);
    provider_ = choice_box("Provider", qt_list(starter_names()), 8);
    provider_->setToolTip(
        "“local” runs a small model on this machine. For any compatible server, take “openai” and give its "
        "URL.");
    route_note_ = plain_label("route-note");
    route_note_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    remote_only_ = {text_field("URL", "$route/url", "the provider's own"),
                    text_field("Regions", "$route/regions", "a route for each, with commas", true),
                    with_buttons(text_field("Key variable", "$route/key_env", "the provider's usual one"),
                                 {button("Key…", [this] { emit key_requested(); })}),
                    text_field("Project", "$route/project", "for Vertex"),
                    text_field("Price in", "$route/price/input", "for a million tokens"),
                    text_field("Price out", "$route/price/output", "for a million tokens")};
    const std::vector<QWidget*>& remote = remote_only_;
    auto* panel = new Panel(
        "1. Whom to ask",
        field_grid({{provider_, text_field("Name", "$route/name", "")},
                    {text_field("Model", "$model", ""), remote[0]},
                    {remote[2], remote[1]},
                    {remote[4], remote[5]},
                    {remote[3], switch_field("Fallback, probed only on request", "$route/fallback")},
                    {route_note_}}));
    for (QWidget* control : std::initializer_list<QWidget*>{
             routes_, button("Add", [this] { add_route(); }),
             button("Remove", [this] { move_on([this] { draft_.set(full_key("$route"), ""); }); }),
             button("Test route", [this] { emit test_requested(); })})
        panel->add_control(control);
    connect(routes_, &QComboBox::activated, this, [this](int route) { move_on([&] { route_ = route; }); });
    connect(provider_, &QComboBox::textActivated, this,
            [this](const QString& api) { move_on([&] { take_preset(api.toStdString()); }); });
    return panel;
}

QWidget* SuiteForm::build_data() {
    evals_ = choice_box("Eval to edit", {}, 12);
    input_ = choice_box("Input column", {"none"}, 8);
    expected_ = choice_field("Expected column", "$eval/expected", {"none"});
    QPushButton* browse = button("Browse…", [this] {
        if (const QString path = ask_for_file(*this, "Dataset", data_files); !path.isEmpty())
            set_dataset(path);
    });
    QPushButton* sample = button(
        "Sample", [this] { set_dataset(to_qt(beside_program("../share/isoprobe/demo/tickets.csv"))); });
    sample->setToolTip("The local lab's 28 support tickets");
    auto* panel = new Panel(
        "2. What to ask",
        field_grid({{with_buttons(text_field("Dataset", "$eval/dataset", "CSV, Excel, JSON or JSON Lines"),
                                  {browse, sample})},
                    {input_, expected_},
                    {prompt_field("System prompt", "$prompt/system", "Optional"),
                     prompt_field("User prompt", "$prompt/user", "{{column}} stands for that column")},
                    {text_field("Temperature", "sampling/temperature", "not sent"),
                     text_field("Max tokens", "sampling/max_tokens", "not sent")}}));
    panel->add_control(evals_);
    connect(evals_, &QComboBox::activated, this, [this](int eval) { move_on([&] { eval_ = eval; }); });
    connect(input_, &QComboBox::activated, this, [this](int item) {
        if (item > 0) change([&] { use_input_column(columns_[item - 1]); });
    });
    return panel;
}

QWidget* SuiteForm::build_gate() {
    return new Panel(
        "3. How to judge",
        field_grid(
            {{text_field("Function", "function", "what this model is used for"),
              text_field("Rollouts", "$eval/rollouts", "10; calibrate with 50")},
             {choice_field("Scorer", "$eval/scorer", QStringList{"the usual"} + qt_list(scorer_types())),
              text_field("Extract", "$eval/extract", "a regular expression, or /Pointer")},
             {choice_field("Level", "$eval/level",
                           {"the usual", "bytes", "json", "answer", "actions", "meaning"}),
              text_field("Limit", "$eval/limit", "all cases; 100 is often enough")},
             {text_field("Pass rate", "$eval/pass_rate", "no gate; Calibrate sets one"),
              text_field("Agreement", "$eval/agreement", "the gate with no expected column")},
             {text_field("Group by", "$eval/group", "a column"),
              switch_field("Fail if any route diverges", "determinism/required")}}));
}

std::string SuiteForm::full_key(const std::string& key) const {
    if (const auto place = places_.find(key); place != places_.end()) return place->second;
    return replace_all(replace_all(replace_all(key, "$prompt", places_.at("$prompt")), "$route",
                                   "routes/" + std::to_string(route_)),
                       "$eval", "evals/" + std::to_string(eval_));
}

void SuiteForm::find_places() {
    route_ = std::clamp(route_, 0, std::max(0, draft_.size("routes") - 1));
    eval_ = std::clamp(eval_, 0, std::max(0, draft_.size("evals") - 1));
    const std::string route = "routes/" + std::to_string(route_) + "/";
    const std::string eval = "evals/" + std::to_string(eval_) + "/";
    places_["$model"] = route + (draft_.has(route + "local") ? "local/model" : "model");
    places_["$prompt"] = draft_.has(eval + "prompt") ? eval + "prompt" : "prompt";
    for (const std::string key : {"sampling/temperature", "sampling/max_tokens"})
        places_[key] = draft_.has(route + key) ? route + key : (draft_.has(eval + key) ? eval + key : key);
}

void SuiteForm::move_on(const std::function<void()>& edit) {
    change([&] {
        edit();
        find_places();
    });
}

void SuiteForm::change(const std::function<void()>& edit) {
    if (is_showing_) return;
    edit();
    show_values();
    emit edited();
}

QWidget* SuiteForm::text_field(const QString& name, const std::string& key, const QString& hint,
                               bool is_list) {
    auto* field = new QLineEdit;
    field->setAccessibleName(name);
    connect(field, &QLineEdit::textEdited, this, [=, this](const QString& text) {
        change([&] {
            is_list ? draft_.set_list(full_key(key), text.toStdString())
                    : draft_.set(full_key(key), text.toStdString());
        });
    });
    show_fields_.emplace_back([=, this] {
        const std::optional<std::string> value = draft_.value(full_key(key));
        field->setReadOnly(!value);
        field->setPlaceholderText(value ? hint : "set in the YAML");
        // A list that is being typed may end in a comma.
        if (to_qt(value.value_or("")) != field->text() && !(is_list && field->hasFocus()))
            field->setText(to_qt(value.value_or("")));
    });
    return field;
}

QWidget* SuiteForm::prompt_field(const QString& name, const std::string& key, const QString& hint) {
    auto* field = new QPlainTextEdit;
    field->setObjectName("field");
    field->setAccessibleName(name);
    field->setPlaceholderText(hint);
    field->setTabChangesFocus(true);
    field->setFixedHeight(fontMetrics().height() * 4 + 14);
    field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    // Unlike `toPlainText`, this keeps a no-break space.
    const auto typed = [field] {
        return field->document()->toRawText().replace(QChar::ParagraphSeparator, '\n').toStdString();
    };
    connect(field, &QPlainTextEdit::textChanged, this,
            [=, this] { change([&] { draft_.set(full_key(key), typed()); }); });
    show_fields_.emplace_back([=, this] {
        field->setEnabled(draft_.size(full_key("$prompt")) == 0 &&
                          draft_.value(full_key("$prompt")).value_or("").empty());
        if (const std::string value = draft_.value(full_key(key)).value_or(""); value != typed())
            field->setPlainText(to_qt(value));
    });
    return field;
}

QComboBox* SuiteForm::choice_field(const QString& name, const std::string& key, const QStringList& choices) {
    QComboBox* field = choice_box(name, choices, 8);
    connect(field, &QComboBox::activated, this, [=, this](int item) {
        change([&] { draft_.set(full_key(key), item == 0 ? "" : field->itemText(item).toStdString()); });
    });
    show_fields_.emplace_back([=, this] {
        const std::optional<std::string> value = draft_.value(full_key(key));
        const QString text = value ? to_qt(*value) : "set in the YAML";
        field->setEnabled(value.has_value());
        if (!text.isEmpty() && field->findText(text) < 0) field->addItem(text);
        field->setCurrentIndex(std::max(0, field->findText(text)));
    });
    return field;
}

QWidget* SuiteForm::switch_field(const QString& name, const std::string& key) {
    auto* field = new QCheckBox(name);
    connect(field, &QCheckBox::clicked, this,
            [=, this](bool on) { change([&] { draft_.set(full_key(key), on ? "true" : ""); }); });
    show_fields_.emplace_back(
        [=, this] { field->setChecked(lower_case(draft_.value(full_key(key)).value_or("")) == "true"); });
    return field;
}

void SuiteForm::show_draft(SuiteDraft draft) {
    draft_ = std::move(draft);
    find_places();
    show_values();
}

void SuiteForm::show_routes() {
    for (const auto& [box, list, title, shown] :
         {std::tuple{routes_, "routes", "name", route_}, {evals_, "evals", "dataset", eval_}}) {
        box->clear();
        for (int index = 0; index < draft_.size(list); ++index)
            box->addItem(
                one_line(draft_.value(list + ("/" + std::to_string(index)) + "/" + title).value_or(""), 30));
        box->setCurrentIndex(shown);
    }
    evals_->setVisible(evals_->count() > 1);
    const bool is_local = full_key("$model").ends_with("local/model");
    const std::string api = draft_.value(full_key("$route/api")).value_or("");
    provider_->setCurrentIndex(provider_->findText(is_local ? "local" : to_qt(api.empty() ? "openai" : api)));
    for (QWidget* field : remote_only_) field->setEnabled(!is_local);
    show_test(provider_->currentIndex() < 0
                  ? ""
                  : to_qt(suggestion_for(provider_->currentText().toStdString()).needs));
}

void SuiteForm::show_values() {
    is_showing_ = true;
    setEnabled(draft_.is_editable());
    show_routes();
    for (const std::function<void()>& show : show_fields_) show();
    const QString variable =
        template_variable().match(to_qt(draft_.value(full_key("$prompt/user")).value_or(""))).captured(1);
    input_->setCurrentIndex(std::max(0, input_->findText(variable, Qt::MatchFixedString)));
    is_showing_ = false;
}

void SuiteForm::show_test(const QString& findings) {
    route_note_->setText(several_lines(start_of(findings.toStdString(), 900)));
    route_note_->setVisible(!findings.isEmpty());
}

void SuiteForm::take_preset(const std::string& api) {
    const std::string old_api =
        draft_.has(full_key("$route/local")) ? "local" : draft_.value(full_key("$route/api")).value_or("");
    if (api == (old_api.empty() ? "openai" : old_api) &&
        (api == "local" || draft_.has(full_key("$route/model"))))
        return;
    const Suggestion& usual = suggestion_for(api);
    if (route_name().empty() || route_name() == old_api) draft_.set(full_key("$route/name"), api);
    // These belong to the provider that is being left, and its secrets must not go to another.
    for (const char* key :
         {"local", "api", "model", "url", "regions", "key_env", "project", "launch", "price", "key_command",
          "header_env", "headers", "body", "aws_profile", "api_version"})
        draft_.set(full_key("$route/") + key, "");
    if (api == "local") {
        draft_.set(full_key("$route/local/model"), usual.model);
        return draft_.set(full_key("$route/local/kernels"), "invariant");
    }
    draft_.set(full_key("$route/api"), api);
    draft_.set(full_key("$route/model"), usual.model);
    draft_.set_list(full_key("$route/regions"), join(usual.regions));
    if (api_named(api).is_engine()) draft_.set(full_key("$route/launch"), "true");
}

void SuiteForm::add_route() {
    move_on([this] {
        route_ = draft_.size("routes");
        draft_.set(full_key("$route/name"), "route-" + std::to_string(route_ + 1));
        take_preset(provider_->currentIndex() < 0 ? "openai" : provider_->currentText().toStdString());
    });
}

void SuiteForm::use_input_column(const std::string& column) {
    QString prompt = to_qt(draft_.value(full_key("$prompt/user")).value_or(""));
    const QRegularExpressionMatch old = template_variable().match(prompt);
    const QString variable = "{{" + to_qt(column) + "}}";
    old.hasMatch() ? prompt.replace(old.capturedStart(), old.capturedLength(), variable)
                   : prompt.append(variable);
    draft_.set(full_key("$prompt/user"), prompt.toStdString());
}

void SuiteForm::set_dataset(const QString& path) {
    change([&] { draft_.set(full_key("$eval/dataset"), path.toStdString()); });
}

void SuiteForm::offer_columns(const std::vector<std::string>& columns) {
    columns_ = columns;
    for (QComboBox* box : {input_, expected_}) {
        box->clear();
        box->addItems(QStringList{"none"} + qt_list(columns));
    }
    show_values();
}

std::string SuiteForm::route_name() const {
    return draft_.value(full_key("$route/name")).value_or("");
}

std::string SuiteForm::encoding() const {
    return draft_.value(full_key("$eval/encoding")).value_or("");
}

void SuiteForm::set_encoding(const std::string& encoding) {
    change([&] { draft_.set(full_key("$eval/encoding"), encoding); });
}

std::string SuiteForm::dataset() const {
    return draft_.value(full_key("$eval/dataset")).value_or("");
}

std::map<std::string, std::string> SuiteForm::column_roles() const {
    std::map<std::string, std::string> roles{{"id", "name"}};
    for (const char* key : {"$prompt/system", "$prompt/user"}) {
        for (const auto& match :
             template_variable().globalMatch(to_qt(draft_.value(full_key(key)).value_or(""))))
            roles[match.captured(1).toStdString()] = "prompt";
    }
    roles[draft_.value(full_key("$eval/expected")).value_or("")] = "expected";
    return roles;
}

}  // namespace isoprobe
