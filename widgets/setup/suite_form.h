#pragma once

#include <QWidget>
#include <functional>
#include <map>

#include "engine/suite/suite_draft.h"

class QComboBox;

class QLabel;

namespace isoprobe {

/// The commonest keys of a suite as fields. Every other key stays as the text has it.
class SuiteForm : public QWidget {
    Q_OBJECT
public:
    SuiteForm();

    QWidget* first_field() const;
    void show_draft(SuiteDraft draft);
    const SuiteDraft& draft() const { return draft_; }
    void offer_columns(const std::vector<std::string>& columns);
    void set_dataset(const QString& path);
    void show_test(const QString& findings);

    // Of the route and the eval that are shown.
    std::string route_name() const;
    std::string dataset() const;
    std::string encoding() const;
    void set_encoding(const std::string& encoding);
    std::map<std::string, std::string> column_roles() const;

signals:
    void edited();
    void test_requested();
    void key_requested();

private:
    QWidget* build_routes();
    QWidget* build_data();
    QWidget* build_gate();
    /// `key` may hold "$route", "$eval" and "$prompt", which stand for the ones shown.
    std::string full_key(const std::string& key) const;
    QWidget* text_field(const QString& name, const std::string& key, const QString& hint,
                        bool is_list = false);
    QWidget* prompt_field(const QString& name, const std::string& key, const QString& hint);
    QComboBox* choice_field(const QString& name, const std::string& key, const QStringList& choices);
    QWidget* switch_field(const QString& name, const std::string& key);
    /// Where the keys lie that a route or an eval may override. It is not asked again at each key press: an
    /// override that is emptied goes, and the typing would go on in the suite's own value.
    void find_places();
    void change(const std::function<void()>& edit);
    /// A change after which another route or eval is shown.
    void move_on(const std::function<void()>& edit);
    void show_values();
    void show_routes();
    void take_preset(const std::string& api);
    void add_route();
    void use_input_column(const std::string& column);

    SuiteDraft draft_;
    int route_ = 0, eval_ = 0;
    std::map<std::string, std::string> places_;
    bool is_showing_ = false;
    std::vector<std::function<void()>> show_fields_;
    std::vector<std::string> columns_;
    std::vector<QWidget*> remote_only_;
    QComboBox* routes_ = nullptr;
    QComboBox* provider_ = nullptr;
    QComboBox* evals_ = nullptr;
    QComboBox* input_ = nullptr;
    QComboBox* expected_ = nullptr;
    QLabel* route_note_ = nullptr;
};

}  // namespace isoprobe
