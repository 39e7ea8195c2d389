#include "widgets/state/sample_incident.h"

#include <QStandardPaths>
#include <filesystem>

#include "engine/base/files.h"
#include "engine/store/run_reader.h"

namespace isoprobe {

std::string data_folder() {
    std::string folder =
        QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation).toStdString() + "/isoprobe";
    make_private_folder(folder);
    return folder;
}

std::string unpack_sample_incident() {
    namespace fs = std::filesystem;
    const fs::path shipped = beside_program("../share/isoprobe/sample");
    // A later recording gets a folder of its own, so notes on this one stay.
    const fs::path folder = data_folder() + "/sample-" +
                            std::to_string(read_run_label(shipped / "bad.isoprobe").created_us / 1'000'000);
    std::error_code reported_by_the_write;
    fs::create_directories(folder, reported_by_the_write);
    for (const fs::directory_entry& entry : fs::directory_iterator(shipped)) {
        const fs::path copy = folder / entry.path().filename();
        if (entry.path().extension() != ".isoprobe" || fs::exists(copy)) continue;
        write_file(copy.string() + ".part", read_file(entry.path()));
        fs::rename(copy.string() + ".part", copy);
    }
    return folder / "bad.isoprobe";
}

}  // namespace isoprobe
