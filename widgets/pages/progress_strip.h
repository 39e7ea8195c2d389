#pragma once

#include <QScrollArea>
#include <vector>

#include "engine/probe/progress.h"

class QGridLayout;
class QProgressBar;

namespace isoprobe {

class ElidedLabel;

/// Each route's progress, time left, throttling and errors, while a run is under way.
class ProgressStrip : public QScrollArea {
public:
    ProgressStrip();
    void show_progress(const Progress& progress, bool paused);

private:
    struct Cell {
        ElidedLabel* count;
        QProgressBar* bar;
        ElidedLabel* state;
    };
    void make_cells(std::size_t routes);

    QGridLayout* grid_;
    std::vector<Cell> cells_;
};

}  // namespace isoprobe
