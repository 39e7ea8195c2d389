#include "engine/base/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/text_decoder.h"

namespace isoprobe {
namespace {

constexpr std::size_t unpacked_block = 1U << 17U;

InputError damaged_archive(const std::string& path, const char* reason) {
    return {{path},
            "cannot be unpacked: " + printable(reason == nullptr ? "it is damaged" : reason),
            "Copy or compress it again"};
}

void require_unpacked_size(std::size_t bytes, const std::string& path) {
    if (bytes >= std::size_t{2} << 30U) throw InputError({path}, "it unpacks to over 2 GiB", "Split it");
}

TextDecoder dataset_decoder(const std::string& name, const std::string& encoding, Spool& spool) {
    return {name, encoding,
            "Save it as UTF-8, or name its encoding, as with `encoding: windows-1252` in the eval or "
            "--encoding windows-1252 for an import",
            [&spool](std::string_view text) { spool.append(text); }};
}

class ArchiveReader {
public:
    explicit ArchiveReader(std::string path) : path_(std::move(path)) {
        archive_read_support_filter_gzip(reader_.get());
        archive_read_support_filter_xz(reader_.get());
        archive_read_support_filter_zstd(reader_.get());
        archive_read_support_format_tar(reader_.get());
        archive_read_support_format_zip_seekable(reader_.get());
        archive_read_support_format_raw(reader_.get());
        check(archive_read_open_filename(reader_.get(), path_.c_str(), unpacked_block));
    }

    /// The next file's name, which is empty for a file that is only compressed. Nothing at the end.
    std::optional<std::string> next() {
        constexpr std::size_t most_members = 1'000'000;
        archive_entry* entry = nullptr;
        for (int status = 0; (status = archive_read_next_header(reader_.get(), &entry)) != ARCHIVE_EOF;) {
            if (status != ARCHIVE_WARN) check(status);  // it warns of a name that the locale cannot spell
            if (++members_ > most_members)
                throw InputError({path_}, "it holds over a million files", "Split it");
            if (archive_format(reader_.get()) == ARCHIVE_FORMAT_RAW) return "";
            const char* spelled = archive_entry_pathname_utf8(entry);
            if (spelled == nullptr) spelled = archive_entry_pathname(entry);
            if (spelled == nullptr) throw damaged_archive(path_, "the name of a file in it cannot be read");
            // macOS adds a hidden twin of each file.
            if (archive_entry_filetype(entry) == AE_IFREG &&
                !std::filesystem::path(spelled).filename().string().starts_with('.'))
                return printable(spelled, 4096);
        }
        return std::nullopt;
    }

    void read(const std::function<void(std::string_view)>& take) {
        while (const la_ssize_t count =
                   check(archive_read_data(reader_.get(), block_.data(), block_.size()))) {
            require_unpacked_size(total_ += count, path_);
            take(std::string_view(block_).substr(0, count));
        }
    }

private:
    la_ssize_t check(la_ssize_t status) const {
        if (status < 0) throw damaged_archive(path_, archive_error_string(reader_.get()));
        return status;
    }

    std::string path_;
    std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
    std::string block_ = std::string(unpacked_block, '\0');
    std::size_t members_ = 0, total_ = 0;
};

/// Unpacks it once and keeps nothing, so that a damaged or oversized one is refused early. libarchive does
/// not compare gzip's checksum, and zlib does.
void require_sound_archive(const std::string& path) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
    if (!file || gzdirect(file.get()) != 0) {
        for (ArchiveReader reader(path); reader.next();) reader.read([](std::string_view) {});
        return;
    }
    std::string block(unpacked_block, '\0');
    std::size_t total = 0;
    for (int count = 0; (count = gzread(file.get(), block.data(), unpacked_block)) > 0;)
        require_unpacked_size(total += count, path);
    int fault = Z_OK;
    gzerror(file.get(), &fault);
    if (fault != Z_OK) throw damaged_archive(path, fault == Z_BUF_ERROR ? "it is truncated" : nullptr);
}

}  // namespace

std::string extension_of(const std::string& path) {
    return lower_case(std::filesystem::path(path).extension().string());
}

std::vector<NamedFile> read_archive(const std::string& path, const std::string& encoding,
                                    const std::function<bool(const std::string&)>& is_wanted) {
    require_readable(path);
    require_sound_archive(path);
    Spool spool(path);
    std::vector<NamedFile> files;
    std::vector<std::size_t> starts;
    for (ArchiveReader reader(path); const std::optional<std::string> member = reader.next();) {
        if (!is_wanted(*member)) continue;
        files.push_back({member->empty() ? path.substr(0, path.rfind('.')) : path + "/" + *member});
        starts.push_back(spool.size());
        TextDecoder decoder = dataset_decoder(files.back().name, encoding, spool);
        reader.read([&](std::string_view bytes) { decoder.add(bytes); });
        decoder.finish();
    }
    starts.push_back(spool.size());
    const SpooledText all = std::move(spool).finish();
    for (std::size_t at = 0; at < files.size(); ++at)
        files[at].text = all.part(starts[at], starts[at + 1] - starts[at]);
    // Shorter names first, so that run-2 comes before run-10.
    std::ranges::stable_sort(files, {}, [](const NamedFile& file) {
        return std::pair(file.name.size(), std::string_view(file.name));
    });
    return files;
}

std::vector<NamedFile> read_unpacked(const std::string& path, const std::string& encoding) {
    if (std::ranges::count(std::array{".gz", ".xz", ".zst", ".tgz", ".tar", ".zip"}, extension_of(path)) > 0)
        return read_archive(path, encoding, [](const std::string&) { return true; });
    Spool spool(path);
    TextDecoder decoder = dataset_decoder(path, encoding, spool);
    read_in_blocks(path, [&](std::string_view bytes) { decoder.add(bytes); });
    decoder.finish();
    return {{path, std::move(spool).finish()}};
}

}  // namespace isoprobe
