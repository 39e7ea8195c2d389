#include "engine/base/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"

namespace isoprobe {

std::vector<NamedFile> read_unpacked(const std::string& path) {
    constexpr std::size_t most_bytes = (std::size_t{2} << 30U) - 2;
    constexpr std::size_t most_members = 1'000'000;
    std::string packed = read_file(path);
    const std::string suffix = lower_case(std::filesystem::path(path).extension().string());
    std::vector<NamedFile> files;
    if (suffix != ".gz" && suffix != ".xz" && suffix != ".tgz" && suffix != ".tar") {
        files.push_back({path, std::move(packed)});  // a braced list would copy it
        return files;
    }

    const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
    const auto check = [&](la_ssize_t status) {
        if (status >= 0) return status;
        const char* reason = archive_error_string(reader.get());
        throw InputError({path},
                         std::string("cannot be unpacked: ") + (reason == nullptr ? "it is damaged" : reason),
                         "Copy or compress it again");
    };
    archive_read_support_filter_gzip(reader.get());
    archive_read_support_filter_xz(reader.get());
    archive_read_support_format_tar(reader.get());
    archive_read_support_format_raw(reader.get());
    check(archive_read_open_memory(reader.get(), packed.data(), packed.size()));

    std::size_t total = 0;
    std::string block(1U << 16U, '\0');
    std::size_t members = 0;
    for (archive_entry* entry = nullptr;
         check(archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
        if (++members > most_members) throw InputError({path}, "it holds over a million files", "Split it");
        const bool is_member = archive_format(reader.get()) != ARCHIVE_FORMAT_RAW;
        const std::filesystem::path member =
            is_member && archive_entry_pathname(entry) != nullptr ? archive_entry_pathname(entry) : "";
        // macOS adds a hidden twin of each file.
        if (archive_entry_filetype(entry) != AE_IFREG || member.filename().string().starts_with('.'))
            continue;
        NamedFile& file =
            files.emplace_back(NamedFile{is_member ? path + "/" + printable(member.string(), 4096)
                                                   : path.substr(0, path.size() - suffix.size()),
                                         {}});
        while (const la_ssize_t count = check(archive_read_data(reader.get(), block.data(), block.size()))) {
            if ((total += count) > most_bytes)
                throw InputError({path}, "it unpacks to over 2 GiB", "Split it");
            file.bytes.append(block, 0, count);
        }
    }
    // Shorter names first, so that run-2 comes before run-10.
    std::ranges::sort(files, {}, [](const NamedFile& file) {
        return std::pair(file.name.size(), std::string_view(file.name));
    });
    return files;
}

}  // namespace isoprobe
